"""One channel's result while it is being revised, and how some of its words are sought again in a short stretch."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from aligner.engine.policy import Policy
from aligner.engine.request import Outcome, Request
from aligner.engine.speakers import policy
from aligner.engine.timing.assemble import doubted
from aligner.engine.timing.tables import in_order
from aligner.formats.results.columns import with_times
from aligner.formats.results.verdict import verdict_of
from aligner.result import Alignment, Line, Untranscribed, Word, words_by_line
from aligner.text.transcript import Transcript
from aligner.text.words import split_words

_SUREST = 0.9999
T = TypeVar("T")
Step: TypeAlias = Generator[list[Request], list[Outcome], T]


class Search(NamedTuple):
    """Some words of a line, as rows of the result's, and the stretch in which to seek them."""

    line: int
    rows: Sequence[int]
    start: float
    end: float


@dataclass(frozen=True)
class Conversation:
    request: Request
    transcript: Transcript
    result: Alignment  # as the pipeline gave it
    words: tuple[Word, ...]
    rows: list[list[int]]  # each line's words, less its notes
    spans: Mapping[int, tuple[float, float]]  # by line: the times of utterances that are believed
    threshold: float
    overlapping: frozenset[int] = frozenset()  # lines that were found under another, whatever the request says

    @classmethod
    def of(cls, request: Request, result: Alignment, threshold: float) -> "Conversation":
        assert request.transcript
        rows = [[i for i in own if result.words[i].status != "note"] for own in words_by_line(result)]
        spans = {line: span for line, span in enumerate(request.transcript.spans) if rows[line]}
        if not request.may_overlap and any(after[0] < before[1] for before, after in pairwise(spans.values())):
            spans = {}  # they are those of remarks in one tier, which are sought afresh
        return cls(request, request.transcript, result, result.words, rows, spans, threshold)

    def speaker(self, line: int) -> str | None:
        return self.result.lines[line].speaker

    def times(self, rows: Sequence[int]) -> np.ndarray:
        """[rows, 2], with NaN for a word that is not spoken."""
        return np.array([(self.words[i].start, self.words[i].end) for i in rows], float).reshape(-1, 2)

    def timed(self, line: int) -> list[int]:
        return [i for i in self.rows[line] if self.words[i].start is not None]

    def seek(self, searches: Sequence[Search], guided: bool = True) -> Step[list[dict[int, Word]]]:
        """For each search, its words as they are timed there; none if the stretch is not in the recording."""
        if not searches:
            return []
        whole, duration = self.transcript, self.result.duration
        spelt = {word[0]: word for word in (whole.split or split_words(whole.text, whole.seams))[0]}
        requests = {}
        for number, (line, rows, start, end) in enumerate(searches):
            if (start := max(start, 0.0)) < (end := min(end, duration)) - policy.MOVED_S:
                own, typed = [spelt[self.words[i].char_start] for i in rows], self.result.lines[line]
                part = Transcript(whole.text, (Line("", None, None, own[0][0], own[-1][1]),), split=(own, {}, []))
                recording, language = self.request.recording.part(start, end), typed.language or self.result.language
                request = replace(self.request, recording=recording, transcript=part, language=language, decoded=None)
                requests[number] = replace(request, forced=True, guided=guided)
        found: list[dict[int, Word]] = [{} for _ in searches]
        for number, result in zip(requests, (yield list(requests.values())), strict=True):
            if isinstance(result, Alignment):
                _, rows, start, _ = searches[number]
                found[number] = {i: _later(word, max(start, 0.0)) for i, word in zip(rows, result.words, strict=True)}
        return found

    def with_words(self, new: Mapping[int, Word]) -> "Conversation":
        return replace(self, words=tuple(new.get(i, word) for i, word in enumerate(self.words))) if new else self

    def weakened(self, word: Word, factor: float) -> Word:
        """The word with its odds multiplied."""
        sure = min(word.confidence or 0.0, _SUREST)
        confidence = round(factor * sure / (factor * sure + 1 - sure), 4)
        return replace(word, confidence=confidence, status=word.status if confidence >= self.threshold else "uncertain")

    def doubted(self, word: Word) -> Word:
        return doubted(word, self.threshold)

    def _voice(self, line: int) -> str | int | None:
        """Name the lines whose words keep one order with this one's."""
        if self.request.may_overlap or (self.overlapping and self.speaker(line)):
            return self.speaker(line)
        return line if line in self.overlapping else None

    def finished(self) -> Alignment:
        """The result with these words, put in order for each voice."""
        result = self.result
        if self.words is result.words:
            return result
        voices: dict[str | int | None, list[int]] = {}
        for line in range(len(self.rows)):
            voices.setdefault(self._voice(line), []).extend(self.timed(line))
        moved = {}
        reached, now = list[float](), 0.0  # each word's start, or else that of the last with one
        for word in result.words:
            now = now if word.start is None else word.start
            reached.append(now)
        for rows in voices.values():
            rows.sort(key=reached.__getitem__)  # a passage may have moved
            for i, (start, end) in zip(
                rows, in_order(self.times(rows), result.duration).round(3).tolist(), strict=True
            ):
                if shift := np.abs(self.times([i]) - (start, end)).max():
                    word = placed(self.words[i], start, end)
                    moved[i] = self.doubted(word) if shift > policy.MOVED_S else word
        words = self.with_words(moved).words
        spoken = np.array([(word.start, word.end) for word in words if word.start is not None]).reshape(-1, 2)
        gaps = [rest for gap in result.untranscribed for rest in _not_under(gap, spoken)]
        fillers = [one for one in result.fillers if not _under(spoken, one.start, one.end).any()]
        vouched = result.verdict != "mismatch" or 2 * sum(word.status == "aligned" for word in words) > len(words)
        verdict = verdict_of(words, gaps, float(vouched))
        if result.verdict == "partial" and not self.spans:  # nothing bears out the words that were added
            verdict = "partial"
        return replace(
            result,
            verdict=verdict,
            words=words,
            lines=tuple(with_times(result.lines, words)),
            untranscribed=tuple(sorted(gaps, key=lambda gap: gap.start)),
            fillers=tuple(fillers),
        )


