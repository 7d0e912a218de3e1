"""Parse XML, with one wording for what is wrong with it. Nothing outside the document is ever opened.

`parse_tree` gives what pympi and ttconv take, `parse_dom` a tree that is written back with its prefixes and comments,
and `parse` one that knows where each part lies in the file, so that an edit leaves every other byte as it was.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from html.entities import html5
from typing import NamedTuple
from xml.dom import minidom
from xml.etree import ElementTree
from xml.parsers import expat

from aligner.errors import TranscriptError

Edit = tuple[int, int, str]  # these bytes give way to this text

_DEEPEST = 200
_ENCODING = re.compile(r"""(\A<\?xml[^>]*?encoding\s*=\s*["'])([\w.-]+)""")
_ENTITY = re.compile(r"<!\[CDATA\[.*?\]\]>|<!--.*?-->|&(?!(?:amp|lt|gt|quot|apos);)(\w+;)", re.DOTALL)
_TAG = re.compile(rb"""<(?:[^>"']|"[^"]*"|'[^']*')*+>""")
_STAND_IN = re.compile(rb"&[^;]*;|\r\n?")
_CUT_OFF = (expat.errors.XML_ERROR_NO_ELEMENTS, expat.errors.XML_ERROR_UNCLOSED_TOKEN)


class Text(NamedTuple):
    """`data[start:end]` is `text` in UTF-8, unless it only stands for it, as an entity does."""

    text: str
    start: int
    end: int


@dataclass(eq=False, slots=True)
class Element:
    """Its start tag is `data[start:inner_start]`, and its end tag `data[inner_end:end]`."""

    name: str
    attributes: dict[str, str]
    start: int
    inner_start: int
    inner_end: int = 0
    end: int = 0
    children: list["Element | Text"] = field(default_factory=list)

    @property
    def tag(self) -> str:
        return self.name.rpartition(":")[2].lower()

    @property
    def prefix(self) -> str:
        return self.name[: self.name.rfind(":") + 1]

    def walk(self) -> Iterator["Element"]:
        yield self
        for child in self.children:
            if isinstance(child, Element):
                yield from child.walk()

    def find(self, tag: str) -> "Element | None":
        return next((element for element in self.walk() if element.tag == tag), None)

    def text(self) -> str:
        return "".join(child.text if isinstance(child, Text) else child.text() for child in self.children)


def as_utf8(data: bytes, name: str) -> bytes:
    """Recode a document as UTF-8, with numbers for HTML's named entities, which need a DTD that EPUB 3 forbids."""
    declared = _ENCODING.match(data[:200].decode("latin-1").lstrip())
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else declared[2] if declared else "utf-8"
    try:
        text = data.decode(encoding).lstrip("\ufeff \t\r\n")
    except (LookupError, UnicodeError):
        raise TranscriptError(f"{name}: it is not in the encoding {encoding}, as it should be") from None

    def numbered(found: re.Match[str]) -> str:
        return "".join(f"&#{ord(character)};" for character in html5.get(found[1], "")) or found[0]

    text = _ENCODING.sub(lambda found: found[0] if found[2].lower() == "utf-8" else f"{found[1]}utf-8", text)
    return _ENTITY.sub(numbered, text).encode()


def parse_tree(source: str | bytes, name: str) -> ElementTree.Element:
    with _explaining(name):
        return ElementTree.fromstring(source)


def parse_dom(source: str | bytes, name: str, *, n_lines_above: int = 0) -> minidom.Document:
    with _explaining(name, n_lines_above):
        return minidom.parseString(source)


def parse(data: bytes, name: str) -> Element:
    """Parse UTF-8 `data` without its comments and CDATA. Refuse deep nesting, and entities that are not plain text."""
    parser = expat.ParserCreate("utf-8")
    path = [Element("", {}, 0, 0)]  # the open elements
    in_cdata: list[bool] = []

    def tag_end() -> int:
        found = _TAG.match(data, parser.CurrentByteIndex)
        assert found
        return found.end()

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(path) > _DEEPEST:
            raise TranscriptError(f"{name}: its markup is nested too deeply")
        path.append(Element(tag, attributes, parser.CurrentByteIndex, tag_end()))
        path[-2].children.append(path[-1])

    def end(tag: str) -> None:
        element = path.pop()
        is_empty = data[element.inner_start - 2] == ord("/")
        element.inner_end = element.inner_start if is_empty else parser.CurrentByteIndex
        element.end = element.inner_start if is_empty else tag_end()

    def characters(text: str) -> None:
        at = parser.CurrentByteIndex
        if not in_cdata:
            stand_in = _STAND_IN.match(data, at)
            path[-1].children.append(Text(text, at, stand_in.end() if stand_in else at + len(text.encode())))

    def entity(entity: str, is_parameter: bool, value: str | None, *_: str | None) -> None:
        if value is None or "<" in value or "&" in value:
            raise TranscriptError(f"{name}: it declares the entity {entity!r}, which is not plain text")

    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, characters
    parser.StartCdataSectionHandler, parser.EndCdataSectionHandler = lambda: in_cdata.append(True), in_cdata.clear
    parser.EntityDeclHandler = entity
    with _explaining(name):
        parser.Parse(data, True)
    (root,) = path[0].children
    assert isinstance(root, Element)
    return root


@contextmanager
def _explaining(name: str, n_lines_above: int = 0) -> Iterator[None]:
    try:
        yield
    except (expat.ExpatError, ElementTree.ParseError) as error:
        line = n_lines_above + (error.lineno if isinstance(error, expat.ExpatError) else error.position[0])
        cause = expat.ErrorString(error.code)
        hint = "; it may be cut off" if cause in _CUT_OFF else ""
        raise TranscriptError(f"{name}: it is not well-formed XML (line {line}: {cause}){hint}") from None


def edited(data: bytes, edits: Iterable[Edit]) -> bytes:
    """Apply the edits. Those at one place are made in the order given."""
    parts, done = [], 0
    for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
        parts += [data[done:start], text.encode()]
        done = end
    return b"".join([*parts, data[done:]])
