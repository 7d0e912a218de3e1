"""Read a transcript from text, a file or standard input, in whichever format it turns out to be."""

import os
import re
import sys
from pathlib import PurePath
from typing import BinaryIO

from aligner.audio.sniff import HEAD_BYTES, is_audio
from aligner.base.encoding import decode
from aligner.base.limits import MAX_TRANSCRIPT_BYTES, MAX_TRANSCRIPT_CHARACTERS
from aligner.errors import TranscriptError
from aligner.formats import documents
from aligner.formats.asr import reader as asr_reader
from aligner.formats.results import page_reader
from aligner.formats.subtitles import ass_reader, lrc_reader, microdvd_reader, srt_vtt_reader
from aligner.formats.tables import headed_reader, headless_reader
from aligner.formats.tiers import elan_reader, textgrid_reader
from aligner.formats.tiers.choose import Wanted
from aligner.text.transcript import Transcript, with_plain_line_ends

_NOT_READ = (
    (rb"\xd0\xcf\x11\xe0", "an old Word document, or one with a password; save it as .docx, without one"),
    (rb"\x1f\x8b\x08", "compressed with gzip; unpack it first"),
    (rb"\x00\x00\x01\xba", "MPEG video or VobSub, whose subtitles are pictures and no text"),
    (rb"ooBinaryFile", "a binary Praat file; in Praat, choose Save as text file"),
)
FILE_NAME = re.compile(
    r"\S{1,4096}\.(txt|lab|srt|vtt|ass|sub|lrc|ttml|textgrid|eaf|json|tsv|csv|ctm|wrd|docx|odt|rtf|md|pdf|epub)",
    re.IGNORECASE,
)
STDIN = "standard input"
_MAY_HOLD_FORMAT = re.compile(r'[\d"\[{<\t|]|[,;]\w|WEBVTT')
# As copied from a chat or a README. The line end stays, so that errors give the right line.
_FENCED = re.compile(r"\s*```\w* *(\n.*)```\s*", re.DOTALL)
_RTTM = re.compile(r"\s*(SPEAKER|SPKR-INFO) \S+ \d+ [\d.<>NA]+ [\d.<>NA]+ <NA> ")
_PROLOG = r"(?is)\s*(?:(?:<\?.*?\?>|<!--.*?-->)\s*)*+"
_TTML = re.compile(rf"{_PROLOG}<(?:[\w.-]+:)?tt[\s>]")
_HTML = re.compile(rf"{_PROLOG}<(?:!doctype html|(?:html|head|body|meta)[\s>])")
_XML = re.compile(r"\s*<(\?xml|sami>)", re.IGNORECASE)
_SIGNS = {
    ".ass": r"(?im)^ *\[Events\] *$",
    ".srt": r"(?m)^ *-?[\d:]{4,10}[.,]\d{2,3}(?: *-+> *|,)-?[\d:]{4,10}[.,]\d{2,3}\b",
    ".lrc": r"\A\s*(?:\[\d\d:\d\d\](?:[^\s:][^\n]*)?(?:\n\s*|\Z)){2,}\Z",
    ".html": r"(?is)\A\s*<(p|div|h[1-6]|article|section|main|table|ul|ol|blockquote)[\s>].*</\1>",
    # Front matter, a heading with a blank line below it, or a link. In captions, "# la la #" is a song.
    ".md": r"(?m)\A\s*---\n[\w-]+:|^#{1,6} \S.*(?<![# ]) *\n\n|\]\(https?://",
}


def read_transcript(
    transcript: str | os.PathLike[str] | Transcript,
    *,
    encoding: str | None = None,
    tier: Wanted = None,
    headings: bool = False,
) -> Transcript:
    """Read a transcript: a `str` is the text itself, and a path a file. `tier` is a name or number, or a list.

    With `headings`, a document's are not left out.
    """
    if isinstance(transcript, Transcript):
        return transcript
    if not (encoding is None or isinstance(encoding, str)):
        raise TranscriptError(f"{encoding!r} is no known encoding; give a name like cp1252")
    if isinstance(transcript, os.PathLike):
        path = os.fsdecode(transcript)
        return parse_bytes(read_bytes(path), path, PurePath(path).suffix.lower(), encoding, tier, headings)
    if not isinstance(transcript, str):
        raise TranscriptError(f"the transcript must be a str or a Path, not {type(transcript).__name__}")
    if os.path.isfile(transcript) or FILE_NAME.fullmatch(transcript):
        raise TranscriptError(f"a str transcript is the text itself; to read that file, pass Path({transcript!r})")
    if not transcript.isascii() and re.search("[\ud800-\udfff]", transcript):
        raise TranscriptError("the transcript has lone surrogates, so it was decoded with the wrong encoding")
    return parse_text(transcript, "the transcript", "", tier, headings)


def read_stdin(*, encoding: str | None = None, tier: Wanted = None, headings: bool = False) -> Transcript:
    return parse_bytes(stdin_bytes(), STDIN, "", encoding, tier, headings)


def read_text(path: str, encoding: str | None = None) -> str:
    """The content of a text file, with "\\n" line ends and no byte-order mark."""
    if documents.kind_of(data := read_bytes(path)):
        raise TranscriptError(f"{path}: this is a document or an archive; save it as plain text")
    return with_plain_line_ends(decode(data, path, encoding))


