"""OpenDocument text. Its few elements for text and tables have their likes in HTML."""

import html
import io
import re
from collections.abc import Iterator
from xml.etree import ElementTree

from aligner.base.archive import open_archive, read_member
from aligner.base.xml import parse_tree
from aligner.errors import TranscriptError
from aligner.formats.documents.html import read_html
from aligner.formats.documents.script import Block

_AS_HTML = {"p": "p", "table": "table", "table-row": "tr", "table-cell": "td", "covered-table-cell": "td"}
_SPACES = {"s": " ", "tab": " ", "line-break": "<br>"}
_NO_SPEECH = re.compile(r"note|annotation|tracked-changes|ruby-text|title|desc|number|forms|table-of-content|.*-index")
_HEADING = re.compile(r"Title|Subtitle|Heading|Caption")
_RUNNING_HEAD = re.compile(r"Header|Footer")


def read_odt(data: bytes, name: str, headings: bool = False) -> list[Block]:
    with open_archive(io.BytesIO(data), name) as archive:
        content = read_member(archive, "content.xml", name)
    damaged = TranscriptError(f"{name}: this document is damaged or has a password; save it again without")
    try:
        root = parse_tree(content, name)
    except TranscriptError:  # A password leaves the archive open, and encrypts the XML in it.
        raise damaged from None
    if (text := root.find("{*}body/{*}text")) is None:
        raise TranscriptError(f"{name}: this is a spreadsheet or slides, not a text; save it as CSV or .odt")
    # A paragraph with any formatting of its own has a style of its own, based on the one that was picked.
    based_on = {_attribute(one, "name"): _attribute(one, "parent-style-name") for one in root.iterfind(".//{*}style")}
    try:
        return read_html("".join(_as_html(text, based_on, headings)), headings)
    except RecursionError:
        raise damaged from None


def _as_html(element: ElementTree.Element, based_on: dict[str, str], headings: bool) -> Iterator[str]:
    kind, style = element.tag.rpartition("}")[2], _attribute(element, "style-name")
    picked = (based_on.get(style) or style) if kind == "p" else ""
    is_heading = kind == "h" or _HEADING.match(picked)
    if _NO_SPEECH.fullmatch(kind) or _RUNNING_HEAD.match(picked) or (is_heading and not headings):
        return
    tag = "h1" if is_heading else _AS_HTML.get(kind, "span")
    yield f"<{tag}>{_SPACES.get(kind, '')}{html.escape(element.text or '')}"
    for child in element:
        yield from _as_html(child, based_on, headings)
        yield html.escape(child.tail or "")
    yield f"</{tag}>"


def _attribute(element: ElementTree.Element, name: str) -> str:
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), "")
