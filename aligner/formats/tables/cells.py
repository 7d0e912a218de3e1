"""Divide the lines of a table into cells, and read the times in them."""

import csv
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

from aligner.base.timestamps import parse_time
from aligner.errors import TranscriptError

Row = tuple[int, list[str]]
"""The number of a line, and its cells."""

_THOUSANDS = re.compile(r"[\xa0\u202f']|(?<=\d)([.,])(?=\d{3}[.,])")


def split_line(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))]


def split_rows(lines: Sequence[str], first: int, separator: str, name: str) -> list[Row]:
    """The rows from `lines[first]` on, but for empty ones."""
    rest = [line.rstrip(" ") for line in lines[first:]]
    rows = [(number, line.split(separator)) for number, line in enumerate(rest, first + 1)]
    # Whisper and Audacity put tabs between cells and quote nothing, so there a quotation mark may be the text's own.
    if separator != "\t":
        rows = _unquoted(rest, first, separator, name)
    elif any('""' in line or line.startswith('"') for line in rest) or len({len(c) for _, c in rows if any(c)}) > 1:
        with suppress(TranscriptError):
            quoted = _unquoted(rest, first, separator, name)
            rows = rows if any("\n" in cell and "\t" in cell for _, cells in quoted for cell in cells) else quoted
    stripped = ((number, [cell.strip() for cell in cells]) for number, cells in rows)
    return [(number, cells) for number, cells in stripped if any(cells)]


def time_in(cell: str) -> float | None:
    """Read a cell as a spreadsheet may have saved it. A number with no unit is returned as it is."""
    return parse_time(unicodedata.normalize("NFKC", _THOUSANDS.sub("", cell)).replace(" ", "").replace("−", "-"))


def _unquoted(lines: Sequence[str], first: int, separator: str, name: str) -> list[Row]:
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
