"""Divide a result's text into cues and rows, by its lines, the limits, and the breaks that a person wants."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import regex

from aligner.formats.request import Subtitles
from aligner.formats.results.converted import is_converted
from aligner.formats.results.order import passage_starts
from aligner.formats.source import cue_times
from aligner.formats.subtitles.breaks import UNSPACED, Breaker, Chunk, ShortBreaker, Span, chunks_of
from aligner.formats.subtitles.cue import Cue, Part, is_unspoken, source_format
from aligner.formats.subtitles.follow import Times
from aligner.result import Alignment, Line, Word, words_by_line
from aligner.text.labels import CLOCKS, possible_names

STAMP = regex.compile(rf"\W*{CLOCKS}\W*")


@dataclass(frozen=True, slots=True)
class _Shown:
    """A line that subtitles show. `label` names its speaker, if the transcript did so on a line of its own."""

    line: Line
    words: tuple[Word, ...]
    label: str


class Layout:
    """Makes a result's cues, with no times yet, in rows of `max_chars`."""

    def __init__(self, alignment: Alignment, options: Subtitles, max_chars: int) -> None:
        self._alignment = alignment
        self._options = options
        self._max_chars = max_chars
        self._keeps_cues = source_format(alignment) is not None
        self._old = _old_times(alignment)
        self._passage_starts = {alignment.words[index] for index in passage_starts(alignment)}

    def cues(self) -> list[Cue]:
        """Make all cues, in the text's order."""
        return [cue for run in self._runs() for cue in self._cues_of(run)]

    def broken(self, chunks: Sequence[Chunk]) -> list[Cue]:
        """Break the chunks into cues and rows that keep the limits."""
        options, cues = self._options, []
        for own in _at_wanted_cues(chunks):
            if options.word_cues and any(chunk.word.start is not None for chunk in own):
                # An untimed word goes with the next timed one, or with the last.
                ends = [k + 1 for k, chunk in enumerate(own) if chunk.word.start is not None][:-1]
                layout = [[span] for span in _between_words(list(pairwise([0, *ends, len(own)])), own)]
            else:
                kind = ShortBreaker if options.short_captions else Breaker
                breaker = kind(self._alignment, own, self._max_chars, options.max_lines, options.max_seconds)
                layout = [breaker.rows(*span) for span in _between_words(breaker.cues(), own)]
            for rows in layout:
                cue = self._cue([own[i:j] for i, j in rows])
                cue.chunks = tuple(own[rows[0][0] : rows[-1][1]])
                cue.old = self._old.get(cue.line.char_start)
                cues.append(cue)
        return cues

    def _shown_lines(self) -> Iterator[_Shown]:
        """A label on a line of its own opens the next cue, and a time stamp that opens a line is not shown."""
        alignment, label = self._alignment, ""
        for line, indices in zip(alignment.lines, words_by_line(alignment), strict=True):
            words = alignment.words[indices.start : indices.stop]
            if not (line.text if self._keeps_cues else words):  # in plain text, a row of stars or dashes is layout
                continue
            if not self._keeps_cues and all(word.status == "note" for word in words):
                rest = [word.text for word in words if not STAMP.fullmatch(word.text)]
                if not rest:
                    continue
                if len(rest) == 1 and (name := _name_in(line, rest[0])):
                    label = f"{name}：" if "：" in line.text else f"{name}: "
                    continue
            if not self._keeps_cues and words[0].status == "note" and STAMP.fullmatch(words[0].text):
                text = alignment.text[words[0].char_end : line.char_end].lstrip()
                line, words = replace(line, text=text, char_start=line.char_end - len(text)), words[1:]
            yield _Shown(line, words, label)
            label = ""

    def _runs(self) -> list[list[_Shown]]:
        """Group the lines that a person joined. A join passes over lines that are left out as unspoken."""
        runs: list[list[_Shown]] = []
        open_run: list[_Shown] = []
        for shown in self._shown_lines():
            if not self._keeps_cues and is_unspoken(shown.words):
                runs.append([shown])
            elif open_run and shown.words and self._wish(shown.words[0]) in ("row", "none"):
                open_run.append(shown)
            else:
                runs.append([shown])
                open_run = runs[-1] if shown.words else []
        return runs

    def _wish(self, word: Word) -> str | None:
        """No cue runs on into a passage that is said elsewhere."""
        if word in self._passage_starts:
            return "cue"
        return None if self._options.word_cues else word.break_before

    def _cues_of(self, run: list[_Shown]) -> list[Cue]:
        line, words = run[0].line, run[0].words
        is_reshaped = len(run) > 1 or any(word.break_before and self._wish(word) for word in words[1:])
        is_timed = not self._stays(line) and any(word.start is not None for shown in run for word in shown.words)
        if is_timed and self._options.short_captions:
            return self.broken(self._chunks(run))
        if self._keeps_cues and is_reshaped:
            return [self._reshaped(own) for own in _at_wanted_cues(self._chunks(run))]
        words = () if self._stays(line) else words
        whole = Cue([Part(line, [(line.char_start, line.char_end)], run[0].label)], words, self._keeps_cues)
        whole.old = self._old.get(line.char_start)
        if not words or (len(run) == 1 and is_unspoken(words)):
            return [whole]
        is_divided = not self._passage_starts.isdisjoint(words[1:])
        if self._keeps_cues and not is_divided and not (self._options.word_cues and whole.speech()):
            return [whole]
        return self.broken(self._chunks(run))

    def _chunks(self, run: list[_Shown]) -> list[Chunk]:
        chunks: list[Chunk] = []
        for shown in run:
            own = chunks_of(self._alignment.text, shown.line, shown.words)
            own[0] = replace(own[0], label=shown.label)
            for chunk in own:
                wish = None if chunks and chunks[-1].word is chunk.word else self._wish(chunk.word)
                chunks.append(replace(chunk, wish=wish) if wish else chunk)
        return chunks

    def _reshaped(self, chunks: Sequence[Chunk]) -> Cue:
        """Make a cue from a subtitle file's, whose own rows hold wherever a person has not said otherwise."""
        rows = [[chunks[0]]]
        for before, chunk in pairwise(chunks):
            if chunk.wish == "row" or (not chunk.wish and "\n" in self._alignment.text[before.end : chunk.start]):
                rows.append([])
            rows[-1].append(chunk)
        cue = self._cue(rows)
        if olds := [times for part in cue.parts if (times := self._old_share(part))]:
            cue.old = (min(start for start, _ in olds), max(end for _, end in olds))
        if self._stays(cue.line):
            cue.words = ()
        return cue

    def _cue(self, rows: Sequence[Sequence[Chunk]]) -> Cue:
        text, parts = self._alignment.text, list[Part]()
        for row in rows:
            for place, (_, group) in enumerate(groupby(row, lambda chunk: chunk.line.char_start)):
                own = list(group)
                span = (own[0].start, own[-1].end)
                if parts and parts[-1].line is own[0].line:
                    parts[-1].rows.append(span)
                    continue
                if not parts:
                    gap = ""
                elif not place:
                    gap = "\n"
                else:
                    gap = "" if UNSPACED.match(text[span[0]]) and not text[parts[-1].rows[-1][1] - 1].isascii() else " "
                parts.append(Part(own[0].line, [span], own[0].label, gap))
        return Cue(parts, tuple(dict.fromkeys(chunk.word for row in rows for chunk in row)))

    def _old_share(self, part: Part) -> Times | None:
        """Give a part its share, by length, of the time that its line had."""
        if not (old := self._old.get(part.line.char_start)):
            return None
        line, (start, end) = part.line, old
        first, last = part.rows[0][0], part.rows[-1][1]
        step = (end - start) / (line.char_end - line.char_start)
        return start + step * (first - line.char_start), end - step * (line.char_end - last)

    def _stays(self, line: Line) -> bool:
        return _keeps_old_times(self._alignment) and line.char_start in self._old


