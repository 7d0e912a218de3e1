"""Cutting one transcript line into cues and rows, at the places where a reader would pause."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise

from aligner.base.strings import n_visible, squeeze
from aligner.formats.subtitles.bonds import bonds, key_of
from aligner.formats.subtitles.grammar import Grammar, grammar_of
from aligner.result import Alignment, Line, Word

Span = tuple[int, int]

# What it costs to break after a word. The other costs are weighed against these.
SENTENCE, CLAUSE, PHRASE, ANYWHERE, INSIDE_PHRASE, BOUND = 0.0, 3.0, 7.0, 11.0, 17.0, 60.0
CUE, ORPHAN, NO_SPEECH, OVER_LIMIT = 4.0, 40.0, 200.0, 1000.0
TERM_ON_TWO_ROWS = 20.0
STOP_S = 0.4  # a pause that stands for a full stop in scripts with no spaces, where Whisper often writes none

CLOSERS = "\"'”’»«›)]}」』）》〉】 "
SENTENCE_ENDS = tuple(".!?…。！？؟।॥۔։።♪")
CLAUSE_ENDS = tuple(",;:—–、，；：،؛")
PARTICLE = re.compile("[ぁ-ゖー々的了着过過們们吗嗎呢吧]")
# Scripts with no spaces between words: Thai, Lao, Burmese, Khmer, kana and Han.
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
# The two characters around a break inside a numeral, a date, a number with its measure word, or a name in katakana.
ONE_TERM = re.compile("[0-9０-９〇二三四五六七八九十百千万萬亿億两兩第・].|[年月時时点][0-9０-９]|[ァ-ヺー][ァ-ヺ]")
HIRAGANA, HAN = re.compile("[ぁ-ゖ]"), re.compile("[\u3400-\u9fff]")
OPENS_CHINESE_PHRASE = re.compile(
    "[在把被从從对對向给給和与與跟或但而因请請]|[但可]是|因[为為]|所以|如果|而且|然[后後]"
)


@dataclass(frozen=True, slots=True)
class Chunk:
    """A word with the loose punctuation that belongs to it: `text[start:end]`, which is never broken.

    `label` is shown before it. `wish` is the break that has to come before it: "cue", "row" or "none".
    """

    start: int
    end: int
    word: Word
    line: Line
    label: str = ""
    wish: str | None = None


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
        chunks.append(Chunk(start, end, word, line))
        start = next_start
    return [*chunks, Chunk(start, line.char_end, words[-1], line)]


def _cut(text: str, after: int, before: int) -> Span:
    """The space to cut at in `text[after:before]`: the last, unless an earlier one ends a row or something opens."""
    cut = (before, before)
    for space in re.finditer(r"[^\S\u00a0\u202f]+", text[after:before]):
        cut = (after + space.start(), after + space.end())
        mark = text[cut[1] : cut[1] + 1] or " "
        turn = mark in "-–—" and text[cut[0] - 1 : cut[0]] in SENTENCE_ENDS
        if turn or "\n" in space[0] or mark in "¿¡#" or unicodedata.category(mark) in ("Ps", "Pi"):
            break
    return cut


class Breaker:
    """Finds the cheapest cuts by dynamic programming. A span (i, j) stands for `chunks[i:j]`."""

    _prefers_one_cue = True
    _orphan_cost = ORPHAN

    def __init__(
        self, alignment: Alignment, chunks: Sequence[Chunk], max_chars: int, max_lines: int, max_seconds: float
    ) -> None:
        """The chunks may wish for "row" or "none". Whoever calls has already cut them at each "cue"."""
        self._chunks, self._max_chars, self._max_lines, self._max_seconds = chunks, max_chars, max_lines, max_seconds
        texts = [squeeze(alignment.text[chunk.start : chunk.end]) for chunk in chunks]
        self._wishes = [*(chunk.wish for chunk in chunks), None]
        self._spaces = [int(a.end < b.start) for a, b in pairwise(chunks)] + [0]
        widths = (n_visible(chunk.label + text) for chunk, text in zip(chunks, texts, strict=True))
        self._offsets = [0, *accumulate(width + space for width, space in zip(widths, self._spaces, strict=True))]
        self._pauses = _pauses([chunk.word for chunk in chunks])
        grammar = grammar_of(chunks[0].line.language or alignment.language)
        bound = bonds(texts, grammar)
        self._costs = [
            max(0.0, _break_cost(texts[k], texts[k + 1], a, b, pause, bound[k], grammar) - 12 * min(pause, 0.8))
            for k, ((a, b), pause) in enumerate(zip(pairwise(chunks), self._pauses, strict=False))
        ] + [0.0]
        self._reach = [self._row_end(i) for i in range(len(chunks))]
        self._whole_reach = [_last_free(bound, i, end) for i, end in enumerate(self._reach)]

    def cues(self) -> list[Span]:
        n = len(self._chunks)
        best, came_from = [0.0] + [math.inf] * n, [0] * (n + 1)
        for i in range(n):
            for j, cost in self._cues_from(i):
                if (i, j) == (0, n) and self._prefers_one_cue:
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
            uneven = (self._width(i, j) - even) / self._max_chars
            return 40 * uneven * uneven + 10 * lonely

        @cache
        def cheapest(i: int, left: int) -> tuple[float, tuple[int, ...]]:
            if left == 1:
                return (row_cost(i, stop) if self._reach[i] >= stop else math.inf), (i, stop)
            options: list[tuple[float, tuple[int, ...]]] = [(math.inf, ())]
            for j in range(i + 1, min(self._reach[i], stop - 1) + 1):
                if self._wishes[j] == "none":
                    continue
                cost, edges = cheapest(j, left - 1)
                options.append((cost + row_cost(i, j) + self._costs[j - 1], (i, *edges)))
            return min(options)

        return list(pairwise(cheapest(first, n_rows)[1]))

    def _row_end(self, i: int) -> int:
        """Where a row that starts at chunk `i` must end. What is too wide and cannot be broken gets a row to itself."""
        end = 0
        for j in range(i + 1, len(self._chunks) + 1):
            if end and self._width(i, j) > self._max_chars:
                break
            if self._wishes[j] != "none":
                end = j
            if self._wishes[j] == "row":
                break
        return end

    def _cues_from(self, i: int) -> list[tuple[int, float]]:
        """Every end that a cue starting at chunk `i` can have, and that cue's cost.

        It goes past the limits only if a person's wishes leave it no end within them.
        """
        stop = self._cue_end(i, self._reach)
        found: list[tuple[int, float]] = []
        first_s, held = None, 0.0
        for j in range(i + 1, len(self._chunks) + 1):
            word = self._chunks[j - 1].word
            is_over = j > stop
            if word.start is not None and word.end is not None:
                if first_s is None:
                    first_s = word.start
                elif word.end - first_s > self._max_seconds:
                    is_over = True
            if is_over and found:
                break
            if self._wishes[j] is None:
                cost = CUE + held + self._costs[j - 1] + self._size_cost(i, j)
                cost += self._orphan_cost * (j - i == 1) + NO_SPEECH * (first_s is None)
                found.append((j, cost + OVER_LIMIT * is_over))
            held += self._cost_of_running_on(j - 1)
        return found

    def _cue_end(self, i: int, row_ends: list[int]) -> int:
        """Where a cue that starts at chunk `i` ends, if each of its rows goes as far as `row_ends` lets it."""
        for _ in range(self._max_lines):
            if (i := row_ends[i]) == len(self._chunks):
                break
        return i

    def _size_cost(self, i: int, j: int) -> float:
        """A cue should be well filled, but not so full that its rows have to part a term."""
        unused = max(0.0, 1 - self._width(i, j) / (self._max_chars * self._max_lines))
        parts_term = j > self._cue_end(i, self._whole_reach)
        return 8 * unused * unused * unused + (TERM_ON_TWO_ROWS if parts_term else 0.0)

    def _cost_of_running_on(self, k: int) -> float:
        """A cue that runs on past a long pause or a full stop after chunk `k` gives away what is not yet said."""
        return min(12.0, 8 * max(0.0, self._pauses[k] - 0.5)) + 3 * (self._costs[k] == SENTENCE)

    def _width(self, i: int, j: int) -> int:
        return self._offsets[j] - self._offsets[i] - self._spaces[j - 1]


class ShortBreaker(Breaker):
    """Cuts captions of a few words. One takes a second row only where that keeps a phrase or a term whole."""

    _prefers_one_cue = False
    _orphan_cost = 3.0

    def _size_cost(self, i: int, j: int) -> float:
        excess = self._width(i, j) / self._max_chars - 0.85
        # A term that is too long for a row is better on two than in two cues.
        row_breaks = sum(min(self._costs[end - 1], BOUND / 2) for _, end in self.rows(i, j)[:-1])
        return (10 if excess > 0 else 6) * excess * excess + row_breaks

    def _cost_of_running_on(self, k: int) -> float:
        return min(30.0, 40 * max(0.0, self._pauses[k] - 0.2)) + 8 * max(0.0, CLAUSE + 1 - self._costs[k])


def _last_free(bound: list[bool], start: int, end: int) -> int:
    """Move a row's end back until it parts no term, unless one term fills the row."""
    return next((j for j in range(end, start, -1) if j > len(bound) or not bound[j - 1]), end)


