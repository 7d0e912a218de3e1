"""Make a result's words and lines from what was found of them."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

from aligner.base.records import records
from aligner.result import Alignment, Line, Word, maker_of
from aligner.text.speakers import speakers_of
from aligner.text.words import Span


class WordColumns(NamedTuple):
    """A recording's words in the order spoken, as lists. They cost far less to make and to pickle than records."""

    text: str
    lines: Sequence[Line]  # as typed
    char_start: list[int]
    char_end: list[int]
    start: list[float | None]
    end: list[float | None]
    confidence: list[float]
    status: list[str]
    heard: list[str | None]

    def words(self) -> list[Word]:
        columns = self._asdict()
        columns["text"] = [self.text[start:end] for start, end in zip(self.char_start, self.char_end, strict=True)]
        return records(Word, len(self.status), **columns)

    def words_and_lines(self) -> tuple[tuple[Word, ...], tuple[Line, ...]]:
        """Make the words and lines of a text that has no notes, and is spoken in its own order."""
        words = self.words()
        return tuple(words), tuple(with_times(self.lines, words))


def line_at(result: Alignment, row: int) -> Line:
    """Give a line with its times. If the result's words are yet to be made, they are not, and the line has none."""
    columns = getattr(maker_of(result), "__self__", None)  # the maker is their method
    if not isinstance(columns, WordColumns):
        return result.lines[row]
    line = columns.lines[row]
    own = slice(bisect_left(columns.char_start, line.char_start), bisect_left(columns.char_start, line.char_end))
    starts, ends = ([time for time in times[own] if time is not None] for times in (columns.start, columns.end))
    return replace(line, start=min(starts, default=None), end=max(ends, default=None))


def with_notes(text: str, words: list[Word], notes: list[list[int]], signs: Sequence[Span]) -> list[Word]:
    """Put the words in the text's order. A label or bracket that nobody reads out becomes one note."""
    spans = [(start, end) for start, end in notes]
    unread = set(spans) - {(-1, -1)} - {span for span, word in zip(spans, words, strict=True) if word.start is not None}
    kept = [word for span, word in zip(spans, words, strict=True) if span not in unread]
    kept += [Word(text[start:end], None, None, None, "note", start, end) for start, end in (*unread, *signs)]
    return sorted(kept, key=lambda word: word.char_start)


def with_times(lines: Sequence[Line], words: Sequence[Word]) -> Iterator[Line]:
    """Give each line its speaker, and the earliest and latest times of its words."""
    spoken = [word for word in words if word.start is not None]
    offsets, starts, ends = (list(map(attrgetter(name), spoken)) for name in ("char_start", "start", "end"))
    for line, speaker in zip(lines, speakers_of(lines, words), strict=True):
        first, after = bisect_left(offsets, line.char_start), bisect_left(offsets, line.char_end)
        start, end = (min(starts[first:after]), max(ends[first:after])) if first < after else (None, None)
        yield Line(line.text, start, end, line.char_start, line.char_end, speaker, line.source, language=line.language)