def read_bytes(path: str) -> bytes:
    if os.path.isdir(path):
        raise TranscriptError(f"{path}: this is a folder, not a transcript")
    try:
        with open(path, "rb") as file:
            return _read(file, path, os.fstat(file.fileno()).st_size)
    except FileNotFoundError:
        shown = path if path.isprintable() and len(path) < 1000 else repr(path[:40])
        raise TranscriptError(f"{shown}: no such file") from None
    except OSError as error:
        raise TranscriptError(f"{path[:200]!r}: {str(error.strerror).lower()}") from None


def stdin_bytes() -> bytes:
    if sys.stdin is None:
        raise TranscriptError(f"{STDIN} is closed")
    return _read(sys.stdin.buffer, STDIN)


def _read(file: BinaryIO, name: str, size: int = 0) -> bytes:
    data = file.read(HEAD_BYTES)
    if is_audio(data):
        raise TranscriptError(f"{name}: this is audio, not text; are the arguments swapped? The audio comes first")
    for signature, kind in _NOT_READ:
        if re.match(signature, data):
            raise TranscriptError(f"{name}: this is {kind}")
    if size <= MAX_TRANSCRIPT_BYTES:
        data += file.read(MAX_TRANSCRIPT_BYTES)
    if max(size, len(data)) > MAX_TRANSCRIPT_BYTES:
        raise TranscriptError(f"{name}: it is larger than the limit of {MAX_TRANSCRIPT_BYTES // 10**6} MB")
    return data


def parse_bytes(
    data: bytes, name: str, suffix: str, encoding: str | None = None, tier: Wanted = None, headings: bool = False
) -> Transcript:
    if documents.kind_of(data):
        return _checked(documents.read_document(data, name, headings))
    return parse_text(decode(data, name, encoding), name, suffix, tier, headings)


def parse_text(text: str, name: str, suffix: str, tier: Wanted = None, headings: bool = False) -> Transcript:
    if not (text := with_plain_line_ends(text)).strip():
        raise TranscriptError(f"{name}: it is empty")
    return _checked(_parse_format(text, name, likely_suffix(text) if name == STDIN else suffix, tier, headings))


def _checked(transcript: Transcript) -> Transcript:
    _check_length(transcript.text, transcript.name)
    if not any(map(str.isalnum, transcript.text)):
        raise TranscriptError(f"{transcript.name}: it has no words")
    return transcript


def _parse_format(text: str, name: str, suffix: str, tier: Wanted, headings: bool) -> Transcript:
    """Choose a reader by the content, since files get renamed. The extension says what a file must not fail to be."""
    if suffix in ("", ".txt") and not _MAY_HOLD_FORMAT.search(text):
        _check_length(text, name)
        return Transcript.plain(text, name)
    if (fenced := _FENCED.fullmatch(text)) and "```" not in fenced[1]:
        text = fenced[1]
    if elan_reader.is_elan(text) or suffix == ".eaf":
        return elan_reader.read_elan(text, name, tier)
    if _TTML.match(text) or suffix in (".ttml", ".dfxp"):
        from aligner.formats.subtitles.ttml_reader import read_ttml

        return read_ttml(text, name)
    if _HTML.match(text) or suffix in (".html", ".htm", ".xhtml"):
        return (
            page_reader.read_page(text, name)
            if page_reader.is_page(text)
            else documents.read_markup(text, name, "html", headings)
        )
    if _XML.match(text):
        raise TranscriptError(f"{name}: of XML, only TTML, XHTML and ELAN are read; save it as plain text or SRT")
    if _RTTM.match(text):
        raise TranscriptError(f"{name}: this is RTTM, which says who speaks when but holds no words")
    if textgrid_reader.is_textgrid(text) or suffix == ".textgrid":
        return textgrid_reader.read_textgrid(text, name, tier)
    if srt_vtt_reader.is_webvtt(text):
        return srt_vtt_reader.read_webvtt(text, name)
    if ass_reader.is_ass(text):
        return ass_reader.read_ass(text, name)
    if microdvd_reader.is_microdvd(text):
        return microdvd_reader.read_microdvd(text, name)
    if srt_vtt_reader.is_srt(text):
        return srt_vtt_reader.read_webvtt(text, name) if suffix == ".vtt" else srt_vtt_reader.read_srt(text, name)
    if asr_reader.is_json(text) or suffix in (".json", ".jsonl", ".ndjson"):
        return asr_reader.read_json(text, name)
    if lrc_reader.is_lrc(text) or suffix == ".lrc":
        return lrc_reader.read_lrc(text, name)
    if suffix in (".ass", ".ssa"):
        return ass_reader.read_ass(text, name)
    if suffix in (".srt", ".vtt", ".sbv", ".sub") and srt_vtt_reader.has_cues(text):
        return srt_vtt_reader.read_webvtt(text, name) if suffix == ".vtt" else srt_vtt_reader.read_srt(text, name)
    if suffix == ".sub" and text.lstrip().startswith("{"):
        return microdvd_reader.read_microdvd(text, name)
    if table := headed_reader.read_table(text, name, suffix) or headless_reader.read_rows(text, name, suffix):
        return table
    if suffix in (".md", ".markdown"):
        return documents.read_markup(text, name, "markdown", headings)
    _check_length(text, name)
    return Transcript.plain(text, name)


def _check_length(text: str, name: str) -> None:
    if len(text) > MAX_TRANSCRIPT_CHARACTERS:
        limit = f"{MAX_TRANSCRIPT_CHARACTERS:,} characters"
        raise TranscriptError(f"{name}: it is longer than the limit of {limit}; split it into parts")


def likely_suffix(text: str) -> str:
    return next((suffix for suffix, sign in _SIGNS.items() if re.search(sign, text[:65_536])), "")
