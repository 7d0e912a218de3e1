"""Rows of text on printed pages: which are headings or page furniture, and which go on in the next."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from aligner.text.scripts import is_unspaced

_MARGIN, _EDGE = 0.12, 0.07  # of a page's height, at the top and the bottom
_NUMBER = r"(?:\d{1,4}|[ivx]{1,6})(?: ?(?:of|von|de|/) ?\d+)?"
_PAGE_NUMBER = re.compile(rf"\W*(?i:(?:page|seite|p[aá]g(?:ina)?|p)\.? ?)?{_NUMBER}\W*")
_BULLET = re.compile(r"^[•◦▪●\uf0b7]\s*")
_ENDS_SENTENCE = re.compile(r"[.!?:…。！？\])][\"'”’»]*$")


class Row(NamedTuple):
    """In points, from the page's upper left. `depth` is `top` as a share of the page's height."""

    text: str
    left: float
    right: float
    top: float
    size: float
    is_bold: bool
    depth: float


def levels_of(rows: Iterable[Row]) -> list[list[Row]]:
    """Group the rows that stand at one height: from the top down, and each group from left to right."""
    levels: list[list[Row]] = []
    for row in sorted(rows, key=lambda row: row.top):
        if levels and row.top - levels[-1][0].top < 0.4 * row.size:
            levels[-1].append(row)
        else:
            levels.append([row])
    return [sorted(level, key=lambda row: row.left) for level in levels]


def joined(rows: Iterable[Row]) -> list[Row]:
    """Join the pieces at each height into one row."""
    return [
        own[0]._replace(
            text=" ".join(row.text for row in own), right=own[-1].right, is_bold=all(r.is_bold for r in own)
        )
        for own in levels_of(rows)
    ]


def body_of(pages: list[list[Row]]) -> list[list[Row]]:
    """Return each page's rows without running heads, page numbers and headings."""
    sizes = Counter[int]()
    for row in (row for rows in pages for row in rows):
        sizes[round(row.size)] += len(row.text)
    usual = max(sizes, key=sizes.__getitem__, default=0)
    levels = [[level for level in levels_of(rows) if min(row.size for row in level) < 1.12 * usual] for rows in pages]
    kept = [level for own in _without_furniture(levels, usual) for level in [*own, []]]
    # A bold row that recurs, or ends in a mark, is a speaker's name or speech.
    bold = Counter(level[0].text for level in kept if level and all(row.is_bold for row in level))
    headings = {text for text, n in bold.items() if n == 1 and not _ENDS_SENTENCE.search(text)}
    body: list[list[Row]] = [[]]
    for level in kept:
        if not level:
            body.append([])
        elif not (len(level) == 1 and level[0].text in headings and 3 * bold.total() < len(kept)):
            body[-1] += level
    return [rows for rows in body if rows]


def _without_furniture(pages: list[list[list[Row]]], usual: float) -> list[list[list[Row]]]:
    """Drop the outermost levels in the margins, as far as they are in small type, page numbers, or on most pages."""

    def key(level: list[Row]) -> tuple[str, int]:
        return re.sub(r"\d+", "0", " ".join(row.text for row in level)), round(level[0].top / 6)

    counts = Counter(key(level) for levels in pages for level in levels)

    def n_outside(levels: list[list[Row]]) -> int:
        found = 0
        for n, (level, inner) in enumerate(zip(levels, [*levels[1:], None], strict=False), 1):
            margin = min(level[0].depth, 1 - level[0].depth)
            is_apart = inner is None or abs(inner[0].top - level[0].top) > 1.8 * usual
            is_numbered = any(_PAGE_NUMBER.fullmatch(row.text) for row in (level[0], level[-1]))
            is_speech = _ENDS_SENTENCE.search(level[-1].text) and not is_numbered
            is_small = max(row.size for row in level) < 0.93 * usual
            recurs = counts[key(level)] > max(1, len(pages) / 3)
            is_alone = is_apart and not is_speech and (is_numbered or (margin < _EDGE and len(pages) < 3))
            if margin > _MARGIN or not (is_small or is_alone or (recurs and (margin < _EDGE or not is_speech))):
                break
            found = n if is_apart or is_small else found
        return found

    return [levels[n_outside(levels) : len(levels) - n_outside(levels[::-1])] for levels in pages]


class Wrapping:
    """How a column of text goes on from row to row."""

    def __init__(self, rows: list[Row]) -> None:
        self._rights = {row.left // 100: row.right for row in sorted(rows, key=lambda row: row.right)}
        pairs = [(a, b) for a, b in pairwise(rows) if b.top - a.top > 0.9 * a.size]
        steps = sorted(b.top - a.top for a, b in pairs)
        self.step = 1.15 * steps[len(steps) // 20] if steps else 0.0
        ends = [b.top - a.top > self.step for a, b in pairs if not self._is_full(a, b)]
        self._is_spaced = 2 * sum(ends) > len(ends)  # whether paragraphs stand apart

    def goes_on(self, row: Row, following: Row) -> bool:
        if following.top - row.top > self.step or _BULLET.match(following.text):
            return False
        if _ENDS_SENTENCE.search(row.text):  # The longest line of a script looks full too.
            return self._is_spaced and following.top > row.top and self._is_full(row, following)
        return self._is_full(row, following, spare=10 * following.text[0].islower())

    def _is_full(self, row: Row, following: Row, spare: int = 0) -> bool:
        """Whether the next row's first word, and `spare` more letters, would not have fitted."""
        word = following.text[0] if is_unspaced(following.text) else following.text.split()[0]
        edge = max(self._rights.get(row.left // 100 + near, 0.0) for near in (-1, 0))
        return row.right + (len(word) + 2 + spare) * (following.right - following.left) / len(following.text) > edge


def paragraph_of(rows: list[Row]) -> str:
    text = ""
    for row in rows:
        if re.search(r"[^\W\d][-‐\xad]$", text):
            text = text[:-1] if row.text[0].islower() else text
        elif text and not is_unspaced(text[-1] + row.text[0]):
            text += " "
        text += _BULLET.sub("", row.text)
    return text
