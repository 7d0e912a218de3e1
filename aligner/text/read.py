"""Read a transcript from text, a file or standard input, in whichever format it turns out to be."""

import os
import re
import sys
from pathlib import PurePath
from typing import BinaryIO

from aligner.audio.sniff import HEAD_BYTES, is_audio
from aligner.errors import TranscriptError
from aligner.runtime.limits import MAX_TRANSCRIPT_BYTES, MAX_TRANSCRIPT_CHARACTERS
from aligner.text.encoding import decode
from aligner.text.readers import ass, elan, lrc, page, results, rows, subrip, tables, textgrid
from aligner.text.readers.tiers import Wanted
from aligner.text.transcript import Transcript, with_plain_line_ends

_DOCUMENTS = (
    (rb"%PDF-", "a PDF; save it as plain text"),
    (rb"PK\x03\x04", "a word-processor document or a ZIP archive; save the transcript as plain text"),
    (rb"\xd0\xcf\x11\xe0", "a word-processor document; save it as plain text"),
    (rb"\{\\rtf", "rich text (RTF); save it as plain text"),
    (rb"\x1f\x8b\x08", "compressed with gzip; unpack it first"),
    (rb"ooBinaryFile", "a binary Praat file; in Praat, choose Save as text file"),
)
FILE_NAME = re.compile(r"\S{1,4096}\.(txt|lab|srt|vtt|ass|lrc|textgrid|eaf|json|tsv|csv|ctm|wrd)", re.IGNORECASE)
_MAY_HOLD_FORMAT = re.compile(r'[\d"\[{<]|WEBVTT')
# As copied from a chat or a README. The line end stays, so that errors give the right line.
_FENCED = re.compile(r"\s*```\w* *(\n.*)```\s*", re.DOTALL)
_RTTM = re.compile(r"\s*(SPEAKER|SPKR-INFO) \S+ \d+ [\d.<>NA]+ [\d.<>NA]+ <NA> ")
_XML = re.compile(r"\s*<(\?xml|!doctype html|html[\s>]|tt[\s>]|sami>)", re.IGNORECASE)


def read_transcript(
    transcript: str | os.PathLike[str] | Transcript, *, encoding: str | None = None, tier: Wanted = None
) -> Transcript:
    """A `str` is the text itself and a path is a file. `tier` is a tier's name or number, or a list of them."""
    if isinstance(transcript, Transcript):
        return transcript
    if not (encoding is None or isinstance(encoding, str)):
        raise TranscriptError(f"{encoding!r} is no known encoding; give a name like cp1252")
    if isinstance(transcript, os.PathLike):
        path = os.fsdecode(transcript)
        return _parse(read_text(path, encoding), path, PurePath(path).suffix.lower(), tier)
    if not isinstance(transcript, str):
        raise TranscriptError(f"the transcript must be a str or a Path, not {type(transcript).__name__}")
    if os.path.isfile(transcript) or FILE_NAME.fullmatch(transcript):
        raise TranscriptError(f"a str transcript is the text itself; to read that file, pass Path({transcript!r})")
    if not transcript.isascii() and re.search("[\ud800-\udfff]", transcript):
        raise TranscriptError("the transcript has lone surrogates, so it was decoded with the wrong encoding")
    return _parse(with_plain_line_ends(transcript), "the transcript", "", tier)


def read_stdin(*, encoding: str | None = None, tier: Wanted = None) -> Transcript:
    name = "standard input"
    if sys.stdin is None:
        raise TranscriptError(f"{name} is closed")
    return _parse(_read(sys.stdin.buffer, name, encoding), name, "", tier)


