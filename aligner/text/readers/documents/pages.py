"""Find the paragraphs and the table of speakers among the rows of text on printed pages."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from aligner.text.readers.documents.script import Block, Table, could_be_name
from aligner.text.scripts import is_unspaced

_MARGIN = 0.12  # of a page's height, at the top and the bottom
_PAGE_NUMBER = re.compile(
    r"\W*(?:(?:page|seite|p[aá]g(?:ina)?|p)\.? ?)?(?:\d{1,4}|[ivx]{1,6})(?: ?(?:of|von|de|/) ?\d+)?\W*", re.I
)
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


def as_blocks(pages: list[list[Row]]) -> list[Block]:
    sizes = Counter[int]()
    for row in (row for rows in pages for row in rows):
        sizes[round(row.size)] += len(row.text)
    if not sizes:
        return []
    usual = sizes.most_common(1)[0][0]
    pages = [sorted(rows, key=lambda row: (row.top, row.left)) for rows in pages]
    pages = [[row for row in rows if row.size < 1.12 * usual] for rows in _without_furniture(pages, usual)]
    if (edge := _edge_of_names(pages)) is not None:
        return _with_table(pages, edge)
    columns = [_joined(column) for rows in pages for column in _columns(rows)]
    return [text for _, _, text in _paragraphs(_without_bold_headings(columns))]


def _without_furniture(pages: list[list[Row]], usual: float) -> list[list[Row]]:
    """A row in the margin that stands apart, and is a page number, recurs, or is in smaller type."""

    def key(row: Row) -> tuple[str, int]:
        return re.sub(r"\d+", "0", row.text), round(row.top / 6)

    def is_outside(row: Row, rows: list[Row]) -> bool:
        is_near = (0.5 * usual < abs(other.top - row.top) < 1.5 * usual for other in rows)
        return not _MARGIN < row.depth < 1 - _MARGIN and (row.size < 0.93 * usual or not any(is_near))

    def is_furniture(row: Row) -> bool:
        is_at_edge = not 0.06 < row.depth < 0.94
        return is_at_edge or counts[key(row)] > 1 or row.size < 0.93 * usual or bool(_PAGE_NUMBER.fullmatch(row.text))

    outside = [{row for row in rows if is_outside(row, rows)} for rows in pages]
    counts = Counter(key(row) for rows in outside for row in rows)
    # A running head may share its row with the page's number.
    tops = [[row.top for row in rows if is_furniture(row) and not _is_turn(row, rows)] for rows in outside]
    return [
        [row for row in rows if not any(abs(row.top - top) < 2 for top in own)]
        for rows, own in zip(pages, tops, strict=True)
    ]


def _is_turn(row: Row, rows: set[Row]) -> bool:
    """A speaker's name recurs at the top of pages too, but with a sentence beside it."""
    beside = (other for other in rows if abs(other.top - row.top) < 2 and other.left > row.right)
    return 0.06 < row.depth < 0.94 and any(_ENDS_SENTENCE.search(other.text) for other in beside)


def _edge_of_names(pages: list[list[Row]]) -> float | None:
    """Where a second column starts, if all that is wholly left of it could be names, and stands beside it."""
    starts = Counter(round(row.left) for rows in pages for row in rows if _beside(row, rows))
    if not starts:
        return None
    edge = starts.most_common(1)[0][0] - 1
    names = [row for rows in pages for row in rows if row.right < edge]
    return edge if len(names) > 1 and sum(could_be_name(row.text) for row in names) > 0.9 * len(names) else None


def _beside(row: Row, rows: list[Row]) -> bool:
    return any(other.right < row.left and abs(other.top - row.top) < 0.8 * row.size for other in rows)


def _with_table(pages: list[list[Row]], edge: float) -> list[Block]:
    """A name is level with the first row of its turn or, where cells are centred, with the middle of it."""
    blocks: list[Block] = []
    table: Table = []
    right = max(row.right for rows in pages for row in rows)
    for rows in pages:
        for is_across, group in groupby(rows, lambda row: row.left < edge < row.right):
            own = list(group)
            if is_across:
                blocks += [text for _, _, text in _paragraphs([_joined(own)], right)]
                continue
            if not blocks or blocks[-1] is not table:
                blocks.append(table := [])
            names, lines = (_joined([row for row in own if (row.left < edge) is side]) for side in (True, False))
            table += _turns(names, lines, right)
    return blocks


