"""One XHTML document of a book: the text that could be read aloud, and where any stretch of it lies in the markup."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from aligner.base.xml import Element, Text, parse
from aligner.formats.drop_caps import DropCaps
from aligner.formats.epub import verse
from aligner.formats.epub.furniture import furniture_kind

# What a <span> may hold. Any other element ends a paragraph, but for the parts of a ruby.
_INLINE = frozenset(
    """a abbr acronym audio b bdi bdo big br button cite code data del dfn em font i img ins kbd label mark math object
    picture q ruby s samp script small span strike strong sub sup svg time tt u var video wbr""".split()  # noqa: SIM905
)
_IN_RUBY = ("rb", "rt", "rp", "rtc")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_LINE = re.compile(r"\S(?:.*\S)?")
_RUN = re.compile(r"[^ \t\r\n]+(?: [^ \t\r\n]+)*")
_SPACE, _LINE_END, _PARAGRAPH_END = " ", "\n", "\n\n"


class Fragment(NamedTuple):
    """Siblings that one <span> can hold: `text[first:after]`, at `data[start:end]`."""

    first: int
    after: int
    start: int
    end: int
    prefix: str  # of XHTML's namespace there


@dataclass(slots=True)
class _Node:
    """An element or a run of text that holds `text[first:after]`."""

    source: Element | Text
    first: int
    after: int
    fits_span: bool = True
    children: list["_Node"] = field(default_factory=list)


class _Within(NamedTuple):
    """What an element, or one around it, says of its text."""

    verse: bool = False
    heading: bool = False
    line_ends: bool = False  # those that are typed show

    def inside(self, element: Element) -> "_Within":
        return _Within(
            self.verse or verse.is_marked_as_verse(element),
            self.heading or element.tag in _HEADINGS,
            self.line_ends or verse.keeps_line_ends(element),
        )


class Page:
    """`text` has single spaces, a line end for each <br> or line of verse, and a blank line between paragraphs.

    A drop cap that is a picture is in `text`, and in no fragment.
    """

    def __init__(self, data: bytes, name: str) -> None:
        self.data, self.root = data, parse(data, name)
        self.passed_over = defaultdict[str, list[str]](list)  # the text of each piece of furniture, by kind
        self._parts, self._size, self._pending = list[str](), 0, ""
        self._drop_caps = DropCaps()
        self._openings: list[tuple[int, _Within]] = []  # of the paragraphs
        self._body = self._read(self.root.find("body") or Element("body", {}, 0, 0), _Within())
        self.text = "".join(self._parts)

    def paragraphs(self) -> list[tuple[int, int]]:
        return [found.span() for found in re.finditer(r"\S(?:(?:.|\n(?!\n))*\S)?", self.text)]

    def lines_of_verse(self, first: int, after: int) -> list[tuple[int, int]]:
        """Return the lines of the paragraph `text[first:after]`, or none if it is prose or a heading."""
        lines = list(_LINE.finditer(self.text, first, after))
        _, within = self._openings[bisect_right(self._openings, first, key=lambda opening: opening[0]) - 1]
        is_verse = not within.heading and (within.verse or verse.looks_like_verse([line[0] for line in lines]))
        return [line.span() for line in lines] if is_verse else []

    def fragments(self, first: int, after: int) -> list[Fragment]:
        """Return the fewest fragments that hold `text[first:after]` without cutting through an element."""
        return list(self._fragments(self._body, first, after))

    def _read(self, element: Element, within: _Within) -> _Node:
        node = _Node(element, self._size, self._size, element.tag in _INLINE)
        is_block = not node.fits_span and element.tag not in _IN_RUBY
        is_line = element.tag == "br" or (within.verse and verse.is_line_of_verse(element))
        gap = _PARAGRAPH_END if is_block else _LINE_END if is_line else ""
        within = within.inside(element)
        self._divide(gap)
        if kind := furniture_kind(element):
            self.passed_over[kind].append(element.text())
        elif element.tag == "img":
            self._drop_caps.see_picture(element.attributes.get("alt", ""), not self._size or "\n" in self._pending)
        for child in () if kind else element.children:
            node.children += self._runs(child, within) if isinstance(child, Text) else [self._read(child, within)]
        self._divide(gap)
        node.first = next((child.first for child in node.children if child.first < child.after), node.first)
        node.after = self._size
        node.fits_span &= element.tag == "ruby" or all(child.fits_span for child in node.children)
        return node

    def _runs(self, source: Text, within: _Within) -> Iterator[_Node]:
        done, at, is_literal = 0, source.start, self._is_literal(source)
        for found in _RUN.finditer(source.text):
            self._divide(self._gap(source.text[done : found.start()], within))
            at += found.start() - done
            run = Text(found[0], at, at + len(found[0].encode())) if is_literal else source._replace(text=found[0])
            if not self._size or self._pending == _PARAGRAPH_END:
                self._openings.append((self._size, within))
            self._pending += self._drop_caps.before(run.text)
            self._parts += [self._pending, run.text]
            first = self._size + len(self._pending)
            self._size, self._pending, done, at = first + len(run.text), "", found.end(), run.end
            yield _Node(run, first, self._size)
        self._divide(self._gap(source.text[done:], within))

    def _gap(self, space: str, within: _Within) -> str:
        """Say what typed white space stands for. The parser may hand over each line end on its own."""
        if not (within.line_ends and "\n" in space):
            return _SPACE if space else ""
        return _PARAGRAPH_END if space.count("\n") > 1 or self._pending == _LINE_END else _LINE_END

    def _is_literal(self, source: Text) -> bool:
        return self.data[source.start] != ord("&")

    def _divide(self, gap: str) -> None:
        self._drop_caps.see_gap(gap)
        if self._size:
            self._pending = max(self._pending, gap, key=("", _SPACE, _LINE_END, _PARAGRAPH_END).index)

    def _fragments(self, node: _Node, first: int, after: int) -> Iterator[Fragment]:
        run: list[_Node] = []
        for place in range(bisect_right(node.children, first, key=lambda child: child.after), len(node.children)):
            if (child := node.children[place]).first >= after:
                break
            is_inside = child.fits_span and first <= child.first and child.after <= after
            if isinstance(child.source, Text) or is_inside:
                if child.first < child.after:
                    run.append(child)
            else:
                yield from self._around(run, node, first, after)
                yield from self._fragments(child, first, after)
                run = []
        yield from self._around(run, node, first, after)

    def _around(self, run: list[_Node], parent: _Node, first: int, after: int) -> Iterator[Fragment]:
        """Make a fragment of sibling nodes. It goes inside a lone element, so that CSS's `p > em` still matches."""
        assert isinstance(parent.source, Element)
        if len(run) == 1 and run[0].children and all(child.fits_span for child in run[0].children):
            yield from self._fragments(run[0], first, after)
        elif run:
            first, after = max(first, run[0].first), min(after, run[-1].after)
            start, end = self._byte(run[0], first, run[0].source.start), self._byte(run[-1], after, run[-1].source.end)
            yield Fragment(first, after, start, end, parent.source.prefix)

    def _byte(self, node: _Node, at: int, otherwise: int) -> int:
        if isinstance(node.source, Text) and self._is_literal(node.source):
            return node.source.start + len(node.source.text[: at - node.first].encode())
        return otherwise
