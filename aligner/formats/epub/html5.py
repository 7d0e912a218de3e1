"""From EPUB 2's XHTML 1.1 to EPUB 3's HTML. Every byte stays that need not change."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from xml.sax.saxutils import escape, quoteattr

from aligner.base.xml import Element
from aligner.formats.epub.attributes import upgrade_attributes
from aligner.formats.epub.direction import Rule, applying, without_direction

_DOCTYPE = re.compile(rb"(<!DOCTYPE\s+[^\s>\[]+)[^>\[]*")
_RENAMED = {
    "acronym": ("abbr", ""),
    "applet": ("object", ""),
    "big": ("span", "font-size: larger"),
    "center": ("div", "text-align: center"),
    "font": ("span", ""),
    "noscript": ("div", ""),
    "strike": ("s", ""),
    "tt": ("span", "font-family: monospace"),
}
_FOREIGN = {"svg": "svg", "math": "mathml"}  # and what the manifest calls a document that has one
_HOLDS_ONLY_TEXT = frozenset("a abbr b cite dt em h1 h2 h3 h4 h5 h6 i p pre q small span strong".split())  # noqa: SIM905
_BLOCKS = frozenset("address blockquote dd div dl dt h1 h2 h3 h4 h5 h6 hr li ol p pre ul".split())  # noqa: SIM905
_JAVASCRIPT = re.compile(r"(?i)|module|.*(?:java|ecma|j|live)script.*")


def upgrade_document(data: bytes, root: Element, title: str, rules: Sequence[Rule]) -> tuple[bytes, list[str]]:
    """Give a page or a drawing, and the properties that its item needs. An empty <title> gets `title`."""
    upgrade = _Upgrade(data, title, rules)
    data = without_dtd(data[: root.start]) + upgrade.write([root]).encode() + data[root.end :]
    return data, sorted(upgrade.properties)


def without_dtd(data: bytes) -> bytes:
    """Take the link to a DTD out of the document type."""
    return _DOCTYPE.sub(rb"\1", data, count=1)


@dataclass
class _Upgrade:
    """A `path` is the elements from the root down to the one in hand."""

    data: bytes
    title: str
    rules: Sequence[Rule]
    properties: set[str] = field(default_factory=set)
    has_charset: bool = False

    def write(self, path: list[Element]) -> str:
        element = path[-1]
        is_foreign = any(one.tag in _FOREIGN for one in path)
        if not is_foreign and (replacement := self._replacement(path)) is not None:
            return replacement
        self._note_properties(path)
        name, attributes = (element.name, dict(element.attributes)) if is_foreign else _start_tag(path)
        content = self._content(path)
        declarations = applying(self.rules, path)
        if "style" in attributes:
            attributes["style"], own = without_direction(attributes["style"])
            declarations |= own
        if is_foreign:  # SVG has attributes of the same names
            attributes |= declarations if element.tag in ("svg", "g", "text", "tspan") else {}
        elif (direction := declarations.get("direction")) in ("ltr", "rtl"):
            attributes["dir"] = direction
            if declarations.get("unicode-bidi") == "bidi-override" and element.tag in _HOLDS_ONLY_TEXT:
                content = f'<{element.prefix}bdo dir="{direction}">{content}</{element.prefix}bdo>'
        if name == element.name and attributes == element.attributes:
            return self._text(element.start, element.inner_start) + content + self._text(element.inner_end, element.end)
        listed = "".join(f" {key}={quoteattr(value)}" for key, value in attributes.items())
        is_empty = element.inner_start == element.end and not content
        return f"<{name}{listed}/>" if is_empty else f"<{name}{listed}>{content}</{name}>"

    def _replacement(self, path: list[Element]) -> str | None:
        """What stands for an element that HTML does not allow as it is."""
        element = path[-1]
        tag, attributes = element.tag, element.attributes
        if tag == "meta" and attributes.get("http-equiv", "").lower() == "content-type" and not self.has_charset:
            self.has_charset = True
            return f'<{element.name} charset="utf-8"/>'
        if tag == "meta" and ("http-equiv" in attributes or not attributes.keys() & {"name", "charset"}):
            return ""
        if tag == "link" and not _is_sound_link(attributes):
            return ""
        if tag == "title" and not element.text().strip():
            return f"<{element.name}>{escape(self.title)}</{element.name}>"
        if tag == "switch":  # the last child is the default
            return "".join(self._content([*path, default]) for default in _children(element)[-1:])
        return None

    def _content(self, path: list[Element]) -> str:
        element = path[-1]
        if element.tag == "iframe":
            return ""
        if element.tag == "style":
            return without_direction(self._text(element.inner_start, element.inner_end))[0]
        parts, done = [], element.inner_start
        for child in _children(element):
            parts.append((child.tag, self._text(done, child.start) + self.write([*path, child])))
            done = child.end
        arrange = {"table": _table, "dl": _definitions}.get(element.tag)
        texts = arrange(parts, element.prefix) if arrange else [text for _, text in parts]
        return "".join(texts) + self._text(done, element.inner_end)

    def _note_properties(self, path: list[Element]) -> None:
        tag, attributes = path[-1].tag, path[-1].attributes
        if tag in _FOREIGN and path[0].tag != tag:
            self.properties.add(_FOREIGN[tag])
        is_script = tag == "script" and _JAVASCRIPT.fullmatch(attributes.get("type", ""))
        if is_script or any(key.startswith("on") for key in attributes):
            self.properties.add("scripted")

    def _text(self, start: int, end: int) -> str:
        return self.data[start:end].decode()


def _children(element: Element) -> list[Element]:
    return [child for child in element.children if isinstance(child, Element)]


def _is_sound_link(attributes: dict[str, str]) -> bool:
    """Whether a <link> is complete, and no style sheet of another kind than CSS, such as Adobe's page template."""
    if not attributes.keys() >= {"href", "rel"}:
        return False
    return "stylesheet" not in attributes["rel"].lower() or "css" in attributes.get("type", "css").lower()


