"""MicroDVD, whose times are numbers of frames: {85}{151}One row|and another"""

import re
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from aligner.base.timestamps import Rates, broken_time, exact_frame_rate, parse_time
from aligner.errors import TranscriptError
from aligner.formats.source import Cue, Piece, join_cues, split_markup
from aligner.text.transcript import Transcript

# For a file that states none. Every usual rate is within the drift that sync and retiming find from this one.
ASSUMED_FPS = 25.0

CUE = re.compile(r"\{ *(?P<start>-?\d{1,9}) *\}\{ *(?P<end>-?\d{1,9})? *\}(?P<text>.*)")
_RATE = re.compile(r"\{[01]\}\{[01]?\} *(\d{1,3}(?:[.,]\d+)?)(?: *fps)?", re.IGNORECASE)
_BROKEN_RATE = re.compile(r"\{1\}\{1\} *\d\S*$")
_DAMAGED = re.compile(r"\{(?:[-\d]|$)|.{0,12}\}\{|.{0,12}\{-?\d+\}")
_CODES = re.compile(r"(\{[a-z]:[^{}]*\}|</?[biu]>)", re.IGNORECASE)


def is_microdvd(text: str) -> bool:
    lines = [line for line in map(str.strip, text[:4096].split("\n")) if line]
    return 2 * sum(bool(CUE.match(line)) for line in lines) >= len(lines) > 0


def stated_fps(line: str) -> float | None:
    """Return the frame rate, if the line is the cue of no length that states it by custom: {1}{1}23.976"""
    found = _RATE.fullmatch(line)
    return exact_frame_rate(float(found[1].replace(",", "."))) if found else None


def times_of(cue: re.Match[str], fps: float) -> tuple[float | None, float | None]:
    """Return a cue's start and end in seconds. It has no end if it stays until the next one."""
    rates = Rates(Fraction(fps))
    start, end = (parse_time(f"{cue[name] or ''}f", rates) for name in ("start", "end"))
    return start and round(start, 3), end and round(end, 3)


def read_microdvd(text: str, name: str) -> Transcript:
    lines = [line.strip() for line in text.split("\n")]
    fps = next((rate for rate in map(stated_fps, lines) if rate is not None), None)
    if fps is not None and fps < 1:
        raise TranscriptError(f"{name}: it states a frame rate of {fps:g}; correct or delete that line")
    typed: list[tuple[float, float | None, list[str]]] = []
    for number, line in enumerate(lines, 1):
        if not line or line.startswith("{DEFAULT}") or stated_fps(line) is not None:
            continue
        found = CUE.fullmatch(line)
        start, end = times_of(found, fps or ASSUMED_FPS) if found else (None, None)
        if _BROKEN_RATE.match(line):
            raise TranscriptError(f"{name}: the frame rate in line {number} cannot be read: {line[:60]!r}")
        if found and start is not None:
            typed.append((start, end, found["text"].split("|")))
        elif typed and not _DAMAGED.match(line):  # An editor has broken the cue's line.
            typed[-1][2].extend(line.split("|"))
        else:
            raise broken_time(name, number, line)
    return join_cues((_cue(*own) for own in typed), name, {"format": "microdvd", "fps": fps})


def lacks_frame_rate(transcript: Transcript) -> bool:
    source = transcript.source or {}
    return source.get("format") == "microdvd" and "fps" not in source


def at_frame_rate(transcript: Transcript, fps: float) -> Transcript:
    """Give MicroDVD that states no frame rate the times that it has at `fps`."""
    lines = []
    for line in transcript.lines:
        source = line.source or {}
        times = {key: round(source[key] * ASSUMED_FPS / fps, 3) for key in ("start", "end") if key in source}
        lines.append(replace(line, source=source | times))
    return replace(transcript, lines=tuple(lines), source={"format": "microdvd", "fps": fps})


def _cue(start: float, end: float | None, rows: list[str]) -> Cue:
    text, markup = split_markup(_pieces(rows))
    return Cue(text, {"start": start, "end": end, "markup": markup})


def _pieces(rows: list[str]) -> Iterator[Piece]:
    """Turn styles into SubRip's tags. {y:i} or a leading slash is for one row, and {Y:i} for the rest of the cue."""
    lasting: set[str] = set()
    for at, row in enumerate(filter(None, map(str.strip, rows))):
        parts = _CODES.split(row.removeprefix("/"))
        styles = {"i"} if row.startswith("/") else set()
        for code in parts[1::2]:
            if code[1] in "yY":
                (lasting if code[1] == "Y" else styles).update(re.findall("[biu]", code.lower()))
        tags = sorted(styles | lasting)
        if at:
            yield "\n", "\n"
        yield from (("", f"<{tag}>") for tag in tags)
        for k, part in enumerate(parts):
            if k % 2 == 0:
                yield part, part
            elif part.startswith("<"):
                yield "", part
        yield from (("", f"</{tag}>") for tag in reversed(tags))
