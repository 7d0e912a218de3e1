"""Rows of times and text with no header: HTK's and Audacity's labels, TIMIT's transcripts, CTM and STM.

Prose may open with two numbers too, so the fewer signs of a table there are, the more the times must look like times.
"""

import logging
import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from aligner.base.tables import Line, looks_quoted, split_line
from aligner.base.timestamps import time_in
from aligner.errors import TranscriptError
from aligner.formats.source import join_cues
from aligner.formats.tiers.intervals import Interval, as_cues, in_seconds, is_silence
from aligner.text.transcript import Transcript

_log = logging.getLogger("aligner")

_SUFFIXES = (".lab", ".rec", ".mlf", ".wrd", ".phn", ".ctm", ".stm", ".tsv", ".csv")
# Comments, the frequencies of Audacity's spectral labels, the frame of an HTK master file, Excel's hint, and no cells.
# Also the rows of phones in our own CTM.
_NO_ROW = re.compile(
    r'\S+ \d+( [\d.]+){2} \S+ ([\d.]+|NA) phone|;;.*|# .*|\\\s.*|#!MLF!#|"[^"]*\.(lab|rec)"|\.|sep=.?|[\s,;"]*'
)
_DECIMAL = r"\d{1,9}(?:\.\d{1,20})?"
_CTM = re.compile(rf"(\S+)\s+(\S+)\s+({_DECIMAL})\s+({_DECIMAL})\s+(\S+)(\s.*)?")
_USUAL_CTM = re.compile(r"\S+\s+(\d{1,2}|[A-Z])(\s+\S+){3}(\s+(-?[\d.]+|NA)(\s.*)?)?")
_STM = re.compile(rf"(\S+)\s+(?:\d{{1,2}}|[A-Z])\s+(\S+)\s+({_DECIMAL})\s+({_DECIMAL})(?:\s+<[^<>]*>)?(\s.*)?")
_SCORED = re.compile(r"(\S+)\s+-?\d+(?:\.\d+)?(?:e[-+]?\d+)?(?: +(\S+)(?: +-?[\d.]+)?)?")
_FRACTION = re.compile(r"\d[.,]\d|:\d\d:")
_TIGHT_CELLS = re.compile(r'(?:"?[\d:]*\d\.\d+"?,){2}\S|(?:"?[\d:]*\d[.,]\d+"?;){2}\S')
_TITLE_LINES, _SAMPLE_LINES = 5, 200


class _Entry(NamedTuple):
    start: float
    end: float
    text: str
    speaker: str = ""
    recording: str = ""
    is_whole: bool = False  # typed as two whole numbers
    is_spoilt: bool = False  # one of its times cannot be read, which need not cost its text


_Parser = Callable[[str], _Entry | None]


def read_rows(text: str, name: str, suffix: str) -> Transcript | None:
    """Read rows of times and text, or return None if the text is no such table."""
    sample = _numbered(text.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES])
    is_declared = suffix in _SUFFIXES
    has_ctm_columns = all(_USUAL_CTM.fullmatch(line) for _, line in sample[:3])
    # Prose puts a space after a comma or a semicolon, and so does not look like 0.5,1.5,Text.
    has_tight_cells = all(_TIGHT_CELLS.match(line) for _, line in sample[:3])
    parsers = [(_separated(mark), mark == "\t" or (has_tight_cells and mark != " ")) for mark in "\t; ,"]
    if has_ctm_columns:
        parsers.append((_ctm, True))
    parsers.append((_stm, False))
    fitting = (parse for parse, is_distinct in parsers if _is_table(sample, parse, is_distinct or is_declared))
    parse = _ctm if suffix == ".ctm" else next(fitting, None)
    if parse is None:
        if is_declared and suffix != ".lab" and 2 * sum(_has_two_times(line) for _, line in sample) > len(sample):
            raise _unclear(name)
        return None
    entries = [entry for entry in _entries(text, parse, name) if not is_silence(entry.text)]
    if entries and all("\t" in entry.text for entry in entries):
        raise _unclear(name)
    if parse is _ctm:  # Its rows are sorted by channel first.
        entries.sort(key=lambda entry: entry.start)
    intervals = in_seconds([(entry.start, entry.end, entry.text) for entry in entries])
    return join_cues(as_cues(intervals, [entry.speaker for entry in entries]), name)


def ctm_words(text: str, name: str) -> list[Interval]:
    return [(entry.start, entry.end, entry.text) for entry in _entries(text, _ctm, name)]


def _has_two_times(line: str) -> bool:
    return sum(time_in(cell) is not None for cell in re.split(r"[\s;,]", line[:1000])) > 1


def _unclear(name: str) -> TranscriptError:
    return TranscriptError(f"{name}: it is unclear which column is the text; add a header such as start, end, text")


