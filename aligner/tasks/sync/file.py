"""A subtitle file as it was typed, with the cues that it holds."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

from aligner.base.encoding import codec_of
from aligner.base.files import StrPath
from aligner.base.limits import MAX_AUDIO_HOURS
from aligner.base.timestamps import format_time
from aligner.errors import TranscriptError
from aligner.formats.read import parse_bytes, parse_text, read_bytes, read_transcript
from aligner.formats.source import SUBTITLES, cue_times
from aligner.formats.subtitles.follow import Times
from aligner.text.transcript import Transcript


@dataclass(frozen=True)
class SubtitleFile:
    """`text` has the file's own line ends, and surrogates for any bytes that are not in its `codec`."""

    text: str
    transcript: Transcript
    codec: str = "utf-8"
    path: str | None = None

    @property
    def format(self) -> str:
        return (self.transcript.source or {}).get("format", "")

    def is_in(self, format: str | None) -> bool:
        """SBV and what Whisper prints are read as SRT, but no player would take them for it."""
        return format == self.format and (format != "srt" or bool(re.search(r"(?m)^\W*\d[\d:,. -]+->", self.text)))

    @cached_property
    def cues(self) -> list[tuple[Times, str]]:
        """In order of start."""
        lines = self.transcript.lines
        return sorted(
            ((times, line.text) for times, line in zip(cue_times(lines), lines, strict=True) if times),
            key=lambda cue: cue[0][0],
        )

    @cached_property
    def times(self) -> list[Times]:
        return [times for times, _ in self.cues]

    def encoded(self, text: str) -> bytes:
        return text.encode(self.codec, "xmlcharrefreplace" if self.format == "ttml" else _errors(self.codec))

    def with_text(self, text: str) -> Transcript:
        return parse_text(re.sub("[\ud800-\udfff]", "\ufffd", text), self.transcript.name, f".{self.format}")


def open_subtitles(subtitles: "StrPath | SubtitleFile", encoding: str | None = None) -> SubtitleFile:
    """A `str` is the text itself and a path is a file, as for a transcript."""
    if isinstance(subtitles, SubtitleFile):
        return subtitles
    if isinstance(subtitles, os.PathLike):
        path = os.fsdecode(subtitles)
        return from_bytes(read_bytes(path), path, encoding, path)
    return _checked(SubtitleFile(subtitles, read_transcript(subtitles)))


def from_bytes(data: bytes, name: str, encoding: str | None, path: str | None = None) -> SubtitleFile:
    transcript, codec = parse_bytes(data, name, PurePath(name).suffix.lower(), encoding), codec_of(data, name, encoding)
    if codec == "utf-16":  # which would be written in this machine's byte order
        codec = "utf-16-be" if data.startswith(b"\xfe\xff") else "utf-16-le"
    if _checked(SubtitleFile("", transcript)).format == "ttml":  # which is parsed, and may name any character by number
        is_ascii = data.isascii() and b"\0" not in data
        text = data.decode(codec, "replace")
        text = text[:1] + text[1:].replace("\ufeff", "").replace("\0", "").rstrip("\x1a")  # as the reader did
        return SubtitleFile(text, transcript, "ascii" if is_ascii else codec, path)
    return SubtitleFile(data.decode(codec, _errors(codec)), transcript, codec, path)


def _checked(file: SubtitleFile) -> SubtitleFile:
    if file.format not in SUBTITLES or not any(end > start for start, end in file.times):
        formats = "SRT, WebVTT, ASS, LRC, TTML or MicroDVD"
        raise TranscriptError(f"{file.transcript.name}: sync takes {formats} with times; align any other transcript")
    if file.times[-1][0] - file.times[0][0] > 3600 * MAX_AUDIO_HOURS:
        first, last = format_time(file.times[0][0]), format_time(file.times[-1][0])
        raise TranscriptError(
            f"{file.transcript.name}: its cues span over {MAX_AUDIO_HOURS} hours, the limit of a recording; "
            f"check the times of the first and the last, {first} and {last}"
        )
    return file


def _errors(codec: str) -> str:
    return "replace" if codec.startswith(("utf-16", "utf-32", "iso2022")) else "surrogateescape"
