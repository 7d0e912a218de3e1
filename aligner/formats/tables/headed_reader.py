"""Tables with a header: Whisper's and whisper.cpp's, a spreadsheet's, and our own TSV, CSV and terminal table."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from aligner.base.tables import HEADER_LINES, Row, possible_headers, split_line, split_rows
from aligner.base.timestamps import time_in
from aligner.errors import TranscriptError
from aligner.formats.source import Cue, join_cues
from aligner.formats.tiers.intervals import as_cues, in_seconds, is_silence
from aligner.text.scripts import joined
from aligner.text.transcript import Transcript

# Of the names for one column, the first that is there counts.
_NAMES = {
    "text": "word text transcript transcription utterance sentence dialogue caption subtitle content token label",
    "start": "start begin onset xmin tmin from in time timestamp timecode",
    "end": "end stop finish offset xmax tmax to out",
    "speaker": "speaker speakername speakerid speakerlabel character",
    "status": "status",
    "line": "line",
}
_UNIT = re.compile(r"[(\[（].*|(?<=\w)[ _-]?(time(code|stamp)?|tc|sec(ond)?s?|ms)\b|[ _]s$|[\W_]", re.IGNORECASE)
_HEADER_CHARACTERS = 10_000
_GUARDED = re.compile(r"^'(?='*\s*[=+\-@])")  # the apostrophe that keeps a spreadsheet from running a formula
_OPENS_NOTE = tuple("[({<*（【《〔｜♪♫")


class _Entry(NamedTuple):
    text: str
    start: float | None
    end: float | None
    speaker: str
    status: str
    line: str


def read_table(text: str, name: str, suffix: str) -> Transcript | None:
    """Read a table whose header names a column of text, if its rows or the extension agree. Else return None."""
    top = [line[:_HEADER_CHARACTERS] for line in text.split("\n", HEADER_LINES)[:HEADER_LINES]]
    for at, separator, header in possible_headers(top, "\t,;| "):
        columns = _columns(header)
        is_declared = suffix in (".csv", ".tsv") or ("text" in columns and _is_grid(top, at, separator))
        if not (_is_spaced(header, columns) if separator == " " else _is_header(header, columns, is_declared)):
            continue
        rows = _rows(text.split("\n"), at, separator, len(header), name)
        if is_declared or {"end", "status"} <= columns.keys() or _are_timed(rows[:1000], columns):
            if "text" not in columns:
                raise TranscriptError(f'{name}: the header in line {at + 1} has no column named "text" or "word"')
            return join_cues(_cues(list(_entries(rows, header, columns, separator, name))), name)
    return None


def _is_grid(lines: Sequence[str], at: int, separator: str) -> bool:
    """Tell a table from prose by its layout alone: no space after the header's separators, and rows as wide as it."""
    if separator == " " or separator not in lines[at] or f"{separator} " in lines[at].rstrip():
        return False
    width = len(split_line(lines[at], separator))
    widths = [len(split_line(line, separator)) for line in lines[at + 1 :] if line.strip()]
    return 2 * sum(own >= width for own in widths) > len(widths)


def _are_timed(rows: Sequence[Row], columns: dict[str, int]) -> bool:
    """Tell whether most rows have a start or an end."""
    timed = [any(time_in(_cell(cells, columns, role)) is not None for role in ("start", "end")) for _, cells in rows]
    return 2 * sum(timed) > len(timed)


def _rows(lines: Sequence[str], at: int, separator: str, n_columns: int, name: str) -> list[Row]:
    """Split the rows below the header in `lines[at]`, less rules of dashes and the header again in joined files."""
    if separator == " ":
        rows = [(number, line.split(None, n_columns - 1)) for number, line in enumerate(lines[at:], at + 1)]
    else:
        rows = split_rows(lines, at, separator, name)
    return [(number, cells) for number, cells in rows if cells != rows[0][1] and "".join(cells).strip("-:")]


def _columns(header: Sequence[str]) -> dict[str, int]:
    names = [_UNIT.sub("", cell.replace("_", " ").strip()).lower() for cell in header]
    found = {role: [names.index(one) for one in known.split() if one in names] for role, known in _NAMES.items()}
    columns = {role: places[0] for role, places in found.items() if places}
    others = [at for at, one in enumerate(names) if one and at not in columns.values()]
    if columns.keys() == {"start", "end"} and len(others) == 1:
        columns["text"] = others[0]
    return columns


def _is_header(header: Sequence[str], columns: dict[str, int], is_declared: bool) -> bool:
    if "start" in columns:
        return "text" in columns or "end" in columns
    return "text" in columns and is_declared and len(header) > 1


def _is_spaced(header: Sequence[str], columns: dict[str, int]) -> bool:
    """Accept a header with only spaces between its cells, if it has both times and the text comes last."""
    return {"start", "end"} <= columns.keys() and columns.get("text") == len(header) - 1 <= len(columns)


def _cell(cells: Sequence[str], columns: dict[str, int], role: str) -> str:
    at = columns.get(role, len(cells))
    return cells[at].strip() if at < len(cells) else ""


def _entries(
    rows: Sequence[Row], header: Sequence[str], columns: dict[str, int], separator: str, name: str
) -> Iterator[_Entry]:
    """Read the rows. Old times only divide lines, so a row whose times are missing or spoilt keeps its text."""
    last = max(at for at, cell in enumerate(header) if cell)
    for number, cells in rows:
        if any(cells[len(header) :]):
            if columns["text"] != last:
                raise TranscriptError(f"{name}: line {number} has more cells than the header; put its text in quotes")
            cells = [*cells[:last], (" " if separator == "\t" else f"{separator} ").join(filter(None, cells[last:]))]
        text, start, end, speaker, status, line = (_cell(cells, columns, role) for role in _Entry._fields)
        if len(cells) <= columns["text"] and time_in(start) is None:
            raise TranscriptError(f"{name}: line {number} is not a row of the table: {separator.join(cells)[:60]!r}")
        if separator != " ":
            text, speaker = _GUARDED.sub("", text), _GUARDED.sub("", speaker)
        if status not in ("untranscribed", "filler", "phone") and text and (status or not is_silence(text)):
            yield _Entry(text, time_in(start), time_in(end), speaker, status, line)


def _cues(entries: Sequence[_Entry]) -> Iterator[Cue]:
    are_ours = all(entry.status in ("aligned", "uncertain", "unspoken", "note") for entry in entries)
    if are_ours and all(entry.line for entry in entries):
        for _, group in groupby(entries, lambda entry: entry.line):
            words = list(group)
            yield Cue(joined([word.text for word in words]), speaker=words[0].speaker)
        return
    intervals, now = [], 0.0
    for at, entry in enumerate(entries):
        following = entries[at + 1].start if at + 1 < len(entries) else None
        start = now if entry.start is None else entry.start
        now = max(start, entry.end or (following if entry.start is not None else None) or start)
        intervals.append((start, now, entry.text))
    # A label is one only at the start of a line, so it gets a line to itself.
    labels = [are_ours and entry.status == "note" and not entry.text.startswith(_OPENS_NOTE) for entry in entries]
    for is_label, run in groupby(zip(labels, in_seconds(intervals), entries, strict=True), lambda item: item[0]):
        _, times, own = zip(*run, strict=True)
        yield from (Cue(e.text) for e in own) if is_label else as_cues(times, [entry.speaker for entry in own])
