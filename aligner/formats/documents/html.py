"""HTML, which Markdown, Word and OpenDocument are turned into as well."""

import re
from html.parser import HTMLParser

from aligner.formats.documents.script import Block, Table, as_heading
from aligner.formats.drop_caps import DropCaps

_NO_SPEECH = "title header footer nav aside caption figcaption script style template noscript svg"
_NO_SPEECH += " button select textarea del s strike rt rp"
_BLOCKS = "p div li dt dd ul ol dl pre blockquote section article main figure address hr form body center details"
_EMPTY = "area base br col embed hr img input link meta source track wbr"
_FURNITURE = re.compile(r"navigation|banner|contentinfo|doc-(?:noteref|footnote|endnotes?|pagebreak|toc)")
# Word and LibreOffice mark titles, notes and running heads like this when they save a web page.
_CLASSES = re.compile(r"(?i)(?:mso)?(?:header|footer|footnotes?|toc\d?)|sd(?:foot|end)note(?:anc)?\d*")
_TITLE_CLASSES = re.compile(r"(?i)(?:mso)?(?:sub)?title")
_HIDDEN = re.compile(r"display\s*:\s*none|mso-list\s*:\s*ignore", re.IGNORECASE)
NO_SPEECH, BLOCKS, EMPTY = (frozenset(names.split()) for names in (_NO_SPEECH, _BLOCKS, _EMPTY))
HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6"))


def read_html(text: str, headings: bool = False) -> list[Block]:
    parser = _Blocks(headings)
    parser.feed(text)
    parser.close()
    parser.end_paragraph()
    return parser.blocks


class _Blocks(HTMLParser):
    """End tags may be missing, as HTML allows."""

    def __init__(self, headings: bool) -> None:
        super().__init__()
        self._wants_headings = headings
        self._heading: str | None = None  # the tag of the one that is open
        self.blocks: list[Block] = []
        self._text: list[str] = []
        self._tables: list[Table] = []  # that are open
        self._skipped: list[str] = []  # the element that is no speech, and those that are open inside it
        self._in_pre = False
        self._drop_caps = DropCaps()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._skipped == [tag] and tag in ("p", "li", "tr", "td"):
            self._skipped.clear()
        is_heading = _is_heading(tag, dict(attrs))
        if self._skipped or _is_furniture(tag, dict(attrs)) or (is_heading and not self._wants_headings):
            if not self._skipped and (tag in BLOCKS or tag[0] == "h"):
                self.end_paragraph()
            if tag not in EMPTY:
                self._skipped.append(tag)
        elif is_heading and (tag in BLOCKS or tag in HEADINGS):
            self.end_paragraph()
            self._heading = tag
        elif tag == "br":
            self._text.append("\n")
            self._drop_caps.see_gap("\n")
        elif tag == "img":
            line = "".join(self._text).rpartition("\n")[2]
            self._drop_caps.see_picture(dict(attrs).get("alt") or "", opens_line=not line.strip())
        elif tag in BLOCKS or tag in ("table", "tr", "td", "th"):
            self.end_paragraph()
            self._heading = None if tag == self._heading else self._heading
            self._in_pre |= tag == "pre"
            self._open_table_part(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag in self._skipped:
            while self._skipped.pop() != tag:
                pass
            return
        if self._skipped and tag not in ("div", "section", "td", "tr", "table", "ul", "ol", "body"):
            return
        self._skipped.clear()
        if tag in BLOCKS or tag in ("table", "td", "th", self._heading):
            self.end_paragraph()
            self._heading = None
            self._in_pre &= tag != "pre"
        if tag == "table" and self._tables:
            self._tables.pop()

    def handle_data(self, data: str) -> None:
        if self._skipped:
            return
        data = data if self._in_pre else re.sub(r"[ \t\r\n\f]+", " ", data)
        text = data.lstrip()
        if space := data.removesuffix(text):
            self._drop_caps.see_gap(" ")
        self._text += [space, self._drop_caps.before(text), text] if text else [space]

    def end_paragraph(self) -> None:
        self._drop_caps.see_gap("\n\n")
        text, self._text = "".join(self._text), []
        if not text.strip():
            return
        if self._heading:
            text = as_heading(text)
        if self._tables and self.blocks[-1] is self._tables[-1] and self._tables[-1] and self._tables[-1][-1]:
            self._tables[-1][-1][-1] += f"\n{text}"
        else:  # What follows a table inside another is in reading order only as a paragraph.
            self.blocks.append(text)

    def _open_table_part(self, tag: str) -> None:
        if tag == "table":
            self._tables.append([])
            self.blocks.append(self._tables[-1])
        elif self._tables and tag in ("tr", "td", "th"):
            if tag == "tr" or not self._tables[-1]:
                self._tables[-1].append([])
            if tag != "tr":
                self._tables[-1][-1].append("")


def _is_heading(tag: str, attributes: dict[str, str | None]) -> bool:
    return tag in HEADINGS or attributes.get("role") == "heading" or _is_named(_TITLE_CLASSES, tag, attributes)


def _is_named(pattern: re.Pattern[str], tag: str, attributes: dict[str, str | None]) -> bool:
    names = " ".join(attributes.get(name) or "" for name in ("class", "id", "title" if tag == "div" else "")).split()
    return tag not in ("html", "body") and any(map(pattern.fullmatch, names))


def _is_furniture(tag: str, attributes: dict[str, str | None]) -> bool:
    role, style, href = (attributes.get(name) or "" for name in ("role", "style", "href"))
    return bool(
        tag in NO_SPEECH
        or "hidden" in attributes
        or _FURNITURE.fullmatch(role)
        or _HIDDEN.search(style)
        or _is_named(_CLASSES, tag, attributes)
        or re.match(r"#(?:_?(?:foot|end)note|_ftn|_edn|fn:?\d|cite_note|_Toc)", href)
    )