def _numbered(lines: Sequence[str]) -> list[Line]:
    return [
        (number, line.rstrip().lstrip(" "))
        for number, line in enumerate(lines, 1)
        if not _NO_ROW.fullmatch(line.strip())
    ]


def _is_table(sample: list[Line], parse: _Parser, is_distinct: bool) -> bool:
    """Tell whether `parse` fits the sample. `is_distinct` says that the layout or extension speaks for a table."""
    parsed = [None if (entry := parse(line)) and entry.is_spoilt else entry for _, line in sample]
    entries = [entry for entry in parsed if entry]
    if not any(re.search(r"[^\W\d]", entry.text) or is_distinct for entry in entries):
        return False
    n_title = parsed.index(entries[0])
    if n_title > min(_TITLE_LINES, len(entries) - 1) or len(entries) < 0.75 * (len(parsed) - n_title):
        return False
    if entries[0].end < entries[0].start:
        return False
    in_turn = sum(a.end <= b.start + (b.end - b.start) / 4 for a, b in pairwise(entries)) >= 0.8 * (len(entries) - 1)
    from_zero = entries[0].start == 0
    # People who talk at once give rows that overlap.
    in_order = len(entries) > 2 and all(a.start <= b.start < b.end and not b.is_whole for a, b in pairwise(entries))
    if not (is_distinct or in_order or (in_turn and (from_zero or len(entries) > 1))):
        return False
    if not all(entry.is_whole for entry in entries):
        return is_distinct or len(entries) > 1 or len(entries[0].text.split()) > 2
    # Small whole numbers are more likely read aloud than times.
    is_long = median(entry.end - entry.start for entry in entries) >= 100
    n_signs = sum([is_distinct, from_zero, is_long])
    return (entries[-1].end >= 10_000 and is_long) or (len(entries) > 1 and n_signs > 1)


def _entries(text: str, parse: _Parser, name: str) -> list[_Entry]:
    entries: list[_Entry] = []
    for number, line in _numbered(text.split("\n")):
        entry = parse(line)
        if entry is None and (entries or parse is _ctm):
            kind = "CTM" if parse is _ctm else "times and text"
            raise TranscriptError(f"{name}: line {number} is not a row of {kind}: {line[:60]!r}")
        if entry is None:
            _log.warning("%s: line %d has no times, and is left out as a title: %.60r", name, number, line)
        elif entries and entry.recording != entries[0].recording:
            raise TranscriptError(f"{name}: line {number} is of another recording; give one file for each")
        else:
            entries.append(entry)
    return _without_scores(entries)


def _without_scores(entries: list[_Entry]) -> list[_Entry]:
    """Drop HTK's score after each label. If the labels are phones, keep the word that follows its first one's score."""
    scored = [found for entry in entries if (found := _SCORED.fullmatch(entry.text.strip()))]
    score = re.compile(r"\s-\d|\t" + (r"|\s\d+\.\d" if len(entries) > 1 else ""))  # "Pay 3.50" has none
    if len(scored) < len(entries) or not any(score.search(found[0]) for found in scored):
        return entries
    has_phones = any(found[2] for found in scored)
    words: list[_Entry] = []
    for entry, found in zip(entries, scored, strict=True):
        if has_phones and not found[2] and words and not is_silence(found[1]):
            words[-1] = words[-1]._replace(end=entry.end)
        else:
            words.append(entry._replace(text=found[2] or found[1]))
    return words


def _separated(separator: str) -> _Parser:
    """Make a parser for rows of a start, an end and the text."""

    def parse(line: str) -> _Entry | None:
        if separator == " ":
            cells = line.split(None, 2)
        elif '"' in line and (separator != "\t" or looks_quoted(line) or line.count("\t") > 2):
            cells = split_line(line, separator)
        else:
            cells = line.split(separator)
        if not cells[0] and len(cells) > 3 and time_in(cells[2].strip()) is not None:  # indented
            del cells[0]
        start, end = (time_in(cell.strip()) for cell in [*cells, ""][:2])
        text = separator.join(filter(str.strip, cells[2:])).strip()
        if start is not None and end is not None:
            return _Entry(start, end, text, is_whole=not _FRACTION.search(f"{cells[0]} {cells[1]}"))
        known = end if start is None else start
        return None if known is None or separator == " " or not text else _Entry(known, known, text, is_spoilt=True)

    return parse


def _ctm(line: str) -> _Entry | None:
    found = _CTM.fullmatch(line.lstrip())
    if not found:
        return None
    start, length = found.group(3, 4)
    return _Entry(float(start), float(start) + float(length), found[5], "", found[1], (start + length).isdecimal())


def _stm(line: str) -> _Entry | None:
    if not (found := _STM.fullmatch(line)):
        return None
    text = (found[5] or "").strip()
    is_gap = text.lower() == "ignore_time_segment_in_scoring"
    return _Entry(float(found[3]), float(found[4]), "" if is_gap else text, found[2], found[1], found[4].isdecimal())
