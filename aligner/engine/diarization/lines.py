"""Between a result's lines and the table of its speech."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import attrgetter

import numpy as np
import regex

from aligner.engine.diarization import policy
from aligner.engine.diarization.speech import NOBODY, Speech
from aligner.formats.source import SUBTITLES
from aligner.result import Alignment, Line, Word
from aligner.text.speakers import own_speakers
from aligner.text.transcript import Transcript

_SENTENCE_END = regex.compile(r"\p{Sentence_Terminal}[\p{Pe}\p{Pf}\"']*(?=\s|$)|[。！？]")
_SPACE = re.compile(r"\s+")


@dataclass(frozen=True)
class Spoken:
    """A result's timed words. `line` has the line of each, and `labels` the speakers that the transcript names.

    `words` and `line` are in the text's order, and `speech` in order of time, which differs where a passage is moved.
    """

    result: Alignment
    words: list[Word]
    line: np.ndarray
    speech: Speech
    row: np.ndarray  # of each word in `speech`
    labels: list[str]
    own: list[str | None]  # the speaker that the transcript gives each line
    keeps_lines: bool  # they are a file's cues or intervals, which cannot be split

    @classmethod
    def of(cls, result: Alignment, transcript: Transcript | None) -> "Spoken":
        words = [word for word in result.words if word.start is not None]
        times = np.column_stack([np.fromiter(map(attrgetter(edge), words), float) for edge in ("start", "end")])
        starts = np.fromiter(map(attrgetter("char_start"), words), int)
        line = (np.searchsorted([one.char_start for one in result.lines], starts, "right") - 1).clip(0)
        own: list[str | None] = own_speakers(result, transcript.lines) if transcript else [None] * len(result.lines)
        numbers = {name: number for number, name in enumerate(dict.fromkeys(filter(None, own)))}
        label = np.array([numbers[name] if name else NOBODY for name in own], int)[line]
        stops = [found.end() for found in _SENTENCE_END.finditer(result.text)]
        opens = (np.diff(line, prepend=-1) > 0) | (np.diff(np.searchsorted(stops, starts, "right"), prepend=0) > 0)
        keeps_lines = bool(transcript and transcript.spans) or (result.source or {}).get("format") in SUBTITLES
        order = np.argsort(times[:, 0], kind="stable")
        follows_a_jump = np.diff(order, prepend=-1) != 1
        speech = Speech(times[order], opens[order] | follows_a_jump, label[order])
        return cls(result, words, line, speech, np.argsort(order), list(numbers), own, keeps_lines)

    def lines_with(self, speaker: np.ndarray, scores: np.ndarray, names: Sequence[str]) -> tuple[Line, ...]:
        """The lines with these speakers of the `speech`, split where one changes. `scores` say how sure each is."""
        speech, speaker, scores = self.speech[self.row], speaker[self.row], scores[self.row]
        is_whole = self.keeps_lines | (speech.label != NOBODY)
        changes = (np.diff(speaker, prepend=-1) != 0) & ~is_whole
        firsts = np.flatnonzero(changes | (np.diff(self.line, prepend=-1) > 0))
        part = np.searchsorted(firsts, np.arange(len(speaker)), "right") - 1
        said_s = np.zeros((len(firsts), len(names)))
        np.add.at(said_s, (part, speaker), speech.seconds)
        main = said_s.argmax(1)
        totals = np.add.reduceat(scores, firsts)
        rivals = np.where(np.arange(len(names)) == main[:, None], -np.inf, totals).max(1)
        is_doubtful = (totals[np.arange(len(main)), main] - rivals < policy.SURE) | ((said_s > 0).sum(1) > 1)

        parts: list[list[_Part]] = [[] for _ in self.result.lines]
        starts, ends = (
            np.minimum.reduceat(speech.times[:, 0], firsts),
            np.maximum.reduceat(speech.times[:, 1], firsts),
        )
        edges = zip(pairwise([*firsts.tolist(), len(speaker)]), starts.tolist(), ends.tolist(), strict=True)
        for number, ((first, after), start, end), who, doubt in zip(
            self.line[firsts], edges, main, is_doubtful.tolist(), strict=True
        ):
            own = self.own[number]
            parts[number].append(
                _Part(self.words[first], self.words[after - 1], start, end, own or names[who], doubt and not own)
            )
        return tuple(self._all_lines(parts))

    def _all_lines(self, parts: list[list["_Part"]]) -> Iterator[Line]:
        """A line of which nothing is heard stays with the speaker before it, or at the start with the first."""
        latest = next(own[0].speaker for own in parts if own)
        for line, own, label in zip(self.result.lines, parts, self.own, strict=True):
            if own:
                yield from _split(line, own, self.result.text)
                latest = own[-1].speaker
            else:
                yield replace(line, speaker=label or latest, speaker_uncertain=not label)


@dataclass(frozen=True, slots=True)
class _Part:
    """The words of a line that one speaker says in a row."""

    first: Word
    last: Word
    start: float
    end: float
    speaker: str
    is_doubtful: bool


def _split(line: Line, parts: Sequence[_Part], text: str) -> Iterator[Line]:
    cuts = [at for before, after in pairwise(parts) for at in _cut(text, before.last, after.first)]
    edges = [line.char_start, *cuts, line.char_end]
    for part, start, end in zip(parts, edges[::2], edges[1::2], strict=True):
        yield Line(
            text[start:end] if cuts else line.text,
            part.start,
            part.end,
            start,
            end,
            part.speaker,
            None if cuts else line.source,
            language=line.language,
            speaker_uncertain=part.is_doubtful,
        )


def _cut(text: str, before: Word, after: Word) -> tuple[int, int]:
    """Where one part ends and the next starts: at the end of a sentence between them, or else at the first space."""
    stops = [found.end() for found in _SENTENCE_END.finditer(text, before.char_start, after.char_start)]
    space = _SPACE.search(text, max([before.char_end, *stops[-1:]]), after.char_start)
    return space.span() if space else (after.char_start, after.char_start)
