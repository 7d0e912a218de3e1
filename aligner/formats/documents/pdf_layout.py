"""Find the paragraphs, or the table of speakers and lines, among the rows of printed pages."""

from bisect import bisect_right
from collections import Counter
from itertools import groupby, pairwise

from aligner.formats.documents.pdf_rows import Row, Wrapping, body_of, joined, levels_of, paragraph_of
from aligner.formats.documents.script import Block, Table, could_be_name


def as_blocks(pages: list[list[Row]]) -> list[Block]:
    pages = body_of(pages)
    if (edge := _edge_of_names(pages)) is None:
        return _paragraphs([row for rows in pages for column in _columns(rows) for row in joined(column)])
    wrapping = Wrapping([row for rows in pages for row in joined(row for row in rows if row.left > edge)])
    blocks: list[Block] = []
    table: Table = []
    for rows in pages:
        for is_prose, levels in groupby(levels_of(rows), lambda level: any(r.left < edge < r.right for r in level)):
            own = [row for level in levels for row in level]
            if is_prose:
                blocks += _paragraphs(joined(own))
                continue
            if not blocks or blocks[-1] is not table:
                blocks.append(table := [])
            names, lines = (joined(row for row in own if (row.left < edge) is side) for side in (True, False))
            table += _turns(names, lines, wrapping)
    return blocks


def _starts(rows: list[Row], wrapping: Wrapping) -> list[int]:
    """Return the indices of the rows that start a paragraph."""
    return [k for k, row in enumerate(rows) if not (k and wrapping.goes_on(rows[k - 1], row))]


def _paragraphs(rows: list[Row]) -> list[Block]:
    return [paragraph_of(rows[first:stop]) for first, stop in pairwise([*_starts(rows, Wrapping(rows)), len(rows)])]


def _columns(rows: list[Row]) -> list[list[Row]]:
    """Split the rows into two columns, if hardly any crosses the middle and both halves have their share."""
    middle = (min(row.left for row in rows) + max(row.right for row in rows)) / 2
    second = [row for row in rows if row.left > middle]
    n_across = sum(row.left <= middle < row.right for row in rows)
    is_split = 10 * n_across < len(rows) < 5 * len(second) and len(second) > 3
    return [[row for row in rows if row.left <= middle], second] if is_split else [rows]


def _edge_of_names(pages: list[list[Row]]) -> float | None:
    """Where the last column starts, if what is wholly left of it could be names."""

    def has_left_neighbour(row: Row, rows: list[Row]) -> bool:
        return any(other.right < row.left and abs(other.top - row.top) < 0.8 * row.size for other in rows)

    starts = Counter[int]()
    for rows in pages:
        for row in rows:
            starts[round(row.left)] += len(row.text) * has_left_neighbour(row, rows)
    if not starts.total():
        return None
    edge = starts.most_common(1)[0][0] - 1
    names = [row for rows in pages for row in rows if row.right < edge]
    n_lines = sum(abs(row.left - edge) < 3 for rows in pages for row in rows)
    is_table = min(len(names), n_lines) > 1 and sum(could_be_name(row.text) for row in names) > 0.9 * len(names)
    return edge if is_table else None


def _turns(names: list[Row], lines: list[Row], wrapping: Wrapping) -> Table:
    """Pair each name with its turn. It is level with the first row or, where cells are centred, with the middle."""
    starts, speakers = _starts(lines, wrapping), dict[int, str]()
    start = 0
    for above, name in zip([None, *names], names if lines else [], strict=False):
        level = min(range(len(lines)), key=lambda k: abs(lines[k].top - name.top))
        opens = level in starts and abs(lines[level].top - name.top) < 2 and level not in speakers
        if above and name.top - above.top < 1.4 * name.size and not opens:  # a name that wraps
            speakers[start] += f" {name.text}"
            continue
        start = starts[bisect_right(starts, level) - 1]
        if start in speakers:
            start, starts = level, sorted({*starts, level})
        speakers[start] = name.text
    return [
        [speakers.get(first, ""), paragraph_of(lines[first:stop])] for first, stop in pairwise([*starts, len(lines)])
    ]
