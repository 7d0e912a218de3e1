"""Word's .docx. mammoth turns it into HTML, accepts tracked changes, and leaves out comments and running heads."""

import io
import re

import mammoth

from aligner.base.archive import open_archive, read_member
from aligner.errors import TranscriptError
from aligner.formats.documents.html import read_html
from aligner.formats.documents.script import Block

_MOST_XML_BYTES = 50_000_000  # some 5,000 pages, which take minutes and gigabytes to parse
_STYLES = {"h1": ("Title", "Subtitle", "Heading", "Caption"), "header": ("Header", "Footer", "TOC")}
_STYLE_MAP = "\n".join(f"p[style-name^='{name}'] => {tag}:fresh" for tag, names in _STYLES.items() for name in names)


def read_docx(data: bytes, name: str, headings: bool = False) -> list[Block]:
    with open_archive(io.BytesIO(data), name) as archive:
        for part in (part for part in archive.namelist() if part.endswith((".xml", ".rels"))):
            if b"<!ENTITY" in read_member(archive, part, name, _MOST_XML_BYTES):
                raise TranscriptError(f"{name}: its part {part!r} defines XML entities, which no document does")
    try:
        converted = mammoth.convert_to_html(
            io.BytesIO(data), style_map=_STYLE_MAP, include_embedded_style_map=False, convert_image=lambda image: []
        )
    except Exception as error:  # mammoth has no errors of its own
        raise TranscriptError(f"{name}: this Word document is damaged; open it and save it again") from error
    # The notes are listed at the end.
    return read_html(re.split(r'<ol><li id="(?:foot|end)note-', converted.value)[0], headings)
