"""Scripts as people have them: Word, OpenDocument, RTF, HTML, Markdown and PDF.

Each reader gives the blocks that are speech, without headings and page furniture. `script` makes lines of them.
With `headings`, those are lines too, whose `source` says so. A PDF's never are.
"""

import io
import re
from collections.abc import Callable
from importlib import import_module
from typing import Literal

from aligner.base import archive
from aligner.errors import TranscriptError
from aligner.formats.documents.script import Block, as_transcript
from aligner.text.transcript import Transcript

_SIGNATURES = {"zip": re.escape(archive.SIGNATURE), "pdf": rb"\s*%PDF-", "rtf": rb"(?:\xef\xbb\xbf)?\s*\{\\rtf"}
_MAIN_PARTS = {"word/document.xml": "docx", "word/document2.xml": "docx", "content.xml": "odt"}


def kind_of(head: bytes) -> str | None:
    """Tell a document's format by its first bytes. None for text in an encoding."""
    return next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, head)), None)


def read_document(data: bytes, name: str, headings: bool = False) -> Transcript:
    kind = kind_of(data)
    if kind == "zip":
        with archive.open_archive(io.BytesIO(data), name) as opened:
            parts = set(opened.namelist())
        if "META-INF/container.xml" in parts:
            from aligner.formats.epub.package import read_epub

            return read_epub(io.BytesIO(data), name)
        if not (kind := next((own for part, own in _MAIN_PARTS.items() if part in parts), None)):
            raise TranscriptError(f"{name}: this ZIP archive is no .docx or .odt document; unpack it, or export to one")
    blocks = _reader(kind)(data, name) if kind == "pdf" else _reader(kind)(data, name, headings)
    return as_transcript(blocks, name)


def read_markup(text: str, name: str, kind: Literal["html", "markdown"], headings: bool = False) -> Transcript:
    return as_transcript(_reader(kind)(text, headings), name)


def _reader(kind: str | None) -> Callable[..., list[Block]]:
    """Import a format's reader, so that each library loads only when a file needs it."""
    return getattr(import_module(f"{__name__}.{kind}"), f"read_{kind}")
