"""Stream the rows of a JSON Lines file or a table. A damaged row costs only itself."""

import codecs
import csv
import io
import json
import os
import re
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TextIO

from aligner.base.encoding import decode
from aligner.corpus.suffixes import AUDIO_SUFFIXES
from aligner.errors import TranscriptError
from aligner.formats.results.native import syntax_fault

Lines = Iterator[tuple[int, str]]
_GUESSED_BYTES = 4 << 20  # a file up to this size is read whole, so that its encoding can be detected
_HEADER_LINES = 20  # a title may come before the header
_CELL_LINES = 100_000  # that a quoted cell may span
_UNDECODED = re.compile("[\udc80-\udcff]")
_ID_AND_TEXT = re.compile(r'"?(id|name)"?[|\t;,].*(text|transcript|sentence)', re.IGNORECASE)
_NAMES_AUDIO = re.compile(rf"\w({'|'.join(map(re.escape, sorted(AUDIO_SUFFIXES)))})\"?\s*([\t,;|]|$)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Row:
    """`cells` are by column, in lower case and with underscores for spaces. With no header, they are `bare`."""

    line: int
    cells: dict[str, Any]
    problem: str | None = None
    decimal_comma: bool = False
    bare: tuple[str, ...] = ()


def read_rows(
    path: str, encoding: str | None, is_header: Callable[[Collection[str]], bool], is_recording: Callable[[str], bool]
) -> Iterator[Row]:
    """Nothing, unless the file is JSON Lines, or a table with such a header or with recordings in its first column."""
    try:
        with _open(path, encoding) as file:
            lines = enumerate((line.rstrip("\n").lstrip("\ufeff") for line in file), 1)
            head = []
            for number, line in islice((pair for pair in lines if pair[1].strip()), _HEADER_LINES):
                head.append((number, line))
                if re.match(r"\s*\[\s*(\{|$)", line):
                    raise TranscriptError(f"{path}: this is one JSON array; a manifest has one JSON object a line")
                if line.lstrip().startswith("{"):
                    yield from _objects(chain(head, lines))
                    return
                for delimiter in "\t;,|":
                    header = [_column(cell) for cell in _quoted(line, delimiter) or line.split(delimiter)]
                    if is_header(header):
                        yield from _table(lines, header, delimiter)
                        return
            yield from _headless(head, lines, is_recording)
    except OSError as error:
        raise TranscriptError(f"{path}: {str(error.strerror).lower()}") from None
    except UnicodeError as error:
        raise TranscriptError(f"{path}: it cannot be decoded; save it again as UTF-8") from error


def _open(path: str, encoding: str | None) -> TextIO:
    with open(path, "rb") as file:
        head = file.read(_GUESSED_BYTES)
    if os.path.getsize(path) <= _GUESSED_BYTES:
        with suppress(TranscriptError):  # the rows that cannot be decoded will each say so
            return io.StringIO(decode(head, path, encoding), newline=None)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif head.startswith(codecs.BOM_UTF8):
        encoding = "utf-8"
    try:
        return open(path, encoding=encoding or "utf-8", errors="surrogateescape")
    except LookupError:
        raise TranscriptError(f"{path}: {encoding!r} is no known encoding; give a name like cp1252") from None


def _objects(lines: Lines) -> Iterator[Row]:
    for number, line in lines:
        if not line.strip() or line.lstrip().startswith(("#", "//", "```")):
            continue
        try:
            cells = json.loads(line.rstrip().removesuffix(","), strict=False)
        except RecursionError:
            yield Row(number, {}, "it is nested too deeply")
            continue
        except ValueError as error:
            yield Row(number, {}, f"it is not a whole JSON object: {syntax_fault(error)}")
            continue
        if isinstance(cells, dict):
            yield Row(number, {_column(key): value for key, value in cells.items()}, _undecoded(line))
        else:
            yield Row(number, {}, "it is not a whole JSON object")


def _table(lines: Lines, header: list[str], delimiter: str) -> Iterator[Row]:
    # Common Voice never quotes a cell, so there a quotation mark is always part of the sentence.
    quoting = not (delimiter == "\t" and {"client_id", "path", "sentence"} <= set(header))
    width = max(i for i, column in enumerate(header, 1) if column)
    ahead: deque[tuple[int, str]] = deque()
    while pair := (ahead.popleft() if ahead else next(lines, None)):
        number, line = pair
        cells = None
        if quoting and '"' in line:
            cells = _quoted(line, delimiter) or _spanning(line, delimiter, ahead, lines)
        cells = cells or line.split(delimiter)
        if not any(cell.strip() for cell in cells) or (line.startswith(("#", "```")) and not _NAMES_AUDIO.search(line)):
            continue
        if _column(cells[0]) == header[0] and list(map(_column, cells)) == header:  # as after joining two files
            continue
        problem = _undecoded("".join(cells))
        if any(cell.strip() for cell in cells[width:]):
            problem = f"it has {len(cells)} cells and the header {width}; put quotes round a cell with {delimiter!r}"
        yield Row(number, dict(zip(header, cells, strict=False)), problem, decimal_comma=delimiter == ";")


def _headless(head: list[tuple[int, str]], lines: Lines, is_recording: Callable[[str], bool]) -> Iterator[Row]:
    starts = ((each, i) for each in "|\t;," for i, (_, line) in enumerate(head) if each in line)
    found = (start for start in starts if is_recording(head[start[1]][1].partition(start[0])[0].strip(' "')))
    if start := next(found, None):
        delimiter, first = start
    elif head and all(re.match(r"\S+\|", line) for _, line in head):
        delimiter, first = "|", 0
    else:
        return
    # Above the first recording that is there may be a title, a header, and rows whose recordings are missing.
    above = [pair for pair in head[:first] if delimiter in pair[1].strip(f"{delimiter} ") and pair[1][0] != "#"]
    above = [pair for pair in above if not _ID_AND_TEXT.match(pair[1])]
    if above and delimiter != "|":  # a header of unknown columns
        return
    for number, line in chain(above, head[first:], lines):
        cells, problem = line.split(delimiter), _undecoded(line)
        # LJ Speech's quotation marks are part of its sentences. A spreadsheet doubles those, or quotes every cell.
        if delimiter in ";," or '""' in line or line.startswith('"'):
            cells = _quoted(line, delimiter) or cells
        if not any(cell.strip() for cell in cells) or line.startswith(("#", "```")):
            continue
        if delimiter in ";," and len(cells) > 2 and f"{delimiter} " in line and '"' not in line:
            problem = f"it is unclear which {delimiter!r} ends a cell; put quotes round the text, or | between cells"
        yield Row(number, {}, problem, bare=tuple(cells))


def _quoted(text: str, delimiter: str) -> list[str] | None:
    """None unless the quotes are those of a well-formed row."""
    with suppress(csv.Error):
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=True))
    if len(text) > csv.field_size_limit():  # the limit is the whole process's, so it is raised only for a book
        csv.field_size_limit(len(text))
        return _quoted(text, delimiter)
    return None


def _spanning(line: str, delimiter: str, ahead: deque[tuple[int, str]], lines: Lines) -> list[str] | None:
    """A row with line ends in a quoted cell. A quote that is never closed must not swallow the rows after it."""
    if line.count('"') % 2 == 0:
        return None
    taken: list[tuple[int, str]] = []
    is_open, n_recordings = True, int(bool(_NAMES_AUDIO.search(line)))
    while is_open and n_recordings < 2 and len(taken) < _CELL_LINES:
        if not (pair := ahead.popleft() if ahead else next(lines, None)):
            break
        taken.append(pair)
        is_open ^= pair[1].count('"') % 2 == 1
        n_recordings += bool(_NAMES_AUDIO.search(pair[1]))
    whole = "\n".join([line, *(text for _, text in taken)])
    if not is_open and n_recordings < 2 and (cells := _quoted(whole, delimiter)):
        return cells
    ahead.extendleft(reversed(taken))
    return None


def _column(name: str) -> str:
    return "_".join(name.lower().replace("-", " ").split())


def _undecoded(text: str) -> str | None:
    return "its encoding is unclear; name it with --encoding" if _UNDECODED.search(text) else None
