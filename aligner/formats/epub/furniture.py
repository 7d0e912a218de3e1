"""Tell the parts of a book's page that a narrator does not read in their place: footnotes, page numbers, contents."""

import re

from aligner.base.xml import Element

FOOTNOTE, CONTENTS, OTHER = "footnote", "table of contents", "other"

_NO_TEXT = frozenset(
    """script style template noscript rt rp rtc svg math audio video object applet iframe canvas select textarea
    case""".split()  # noqa: SIM905
)
# By epub:type, ARIA role or class.
_NOTE = re.compile(r"(?:doc-)?(?:foot|end|rear)[-_]?notes?(?:[-_]?(?:text|\d+))?|fnote")
_MARK = re.compile(
    r"(?:doc-)?(?:noteref|backlink|page[-_]?(?:break|num(?:ber)?|no))|fnanchor|footnote-?(?:ref|anchor)"
    r"|line[-_]?(?:num(?:ber)?|no)"
)
_CONTENTS = re.compile(r"(?:doc-)?(?:toc|landmarks|page-?list)")
_NOTE_MARK = re.compile(r"\s*(?:[\[(]\w{1,4}[\])]|[*†‡§¶↩\ufe0e⁰¹²³⁴-⁹]{1,4})\s*")
_RAISED_MARK = re.compile(r"\W*\w{1,3}\W*")
_HIDDEN = re.compile(r"display\s*:\s*none")


def furniture_kind(element: Element) -> str | None:
    """Say what kind of unread matter an element is, or None if it may be read aloud."""
    tag, attributes = element.tag, element.attributes
    if tag in _NO_TEXT or "hidden" in attributes or _HIDDEN.search(attributes.get("style", "")):
        return OTHER
    kinds = f"{attributes.get('epub:type', '')} {attributes.get('role', '')}".split()
    names = [*kinds, *attributes.get("class", "").lower().split()]
    if tag == "nav" or any(map(_CONTENTS.fullmatch, names)):
        return CONTENTS
    is_note = any(map(_NOTE.fullmatch, names)) or (tag == "aside" and "note" in kinds)
    if _is_note_mark(element) or (is_note and tag in ("a", "sup")):
        return OTHER
    if any(map(_MARK.fullmatch, names)) and len(element.text().split()) < 4:  # some chapters start with a page break
        return OTHER
    return FOOTNOTE if is_note else None


def _is_note_mark(element: Element) -> bool:
    """Accept a link such as "[1]" or "*", or a raised one. A raised number with no link may be a power."""
    if element.tag not in ("a", "sup"):
        return False
    is_link = any(one.tag == "a" and "#" in one.attributes.get("href", "") for one in element.walk())
    is_raised, text = element.find("sup") is not None, element.text()
    return bool(
        ((is_link or is_raised) and _NOTE_MARK.fullmatch(text))
        or (is_link and is_raised and _RAISED_MARK.fullmatch(text))
    )
