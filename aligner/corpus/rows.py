"""Stream the rows of a JSON Lines file or a table. A damaged row costs only itself."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice, takewhile, tee
from typing import Any

from aligner.base.encoding import open_text
from aligner.base.tables import HEADER_LINES, Line, looks_quoted, possible_headers, split_exactly, stream_rows
from aligner.corpus.columns import plain
from aligner.corpus.suffixes import AUDIO_SUFFIXES
from aligner.errors import TranscriptError
from aligner.formats.results.native import syntax_fault

_OPENS_JSON = re.compile(r"\s*(\{|\[\s*(\{|$))")
_UNDECODED = re.compile("[\udc80-\udcff]")
_ID_AND_TEXT = re.compile(r'"?(id|name)"?[|\t;,].*(text|transcript|sentence)', re.IGNORECASE)
_NAMES_AUDIO = re.compile(rf"\w({'|'.join(map(re.escape, sorted(AUDIO_SUFFIXES)))})\"?\s*([\t,;|]|$)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Row:
    """`cells` are by column, as `plain` spells it, and `typed` as the file does. With no header, they are `bare`."""

    line: int
    cells: dict[str, Any]
    problem: str | None = None
    decimal_comma: bool = False
    bare: tuple[str, ...] = ()
    typed: dict[str, Any] | None = None


def read_rows(
    path: str, encoding: str | None, is_header: Callable[[Collection[str]], bool], is_recording: Callable[[str], bool]
) -> Iterator[Row]:
    """Yield the rows of JSON Lines, or of a table that has such a header or has recordings in its first column."""
    try:
        with open_text(path, encoding) as file:
            top, lines = _peek(enumerate((line.rstrip("\n").lstrip("\ufeff") for line in file), 1))
            above_json = list(takewhile(lambda line: not _OPENS_JSON.match(line), (line for _, line in top)))
            for at, separator, cells in possible_headers(above_json, "\t;,|", split_exactly):
                if is_header(list(map(plain, cells))):
                    yield from _table(islice(lines, top[at][0], None), [cell.strip() for cell in cells], separator)
                    return
            if len(above_json) == len(top):
                yield from _headless(top, islice(lines, top[-1][0] if top else 0, None), is_recording)
            elif top[len(above_json)][1].lstrip().startswith("["):
                raise TranscriptError(f"{path}: this is one JSON array; a manifest has one JSON object a line")
            else:
                yield from _objects(lines)
    except OSError as error:
        raise TranscriptError(f"{path}: {str(error.strerror).lower()}") from None
    except UnicodeError as error:
        raise TranscriptError(f"{path}: it cannot be decoded; save it again as UTF-8") from error


def _peek(lines: Iterator[Line]) -> tuple[list[Line], Iterator[Line]]:
    """Return the first lines that are not blank, and all the lines from the start."""
    ahead, lines = tee(lines)
    return list(islice((pair for pair in ahead if pair[1].strip()), HEADER_LINES)), lines


def _objects(lines: Iterator[Line]) -> Iterator[Row]:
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
            yield Row(number, {plain(key): value for key, value in cells.items()}, _undecoded(line), typed=cells)
        else:
            yield Row(number, {}, "it is not a whole JSON object")


def _table(lines: Iterator[Line], names: list[str], separator: str) -> Iterator[Row]:
    header = list(map(plain, names))
    # Common Voice never quotes a cell, so there a quotation mark is always part of the sentence.
    quoting = not (separator == "\t" and {"client_id", "path", "sentence"} <= set(header))
    width = max(i for i, column in enumerate(header, 1) if column)
    for number, line, cells in stream_rows(lines, separator, _NAMES_AUDIO.search, quoting=quoting):
        if not any(cell.strip() for cell in cells) or (line.startswith(("#", "```")) and not _NAMES_AUDIO.search(line)):
            continue
        if plain(cells[0]) == header[0] and list(map(plain, cells)) == header:  # as after joining two files
            continue
        problem = _undecoded("".join(cells))
        if any(cell.strip() for cell in cells[width:]):
            problem = f"it has {len(cells)} cells and the header {width}; put quotes round a cell with {separator!r}"
        typed = {name: cell for name, cell in zip(names, cells, strict=False) if name}
        yield Row(number, dict(zip(header, cells, strict=False)), problem, separator == ";", typed=typed)


def _headless(head: list[Line], lines: Iterator[Line], is_recording: Callable[[str], bool]) -> Iterator[Row]:
    starts = ((each, i) for each in "|\t;," for i, (_, line) in enumerate(head) if each in line)
    found = (start for start in starts if is_recording(head[start[1]][1].partition(start[0])[0].strip(' "')))
    if start := next(found, None):
        separator, first = start
    elif head and all(re.match(r"\S+\|", line) for _, line in head):
        separator, first = "|", 0
    else:
        return
    # Above the first recording that is there may be a title, a header, and rows whose recordings are missing.
    above = [pair for pair in head[:first] if separator in pair[1].strip(f"{separator} ") and pair[1][0] != "#"]
    above = [pair for pair in above if not _ID_AND_TEXT.match(pair[1])]
    if above and separator != "|":  # a header of unknown columns
        return
    for number, line in chain(above, head[first:], lines):
        # LJ Speech's quotation marks are part of its sentences.
        cells = split_exactly(line, separator) if separator in ";," or looks_quoted(line) else line.split(separator)
        if not any(cell.strip() for cell in cells) or line.startswith(("#", "```")):
            continue
        problem = _undecoded(line)
        if separator in ";," and len(cells) > 2 and f"{separator} " in line and '"' not in line:
            problem = f"it is unclear which {separator!r} ends a cell; put quotes round the text, or | between cells"
        yield Row(number, {}, problem, bare=tuple(cells))


def _undecoded(text: str) -> str | None:
    return "its encoding is unclear; name it with --encoding" if _UNDECODED.search(text) else None