def _turns(names: list[Row], lines: list[Row], right: float) -> Iterator[list[str]]:
    done = 0
    for name in names:
        # The turn starts with the paragraph that holds the name's level, or at that level if a row is exactly there.
        rest = lines[done:]
        level = min(range(len(rest)), key=lambda k: abs(rest[k].top - name.top), default=None)
        if level is None:
            break
        first = next(start for start, stop, _ in _paragraphs([rest], right) if stop > level)
        if first < level and abs(rest[level].top - name.top) < 2 and _ENDS_SENTENCE.search(rest[level - 1].text):
            first = level
        yield from (["", text] for _, _, text in _paragraphs([rest[:first]], right))
        following = next((other.top for other in names if other.top > name.top), float("inf"))
        _, stop, text = next(
            _paragraphs([[row for row in rest[first:] if row.top < following - 2] or rest[level:]], right)
        )
        yield [name.text, text]
        done += first + stop
    yield from (["", text] for _, _, text in _paragraphs([lines[done:]], right))


def _columns(rows: list[Row]) -> list[list[Row]]:
    """Two, if hardly any row crosses the middle and both halves have their share."""
    middle = (min((row.left for row in rows), default=0) + max((row.right for row in rows), default=0)) / 2
    second = [row for row in rows if row.left > middle]
    n_across = sum(row.left <= middle < row.right for row in rows)
    is_split = 10 * n_across < len(rows) < 5 * len(second) and len(second) > 3
    return [[row for row in rows if row.left <= middle], second] if is_split else [rows]


def _joined(rows: list[Row]) -> list[Row]:
    """Pieces at one level are one row."""
    levels: list[list[Row]] = []
    for row in rows:
        if levels and abs(row.top - levels[-1][0].top) < 0.5 * row.size:
            levels[-1].append(row)
        else:
            levels.append([row])
    return [
        own[0]._replace(
            text=" ".join(row.text for row in own), right=own[-1].right, is_bold=all(row.is_bold for row in own)
        )
        for own in (sorted(level, key=lambda row: row.left) for level in levels)
    ]


def _without_bold_headings(columns: list[list[Row]]) -> list[list[Row]]:
    """A bold row that recurs, or ends in a mark, is a speaker's name or speech."""
    bold = Counter(row.text for rows in columns for row in rows if row.is_bold)
    if 3 * bold.total() > sum(map(len, columns)):
        return columns
    headings = {text for text, n in bold.items() if n == 1 and not _ENDS_SENTENCE.search(text)}
    return [[row for row in rows if row.text not in headings] for rows in columns]


def _paragraphs(columns: list[list[Row]], right: float = 0.0) -> Iterator[tuple[int, int, str]]:
    """Each one's span of rows, and its text. A row goes on in the next if that one's first word did not fit."""
    rows = [row for own in columns for row in own]
    steps = sorted(b.top - a.top for a, b in pairwise(rows) if b.top > a.top)
    step = steps[len(steps) // 4] if steps else 0.0
    first, text = 0, ""
    for at, (row, following) in enumerate(zip(rows, [*rows[1:], None], strict=False)):
        text += _BULLET.sub("", row.text)
        edge = right or max(
            other.right for other in rows[max(0, at - 60) : at + 60] if abs(other.left - row.left) < 100
        )
        if following is None or not _wraps(row, following, edge, step):
            yield first, at + 1, text
            first, text = at + 1, ""
        elif re.search(r"[^\W\d][-‐\xad]$", text):
            text = text[:-1] if following.text[0].islower() else text
        elif not is_unspaced(text[-1:] + following.text[0]):
            text += " "


def _wraps(row: Row, following: Row, edge: float, step: float) -> bool:
    if following.top - row.top > 1.15 * step or _BULLET.match(following.text):
        return False
    word = following.text[0] if is_unspaced(following.text) else following.text.split()[0]
    is_full = row.right + (len(word) + 2) * (following.right - following.left) / len(following.text) > edge
    # The longest row of a script always looks full, so a sentence's end there is taken for the line's.
    return is_full and not _ENDS_SENTENCE.search(row.text)
