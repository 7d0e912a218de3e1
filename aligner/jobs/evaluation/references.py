"""Words with known times, to calibrate on or to score against."""

import csv
import os
import re

from aligner.base.timestamps import parse_time
from aligner.errors import TranscriptError
from aligner.formats.read import read_text
from aligner.formats.tiers.intervals import is_silence
from aligner.formats.tiers.textgrid_reader import choose_tier, is_textgrid, parse_textgrid

TimedWord = tuple[float | None, float | None, str]
_HEADER_LINES = 20
# The first two cells of a row that a spreadsheet saved with semicolons or commas.
_DELIMITED = {";": re.compile(r"[^;\s]*;[^;]*;"), ",": re.compile(r'("[^"]*"|[^,\s]*),("[^"]*"|[^,\s]*),')}


def read_timed_words(
    path: str | os.PathLike[str], *, tier: str | int | None = None, encoding: str | None = None
) -> list[TimedWord]:
    """Start and end in seconds, and the word, from a TextGrid's word tier or from rows of those three.

    Silence marks are left out. A word that is never spoken has "-" or nothing for its times, and gets None.
    """
    name = os.fsdecode(path)
    text = read_text(name, encoding)
    words: list[TimedWord]
    if is_textgrid(text) or name.lower().endswith(".textgrid"):
        words = list(choose_tier(parse_textgrid(text, name), name, tier, words=True).spoken)
    else:
        words = _read_rows(text, name)
    if not words:
        raise TranscriptError(f"{name}: it has no words")
    return words


def _read_rows(text: str, name: str) -> list[TimedWord]:
    words: list[TimedWord] = []
    lines = text.split("\n")
    # Whatever stands above a header is a title.
    n_skipped = next((n for n, line in enumerate(lines[:_HEADER_LINES], 1) if _columns(_cells(line))), 0)
    columns = (n_skipped and _columns(_cells(lines[n_skipped - 1]))) or [0, 1, 2]
    has_phones = bool(n_skipped) and _cells(lines[n_skipped - 1])[4::3] == ["status", "phone"]  # as our tables may
    for number, line in enumerate(lines[n_skipped:], n_skipped + 1):
        cells = _cells(line)
        if not any(cells) or line.startswith("# ") or (has_phones and cells[4:5] == ["phone"]):
            continue
        try:
            start, end = (_seconds(cells[column]) for column in columns[:2])
        except (ValueError, IndexError):
            raise TranscriptError(f"{name}: line {number} is not a start, an end and a word: {line[:60]!r}") from None
        if (start is None) != (end is None) or (end or 0) < (start or 0):
            raise TranscriptError(f"{name}: line {number} does not end after it starts: {line[:60]!r}")
        word = cells[columns[2]] if columns[2] < len(cells) else ""
        if not is_silence(word):
            words.append((start, end, word))
    return words


def _cells(line: str) -> list[str]:
    if "\t" not in line:
        delimiter = next((mark for mark, start in _DELIMITED.items() if start.match(line)), None)
        cells = next(csv.reader([line[:100_000]], delimiter=delimiter)) if delimiter else line.split(None, 2)
        return [cell.strip() for cell in cells]
    # A word may be typed in quotes, so they are a spreadsheet's only if doubled or put around a time too.
    quoted = line.startswith('"') or '""' in line
    return [cell.strip() for cell in (next(csv.reader([line[:100_000]], "excel-tab")) if quoted else line.split("\t"))]


def _columns(cells: list[str]) -> list[int] | None:
    """Where a header row puts the start, the end and the word."""
    names = ["word" if cell.lower() in ("text", "label") else cell.lower() for cell in cells]
    wanted = ("start", "end", "word")
    return [names.index(column) for column in wanted] if all(column in names for column in wanted) else None


def _seconds(cell: str) -> float | None:
    if cell in ("-", ""):
        return None
    if (value := parse_time(cell)) is None:
        raise ValueError(cell)
    return value