def _start_tag(path: list[Element]) -> tuple[str, dict[str, str]]:
    element, above = path[-1], {one.tag for one in path[:-1]}
    tag, style = _RENAMED.get(element.tag, (element.tag, ""))
    is_fallback = element.tag == "noscript" or above & {"applet", "map", "noscript", "object"}
    if tag in _BLOCKS and is_fallback and above & _HOLDS_ONLY_TEXT:
        tag, style = "span", "display: block"
    elif tag == "dfn" and "dfn" in above:
        tag = "span"
    attributes = upgrade_attributes(tag, element.attributes, style)
    if tag == "object" and not attributes.keys() & {"data", "type"}:
        attributes["type"] = "application/octet-stream"
    if "headers" in attributes:
        table = next((one for one in reversed(path) if one.tag == "table"), element)
        heads = {cell.attributes.get("id") for cell in table.walk() if cell.tag == "th"}
        if own := [name for name in attributes.pop("headers").split() if name in heads]:
            attributes["headers"] = " ".join(own)
    return element.name if tag == element.tag else element.prefix + tag, attributes


def _table(parts: list[tuple[str, str]], prefix: str) -> list[str]:
    """Put a table's columns in a group, and its foot last. Each part is a child's tag and its text."""
    texts = []
    for tag, own in groupby(sorted(parts, key=lambda part: part[0] == "tfoot"), lambda part: part[0]):
        text = "".join(text for _, text in own)
        texts.append(f"<{prefix}colgroup>{text}</{prefix}colgroup>" if tag == "col" else text)
    return texts


def _definitions(parts: list[tuple[str, str]], prefix: str) -> list[str]:
    """Have a list open with a term and end with a definition."""
    texts = [text for _, text in parts]
    if parts and parts[0][0] == "dd":
        texts.insert(0, f'<{prefix}dt hidden=""></{prefix}dt>')
    if parts and parts[-1][0] == "dt":
        texts.append(f'<{prefix}dd hidden=""></{prefix}dd>')
    return texts
