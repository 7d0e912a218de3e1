"""Read tables as people and spreadsheets save them: find the separator and the header, and split rows into cells.

`split_rows` reads a whole table and refuses a stray quotation mark. `stream_rows` reads on, so that a damaged row costs
only itself. What the columns are called, and what a row means, is for the caller to say.
"""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from aligner.errors import TranscriptError

Line = tuple[int, str]
"""The number of a line, and its text."""
Row = tuple[int, list[str]]
"""The number of a row's first line, and its cells."""

HEADER_LINES = 20  # in which a header is sought, since a title may come before it
ANY = ""
"""In place of a separator: whichever each line has."""

_LINE_CHARACTERS = 100_000  # that `split_line` looks at
_CELL_LINES = 100_000  # that a quoted cell may span
# The first two cells of a row that a spreadsheet saved with semicolons or commas.
_ROW_STARTS = {";": re.compile(r"[^;\s]*;[^;]*;"), ",": re.compile(r'("[^"]*"|[^,\s]*),("[^"]*"|[^,\s]*),')}


class Header(NamedTuple):
    at: int  # the index of its line
    separator: str
    cells: list[str]


def split_line(line: str, separator: str, *, strip: bool = True) -> list[str]:
    """Split a line into cells, making the best of bad quoting. With `strip`, the spaces around a cell are dropped."""
    if separator == " ":
        return line.split()
    if separator == ANY:
        return [cell.strip() for cell in _split_at_any(line)]
    cells = next(csv.reader([line[:_LINE_CHARACTERS]], delimiter=separator, skipinitialspace=strip))
    return [cell.strip() for cell in cells] if strip else cells


def split_exactly(line: str, separator: str) -> list[str]:
    """Split a line into cells. Unless its quotation marks are those of a well-formed row, they stay in the text."""
    return _unquote(line, separator) or line.split(separator)


def looks_quoted(line: str) -> bool:
    """Tell whether a line's quotation marks are a spreadsheet's, which doubles the text's own or quotes every cell."""
    return line.startswith('"') or '""' in line


def commonest_separator(line: str) -> str:
    return max("\t,;", key=line.count)


def separator_after_word(lines: Sequence[str]) -> str:
    """Return the comma or semicolon that most lines have before their first space, or else a tab."""
    starts = [line.partition(" ")[0] for line in lines[:100]]
    return next((mark for mark in ",;" if 2 * sum(mark in start for start in starts) > len(starts)), "\t")


def possible_headers(
    lines: Iterable[str], separators: Sequence[str], split: Callable[[str, str], list[str]] = split_line
) -> Iterator[Header]:
    """Yield each line near the top, split at each of the separators in turn. The caller knows a header by its names."""
    for at, line in enumerate(islice(lines, HEADER_LINES)):
        if line.strip():
            yield from (Header(at, separator, split(line, separator)) for separator in separators)


def find_columns(names: Sequence[str], known: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """Return, for each role that the header has, the index of the first column with one of its `known` names."""
    found = {role: [at for at, name in enumerate(names) if name in own] for role, own in known.items()}
    return {role: places[0] for role, places in found.items() if places}


def read_records(lines: Iterable[str], separator: str) -> Iterator[dict[str, str]]:
    """Yield the rows by column, of a table that a program wrote with its header first. Raises ValueError."""
    try:
        yield from csv.DictReader(lines, delimiter=separator)
    except csv.Error as error:
        raise ValueError(error) from None


def split_rows(lines: Sequence[str], first: int, separator: str, name: str) -> list[Row]:
    """Split the rows from `lines[first]` on into stripped cells, and leave out the empty rows."""
    rest = [line.rstrip(" ") for line in lines[first:]]
    rows = [(number, line.split(separator)) for number, line in enumerate(rest, first + 1)]
    # Whisper and Audacity put tabs between cells and quote nothing, so there a quotation mark may be the text's own.
    if separator != "\t":
        rows = _unquote_rows(rest, first, separator, name)
    elif any(map(looks_quoted, rest)) or len({len(cells) for _, cells in rows if any(cells)}) > 1:
        with suppress(TranscriptError):
            quoted = _unquote_rows(rest, first, separator, name)
            if not any("\n" in cell and "\t" in cell for _, cells in quoted for cell in cells):
                rows = quoted
    stripped = ((number, [cell.strip() for cell in cells]) for number, cells in rows)
    return [(number, cells) for number, cells in stripped if any(cells)]


def stream_rows(
    lines: Iterator[Line], separator: str, has_key: Callable[[str], object], *, quoting: bool = True
) -> Iterator[tuple[int, str, list[str]]]:
    """Yield each row's number, first line and cells.

    A quoted cell may span lines. So that a quote which is never closed does not swallow the rows after it, only one
    of a row's lines may be one that `has_key`.
    """
    ahead: deque[Line] = deque()
    while numbered := (ahead.popleft() if ahead else next(lines, None)):
        number, line = numbered
        cells = None
        if quoting and '"' in line:
            cells = _unquote(line, separator) or _unquote_spanning(line, separator, ahead, lines, has_key)
        yield number, line, cells or line.split(separator)


def _split_at_any(line: str) -> list[str]:
    """Split at tabs, at the semicolons or commas of a spreadsheet, or else at the first two runs of spaces."""
    if "\t" in line:
        return split_line(line, "\t", strip=False) if looks_quoted(line) else line.split("\t")
    for separator, start in _ROW_STARTS.items():
        if start.match(line):
            return split_line(line, separator, strip=False)
    return line.split(None, 2)


def _unquote(text: str, separator: str) -> list[str] | None:
    """Split a well-formed row into cells, or return None."""
    with suppress(csv.Error):
        return next(csv.reader([text], delimiter=separator, skipinitialspace=separator != "\t", strict=True))
    if len(text) > csv.field_size_limit():  # the limit is the whole process's, so it is raised only for a book
        csv.field_size_limit(len(text))
        return _unquote(text, separator)
    return None


def _unquote_rows(lines: Sequence[str], first: int, separator: str, name: str) -> list[Row]:
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[Row] = []
    number = first + 1
    try:
        for cells in reader:
            rows.append((number, cells))
            number = first + reader.line_num + 1
    except csv.Error:
        raise TranscriptError(f"{name}: line {number} has a quotation mark that does not enclose a cell") from None
    return rows


def _unquote_spanning(
    line: str, separator: str, ahead: deque[Line], lines: Iterator[Line], has_key: Callable[[str], object]
) -> list[str] | None:
    """Split a row that has line ends in a quoted cell. If it is none, put the lines that were taken back `ahead`."""
    if line.count('"') % 2 == 0:
        return None
    taken: list[Line] = []
    is_open = True
    n_keys = 1 if has_key(line) else 0
    while is_open and n_keys < 2 and len(taken) < _CELL_LINES:
        if not (numbered := ahead.popleft() if ahead else next(lines, None)):
            break
        taken.append(numbered)
        is_open = numbered[1].count('"') % 2 == 0
        if has_key(numbered[1]):
            n_keys += 1
    whole = "\n".join([line, *(text for _, text in taken)])
    if not is_open and n_keys < 2 and (cells := _unquote(whole, separator)):
        return cells
    ahead.extendleft(reversed(taken))
    return None
