"""Cutting one transcript line into cues and rows, at the places where a reader would pause."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise

from aligner.base.strings import n_visible, squeeze
from aligner.result import Line, Word

Span = tuple[int, int]

# What it costs to break after a word. The other costs are weighed against these.
_SENTENCE, _CLAUSE, _PHRASE, _ANYWHERE, _INSIDE_PHRASE, _BOUND = 0.0, 3.0, 7.0, 11.0, 17.0, 30.0
_CUE, _ORPHAN, _NO_SPEECH = 4.0, 40.0, 200.0
_STOP_S = 0.4  # a pause that stands for a full stop in scripts with no spaces, where Whisper often writes none

_CLOSERS = "\"'”’»«›)]}」』）》〉】 "
_SENTENCE_ENDS = tuple(".!?…。！？؟।॥۔։።♪")
_CLAUSE_ENDS = tuple(",;:—–、，；：،؛")
_TITLE = re.compile(r"(?:Mr|Mrs|Ms|Dr|Prof|St|Mme|Mlle|Sr|Sra|[A-HJ-Z])\.")
_OPENS_PHRASE = re.compile(
    "and|but|or|nor|so|because|that|which|who|whose|when|where|while|if|unless|until|although|though|than|as"
    "|in|on|at|to|for|with|without|from|by|into|over|under|through|before|after|about|between"
)
_LEANS_FORWARD = re.compile("an?|the|of|my|your|his|its|our|their|every|very|i|we|he|she|they")
_PARTICLE = re.compile("[ぁ-ゖー々的了着过過們们吗嗎呢吧]")
# Scripts with no spaces between words: Thai, Lao, Burmese, Khmer, kana and Han.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_HIRAGANA, _HAN = re.compile("[ぁ-ゖ]"), re.compile("[\u3400-\u9fff]")
_OPENS_CHINESE_PHRASE = re.compile(
    "[在把被从從对對向给給和与與跟或但而因请請]|[但可]是|因[为為]|所以|如果|而且|然[后後]"
)


@dataclass(frozen=True, slots=True)
class Chunk:
    """A word with the loose punctuation that belongs to it: `text[start:end]`, which is never broken."""

    start: int
    end: int
    word: Word


def chunks_of(text: str, line: Line, words: Sequence[Word]) -> list[Chunk]:
    """Divide a line into the chunks that no row may break. A note or a phrase may be long, so it gives several."""
    cores = []
    for word in words:
        parts = [m.span() for m in re.finditer(r"\S+", word.text)] if word.status == "note" or " " in word.text else []
        for start, end in parts or [(0, word.char_end - word.char_start)]:
            cores.append((word.char_start + start, word.char_start + end, word))
    chunks, start = [], line.char_start
    for (_, after, word), (before, _, _) in pairwise(cores):
        end, next_start = _cut(text, after, before)
        chunks.append(Chunk(start, end, word))
        start = next_start
    return [*chunks, Chunk(start, line.char_end, words[-1])]


def _cut(text: str, after: int, before: int) -> Span:
    """The space to cut at in `text[after:before]`: the last one, unless something after an earlier one opens."""
    cut = (before, before)
    for space in re.finditer(r"[^\S\u00a0\u202f]+", text[after:before]):
        cut = (after + space.start(), after + space.end())
        mark = text[cut[1] : cut[1] + 1] or " "
        turn = mark in "-–—" and text[cut[0] - 1 : cut[0]] in _SENTENCE_ENDS
        if turn or mark in "¿¡#" or unicodedata.category(mark) in ("Ps", "Pi"):
            break
    return cut


class Breaker:
    """Finds the cheapest cuts by dynamic programming. A span (i, j) stands for `chunks[i:j]`."""

    def __init__(
        self, text: str, chunks: list[Chunk], max_chars: int, max_lines: int, max_seconds: float, label: str = ""
    ) -> None:
        """`label` takes room before the first chunk."""
        self._chunks, self._max_chars, self._max_lines, self._max_seconds = chunks, max_chars, max_lines, max_seconds
        texts = [squeeze(text[chunk.start : chunk.end]) for chunk in chunks]
        texts[0] = label + texts[0]
        self._spaces = [int(a.end < b.start) for a, b in pairwise(chunks)] + [0]
        self._offsets = [0, *accumulate(n_visible(t) + space for t, space in zip(texts, self._spaces, strict=True))]
        self._pauses = _pauses([chunk.word for chunk in chunks])
        self._costs = [
            max(0.0, _break_cost(texts[k], texts[k + 1], a, b, pause) - 12 * min(pause, 0.8))
            for k, ((a, b), pause) in enumerate(zip(pairwise(chunks), self._pauses, strict=False))
        ] + [0.0]
        # Where a row that starts at each chunk must end. A chunk that is wider than a row gets one to itself.
        self._reach, j = [], 0
        for i in range(len(chunks)):
            j = max(j, i + 1)
            while j < len(chunks) and self._width(i, j + 1) <= max_chars:
                j += 1
            self._reach.append(j)

    def cues(self) -> list[Span]:
        n = len(self._chunks)
        best, came_from = [0.0] + [math.inf] * n, [0] * (n + 1)
        for i in range(n):
            for j, cost in self._cues_from(i):
                if (i, j) == (0, n):
                    return [(0, n)]
                if best[i] + cost < best[j]:
                    best[j], came_from[j] = best[i] + cost, i
        spans = []
        while n:
            spans.append((came_from[n], n))
            n = came_from[n]
        return spans[::-1]

    def rows(self, first: int, stop: int) -> list[Span]:
        """Break a cue into as few rows as will hold it, of about one length."""
        n_rows, at = 0, first
        while at < stop:
            n_rows, at = n_rows + 1, self._reach[at]
        even = self._width(first, stop) / n_rows

        def row_cost(i: int, j: int) -> float:
            lonely = j - i == 1 and self._width(i, j) < even * 0.7
            return 40 * ((self._width(i, j) - even) / self._max_chars) ** 2 + 10 * lonely

        @cache
        def cheapest(i: int, left: int) -> tuple[float, tuple[int, ...]]:
            if left == 1:
                return (row_cost(i, stop) if self._reach[i] >= stop else math.inf), (i, stop)
            options: list[tuple[float, tuple[int, ...]]] = [(math.inf, ())]
            for j in range(i + 1, min(self._reach[i], stop - 1) + 1):
                cost, edges = cheapest(j, left - 1)
                options.append((cost + row_cost(i, j) + self._costs[j - 1], (i, *edges)))
            return min(options)

        return list(pairwise(cheapest(first, n_rows)[1]))

    def _cues_from(self, i: int) -> list[tuple[int, float]]:
        """Every end that a cue starting at chunk `i` can have, and that cue's cost."""
        stop = i
        for _ in range(self._max_lines):
            if (stop := self._reach[stop]) == len(self._chunks):
                break
        found, first_s, held = [], None, 0.0
        for j in range(i + 1, stop + 1):
            word = self._chunks[j - 1].word
            if word.start is not None and word.end is not None:
                if first_s is None:
                    first_s = word.start
                elif word.end - first_s > self._max_seconds:
                    break
            unused = max(0.0, 1 - self._width(i, j) / (self._max_chars * self._max_lines))
            cost = _CUE + held + self._costs[j - 1] + 8 * unused**3
            found.append((j, cost + _ORPHAN * (j - i == 1) + _NO_SPEECH * (first_s is None)))
            # A cue that runs on past a long pause or a full stop gives away what is not yet said.
            held += min(12.0, 8 * max(0.0, self._pauses[j - 1] - 0.5)) + 3 * (self._costs[j - 1] == _SENTENCE)
        return found

    def _width(self, i: int, j: int) -> int:
        return self._offsets[j] - self._offsets[i] - self._spaces[j - 1]