def _name_in(line: Line, note: str) -> str | None:
    """The speaker's name, if the note is the label that gives it."""
    found = next(possible_names(line.text), None)
    return found[2] if found and found[2] == line.speaker and line.text[found[0] : found[1]] == note else None


def _at_wanted_cues(chunks: Sequence[Chunk]) -> list[Sequence[Chunk]]:
    cuts = [k for k, chunk in enumerate(chunks) if k and chunk.wish == "cue"]
    return [chunks[first:stop] for first, stop in pairwise([0, *cuts, len(chunks)])]


def _between_words(spans: list[Span], chunks: Sequence[Chunk]) -> list[Span]:
    """Merge the spans that cut through a timed word, so that a converted utterance stays one cue however long."""
    cuts = [
        i for i, _ in spans if not (i and chunks[i].word is chunks[i - 1].word and chunks[i].word.start is not None)
    ]
    return list(pairwise([*cuts, len(chunks)]))


def _old_times(alignment: Alignment) -> dict[int, Times]:
    """Return the cues' old times by each line's offset. A cue that had no length is placed as one with no times."""
    if not source_format(alignment):
        return {}
    pairs = zip(alignment.lines, cue_times(alignment.lines), strict=True)
    times = {line.char_start: old for line, old in pairs if old and (old[1] > old[0] or is_converted(alignment))}
    if _keeps_old_times(alignment):  # No player shows what comes before zero.
        return {at: (max(0.0, start), max(0.0, end)) for at, (start, end) in times.items()}
    return times


def _keeps_old_times(alignment: Alignment) -> bool:
    """Tell whether the cues stay where they were: if they were only converted, or forced on another recording."""
    return alignment.verdict == "mismatch" or is_converted(alignment)