def _pauses(words: Sequence[Word]) -> list[float]:
    """The silence after each word. One that has notes in it counts before them, as they go with what follows."""
    pauses, next_start = [], None
    for word in reversed(words):
        pauses.append(0.0 if word.end is None or next_start is None else max(0.0, next_start - word.end))
        next_start = next_start if word.status == "note" else word.start
    return pauses[::-1]


def _break_cost(
    left: str, right: str, first: Chunk, second: Chunk, pause_s: float, is_bound: bool, grammar: Grammar
) -> float:
    before, after = first.word, second.word
    if before is after:
        return BOUND if is_bound else INSIDE_PHRASE
    if before.status == "note" and left.endswith((":", "：")):
        return BOUND
    if after.status == "note" and after.text.endswith((":", "：")):
        return SENTENCE
    if is_bound and "note" not in (before.status, after.status):
        return BOUND
    bare = left.rstrip(CLOSERS)
    if bare.endswith(SENTENCE_ENDS):
        return CLAUSE if right[:1].islower() else SENTENCE
    if bare.endswith(CLAUSE_ENDS) or "note" in (before.status, after.status):
        return CLAUSE
    if UNSPACED.match(right) or UNSPACED.match(left[-1:]):
        return SENTENCE if pause_s >= STOP_S else _unspaced_cost(left, right, first.end < second.start)
    left, right = key_of(left), key_of(right)
    if left in grammar.leans or left in grammar.opens or right.rstrip(".,;:!?") in grammar.trails:
        return INSIDE_PHRASE
    if right in grammar.opens:
        return PHRASE
    # In languages that the lists do not cover, the shortest words are mostly articles and prepositions.
    return ANYWHERE + 2 * (len(left) <= 3 and left.isascii())


def _unspaced_cost(left: str, right: str, has_space: bool) -> float:
    if PARTICLE.match(right):
        return PHRASE if has_space else BOUND
    if not has_space and ONE_TERM.fullmatch(left[-1:] + right[:1]):
        return BOUND
    if has_space and UNSPACED.match(left[-1:]) and UNSPACED.match(right):  # there, a space is punctuation
        return CLAUSE
    if OPENS_CHINESE_PHRASE.fullmatch(left):
        return INSIDE_PHRASE
    if OPENS_CHINESE_PHRASE.fullmatch(right) or HIRAGANA.match(left[-1:]):  # a Japanese phrase ends in kana
        return PHRASE
    # A word that the dictionary lacks comes as single characters.
    return INSIDE_PHRASE if HAN.fullmatch(left) and HAN.fullmatch(right) else ANYWHERE