def read_text(path: str, encoding: str | None = None) -> str:
    """The content of a text file, with "\\n" line ends and no byte-order mark."""
    if os.path.isdir(path):
        raise TranscriptError(f"{path}: this is a folder, not a transcript")
    try:
        with open(path, "rb") as file:
            return _read(file, path, encoding, os.fstat(file.fileno()).st_size)
    except FileNotFoundError:
        shown = path if path.isprintable() and len(path) < 1000 else repr(path[:40])
        raise TranscriptError(f"{shown}: no such file") from None
    except OSError as error:
        raise TranscriptError(f"{path[:200]!r}: {str(error.strerror).lower()}") from None


def _read(file: BinaryIO, name: str, encoding: str | None, size: int = 0) -> str:
    data = file.read(HEAD_BYTES)
    if is_audio(data):
        raise TranscriptError(f"{name}: this is audio, not text; are the arguments swapped? The audio comes first")
    for signature, kind in _DOCUMENTS:
        if re.match(signature, data):
            raise TranscriptError(f"{name}: this is {kind}")
    if size <= MAX_TRANSCRIPT_BYTES:
        data += file.read(MAX_TRANSCRIPT_BYTES)
    if max(size, len(data)) > MAX_TRANSCRIPT_BYTES:
        raise TranscriptError(f"{name}: it is larger than the limit of {MAX_TRANSCRIPT_BYTES // 10**6} MB")
    return with_plain_line_ends(decode(data, name, encoding))


def _parse(text: str, name: str, suffix: str, tier: Wanted) -> Transcript:
    transcript = _parse_format(text, name, suffix, tier) if text.strip() else Transcript("", (), name)
    _check_length(transcript.text, name)
    if not any(map(str.isalnum, transcript.text)):
        raise TranscriptError(f"{name}: " + ("it has no words" if text.strip() else "it is empty"))
    return transcript


def _parse_format(text: str, name: str, suffix: str, tier: Wanted) -> Transcript:
    """The content decides, since files get renamed. The extension says what a file must not fail to be."""
    if suffix in ("", ".txt") and not _MAY_HOLD_FORMAT.search(text):
        _check_length(text, name)
        return Transcript.plain(text, name)
    if (fenced := _FENCED.fullmatch(text)) and "```" not in fenced[1]:
        text = fenced[1]
    if elan.is_elan(text) or suffix == ".eaf":
        return elan.read_elan(text, name, tier)
    if _XML.match(text):
        if page.is_page(text):
            return page.read_page(text, name)
        raise TranscriptError(f"{name}: HTML and XML are not read; save it as plain text, SRT or TextGrid")
    if _RTTM.match(text):
        raise TranscriptError(f"{name}: this is RTTM, which says who speaks when but holds no words")
    if textgrid.is_textgrid(text) or suffix == ".textgrid":
        return textgrid.read_textgrid(text, name, tier)
    if subrip.is_webvtt(text):
        return subrip.read_webvtt(text, name)
    if ass.is_ass(text):
        return ass.read_ass(text, name)
    if subrip.is_srt(text):
        return subrip.read_webvtt(text, name) if suffix == ".vtt" else subrip.read_srt(text, name)
    if results.is_json(text) or suffix in (".json", ".jsonl", ".ndjson"):
        return results.read_json(text, name)
    if lrc.is_lrc(text) or suffix == ".lrc":
        return lrc.read_lrc(text, name)
    if suffix in (".ass", ".ssa"):
        return ass.read_ass(text, name)
    if suffix in (".srt", ".vtt") and subrip.has_cues(text):
        return subrip.read_srt(text, name) if suffix == ".srt" else subrip.read_webvtt(text, name)
    if table := tables.read_table(text, name, suffix) or rows.read_rows(text, name, suffix):
        return table
    _check_length(text, name)
    return Transcript.plain(text, name)


def _check_length(text: str, name: str) -> None:
    if len(text) > MAX_TRANSCRIPT_CHARACTERS:
        limit = f"{MAX_TRANSCRIPT_CHARACTERS:,} characters"
        raise TranscriptError(f"{name}: it is longer than the limit of {limit}; split it into parts")