def mean_confidence(words: Sequence[Word] | Mapping[int, Word]) -> float:
    values = [word.confidence or 0.0 for word in (words.values() if isinstance(words, Mapping) else words)]
    return sum(values) / max(len(values), 1)


def placed(word: Word, start: float, end: float) -> Word:
    """The word at other times, with its phones stretched to tile it."""
    if not word.phones:
        return replace(word, start=start, end=end)
    old = [word.phones[0].start, *(phone.end for phone in word.phones)]
    edges = [start, *np.interp(old[1:-1], [old[0], old[-1]], [start, end]).round(4).tolist(), end]
    phones = tuple(replace(phone, start=a, end=b) for phone, a, b in zip(word.phones, edges, edges[1:], strict=False))
    return replace(word, start=start, end=end, phones=phones)


def _later(word: Word, by_s: float) -> Word:
    if word.start is None or word.end is None:
        return word
    return placed(word, round(word.start + by_s, 3), round(word.end + by_s, 3))


def _under(spoken: np.ndarray, start: float, end: float) -> np.ndarray:
    return np.minimum(spoken[:, 1], end) - np.maximum(spoken[:, 0], start) > policy.MOVED_S / 2


def _not_under(gap: Untranscribed, spoken: np.ndarray) -> list[Untranscribed]:
    """What is left of untranscribed speech once words lie on it. What was heard there no longer holds."""
    if not len(inside := spoken[_under(spoken, gap.start, gap.end)]):
        return [gap]
    rests = (gap.start, float(inside.min())), (float(inside.max()), gap.end)
    return [Untranscribed(start, end, "") for start, end in rests if end - start >= Policy.shortest_unheard_s]
