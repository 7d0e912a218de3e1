"""Upgrade the files of an EPUB 2 one by one: its pages, drawings, style sheets and NCX."""

import codecs
import html
import re
from collections.abc import Iterator
from xml.dom import minidom

from aligner.base.archive import read_member
from aligner.base.xml import Element, parse
from aligner.errors import TranscriptError
from aligner.formats.epub.direction import Rule, direction_rules, imports, without_direction
from aligner.formats.epub.html5 import upgrade_document, without_dtd
from aligner.formats.epub.manifest import add_property
from aligner.formats.epub.package import NCX, PAGE_TYPES, XHTML, Epub, resolve
from aligner.formats.epub.upgrade import title_of

_CSS_TYPES = ("text/css", "text/x-oeb1-css")
_CHARSET = re.compile(r'\A@charset\s*"[^"]*"')


class Resources:
    def __init__(self, book: Epub) -> None:
        self._book = book
        self._title = title_of(book)
        self._sheets: dict[str, list[Rule]] = {}

    def upgrade(self, path: str, item: minidom.Element, data: bytes | None) -> bytes | None:
        """Give a file's new content, and mend its item. `data` is its content, if that has changed already.

        A file of another kind gives `data`, as does one that was broken before.
        """
        kind = item.getAttribute("media-type")
        try:
            if kind in _CSS_TYPES:
                item.setAttribute("media-type", "text/css")
                return without_direction(self._css(path))[0].encode(errors="surrogateescape")
            if kind == NCX:
                return without_dtd(self._book.xml(path))
            if kind not in (*PAGE_TYPES, "image/svg+xml"):
                return data
            xml = data or self._book.xml(path)
            root = parse(xml, path)
        except TranscriptError:
            return data
        xml, properties = upgrade_document(xml, root, self._title, list(self._rules_of(path, xml, root)))
        if kind in PAGE_TYPES:
            item.setAttribute("media-type", XHTML)
        for name in properties:
            add_property(item, name)
        return xml

    def _css(self, path: str) -> str:
        data = read_member(self._book.archive, path, self._book.name)
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return _CHARSET.sub('@charset "utf-8"', data.decode("utf-16", "replace"))
        return data.decode("utf-8-sig", "surrogateescape")

    def _rules_of(self, path: str, data: bytes, root: Element) -> Iterator[Rule]:
        """List the rules on direction that a document has or links to, in order."""
        for element in root.walk():
            if element.tag == "style":
                yield from self._rules_in(path, html.unescape(data[element.inner_start : element.inner_end].decode()))
            elif element.tag == "link" and element.attributes.get("rel", "").lower() == "stylesheet":
                yield from self._sheet(resolve(path, element.attributes.get("href", "")))

    def _rules_in(self, path: str, css: str) -> list[Rule]:
        return [*(rule for link in imports(css) for rule in self._sheet(resolve(path, link))), *direction_rules(css)]

    def _sheet(self, path: str) -> list[Rule]:
        if path not in self._sheets and path in self._book.archive.NameToInfo:
            self._sheets[path] = []  # for a sheet that imports itself
            self._sheets[path] = self._rules_in(path, self._css(path))
        return self._sheets.get(path, [])