def _pauses(words: Sequence[Word]) -> list[float]:
    """The silence after each word. One that has notes in it counts before them, as they go with what follows."""
    pauses, next_start = [], None
    for word in reversed(words):
        pauses.append(0.0 if word.end is None or next_start is None else max(0.0, next_start - word.end))
        next_start = next_start if word.status == "note" else word.start
    return pauses[::-1]


def _break_cost(left: str, right: str, first: Chunk, second: Chunk, pause_s: float) -> float:
    before, after = first.word, second.word
    if before is after:
        return _INSIDE_PHRASE
    if (before.status == "note" and left.endswith((":", "："))) or _TITLE.fullmatch(left):
        return _BOUND
    if after.status == "note" and after.text.endswith((":", "：")):
        return _SENTENCE
    bare = left.rstrip(_CLOSERS)
    if bare.endswith(_SENTENCE_ENDS):
        return _CLAUSE if right[:1].islower() else _SENTENCE
    if bare.endswith(_CLAUSE_ENDS) or "note" in (before.status, after.status):
        return _CLAUSE
    if _UNSPACED.match(right) or _UNSPACED.match(left[-1:]):
        return _SENTENCE if pause_s >= _STOP_S else _unspaced_cost(left, right, first.end < second.start)
    left = left.lower()
    if _LEANS_FORWARD.fullmatch(left) or _OPENS_PHRASE.fullmatch(left):
        return _INSIDE_PHRASE
    if _OPENS_PHRASE.fullmatch(right):
        return _PHRASE
    # In languages that the lists do not cover, the shortest words are mostly articles and prepositions.
    return _ANYWHERE + 2 * (len(left) <= 3 and left.isascii())


def _unspaced_cost(left: str, right: str, has_space: bool) -> float:
    if _PARTICLE.match(right) or (left[-1:].isdigit() and _HAN.match(right)):  # a number keeps its measure word
        return _BOUND if not has_space or left[-1:].isdigit() else _PHRASE
    if has_space and _UNSPACED.match(left[-1:]) and _UNSPACED.match(right):  # there, a space is punctuation
        return _CLAUSE
    if _OPENS_CHINESE_PHRASE.fullmatch(left):
        return _INSIDE_PHRASE
    if _OPENS_CHINESE_PHRASE.fullmatch(right) or _HIRAGANA.match(left[-1:]):  # a Japanese phrase ends in kana
        return _PHRASE
    # A word that the dictionary lacks comes as single characters.
    return _INSIDE_PHRASE if _HAN.fullmatch(left) and _HAN.fullmatch(right) else _ANYWHERE
