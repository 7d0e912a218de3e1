"""From EPUB 2's XHTML 1.1 to EPUB 3's HTML: what HTML has dropped becomes a style that looks the same."""

import re
from collections.abc import Iterator
from xml.sax.saxutils import escape, quoteattr

from aligner.book.markup import Edit, Element, edited, parse

_DOCTYPE = re.compile(rb"<!DOCTYPE[^>\[]*")
_RENAMED = {
    "acronym": ("abbr", ""),
    "big": ("span", "font-size: larger"),
    "center": ("div", "text-align: center"),
    "font": ("span", ""),
    "strike": ("s", ""),
    "tt": ("span", "font-family: monospace"),
}
_AS_STYLE = {
    "align": "text-align: {}",
    "bgcolor": "background-color: {}",
    "border": "border: {} solid",
    "cellspacing": "border-spacing: {}",
    "clear": "clear: {}",
    "color": "color: {}",
    "face": "font-family: {}",
    "height": "height: {}",
    "hspace": "margin-left: {0}; margin-right: {0}",
    "nowrap": "white-space: nowrap",
    "valign": "vertical-align: {}",
    "vspace": "margin-top: {0}; margin-bottom: {0}",
    "width": "width: {}",
}
_DROPPED = frozenset(
    """archive axis cellpadding char charoff charset classid codebase codetype compact declare frame language longdesc
    noshade profile rules scheme size standby summary valuetype version""".split()  # noqa: SIM905
)
_DROPPED_FROM = {"a": ("shape", "coords"), "td": ("abbr", "scope"), "style": ("xml:space",), "img": ("name",)}
_FOREIGN = {"svg": "svg", "math": "mathml"}  # and what the manifest calls a document that has one


def upgrade_page(data: bytes, name: str, title: str) -> tuple[bytes, list[str]]:
    """The document, and the properties that its item in the manifest needs. An empty <title> gets `title`."""
    root = parse(data, name)
    edits: list[Edit] = [(*found.span(), "<!DOCTYPE html") for found in _DOCTYPE.finditer(data, 0, root.start)]
    tags = {element.tag for element in root.walk()}
    properties = [own for tag, own in (_FOREIGN | {"script": "scripted"}).items() if tag in tags]
    return edited(data, [*edits, *_edits(root, title)]), properties


def _edits(element: Element, title: str) -> Iterator[Edit]:
    tag, is_empty = element.tag, element.inner_start == element.end
    if tag in _FOREIGN:
        return
    if tag == "meta" and "http-equiv" in element.attributes:
        is_charset = element.attributes["http-equiv"].lower() == "content-type"
        yield element.start, element.end, f'<{element.name} charset="utf-8"/>' if is_charset else ""
        return
    if tag == "title" and not element.text().strip():
        yield element.start, element.end, f"<{element.name}>{escape(title)}</{element.name}>"
        return
    name, style = _RENAMED.get(tag, (tag, ""))
    attributes = _attributes(element, style)
    if name != tag or attributes != element.attributes:
        listed = "".join(f" {key}={quoteattr(value)}" for key, value in attributes.items())
        yield element.start, element.inner_start, f"<{element.prefix}{name}{listed}{'/' * is_empty}>"
        yield element.inner_end, element.end, "" if is_empty else f"</{element.prefix}{name}>"
    for child in element.children:
        if isinstance(child, Element):
            yield from _edits(child, title)


def _attributes(element: Element, style: str) -> dict[str, str]:
    tag, kept, styles = element.tag, dict[str, str](), [style]
    for key, value in element.attributes.items():
        is_size = key in ("width", "height") and tag in ("img", "object") and value.isdecimal()
        if key == "border" and tag == "table":
            kept |= {} if value == "0" else {key: "1"}
        elif key in _AS_STYLE and not is_size:
            styles.append(_style(tag, key, value))
        elif key not in _DROPPED and key not in _DROPPED_FROM.get(tag, ()):
            kept[key] = value
    if added := "; ".join(filter(None, styles)):
        kept["style"] = f"{added}; {kept['style']}" if kept.get("style") else added
    return kept


def _style(tag: str, key: str, value: str) -> str:
    value = {"all": "both"}.get(value, f"{value}px" if value.isdecimal() and "color" not in key else value)
    if not re.fullmatch(r"[\w#%., -]+", value):
        return ""
    if key == "align" and tag in ("img", "object", "table", "hr"):
        if value in ("left", "right"):
            return f"margin-{value}: 0" if tag == "hr" else f"float: {value}"
        return "margin-left: auto; margin-right: auto" if tag in ("table", "hr") else f"vertical-align: {value}"
    return _AS_STYLE[key].format(value)
