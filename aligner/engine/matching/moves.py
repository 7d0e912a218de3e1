"""Find passages that are said elsewhere than where the text has them, and put the words in the order spoken.

The coarse path keeps to the text's order, so it leaves such a passage out and its speech to the transcription. A
sentence that was left out is looked up in what was heard. If that is beyond doubt it moves, with its neighbours.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from math import log
from typing import NamedTuple

import numba
import numpy as np

from aligner.engine.matching.anchors import find_hits
from aligner.engine.matching.emissions import Emissions, symbols_of
from aligner.engine.matching.fit import best_fit
from aligner.engine.matching.path import CoarsePath
from aligner.engine.model.windows import FRAME_S
from aligner.engine.policy import Policy
from aligner.engine.table import covered, runs_within, sums
from aligner.engine.transcription.table import Transcription
from aligner.engine.words import SENTENCE, Words

# All were chosen on held-out training speakers, with sentences moved, and with others that differ by a word.
_FIRM_GAIN = 0.6  # nats for each letter of a sentence that is where the path has it
_SHORTEST_RUN = 8  # unspoken words that count as a sentence in a text with no punctuation
_FEWEST_LETTERS, _LETTERS_PER_NAT = 10, 1.3  # the more text and speech there is to pair, the more a match needs
_FEWEST_HITS = 0.25  # for each letter of a sentence that is worth comparing
_DRIFT = 24  # letters by which what was heard may be out of step with a sentence
_SAME, _ALIKE = 0.75, 0.6  # shares of letters that were heard: for a sentence to move, and to go with a neighbour
_SAME_BY_SPELLING = 0.95  # for a sentence to move if there is no letter head to ask
# Nats by which a heard word must fit the sound better than the text's to be another word. The head tends to mishear
# as Whisper does, so a long sentence may have one that is spelt much like the text's, or as slight as "a".
_OTHER_WORD, _NEAR_WORD, _LONG_SENTENCE = 3.0, 9.0, 50
_LONG_PASSAGE = 80  # letters. A shorter one must not be only a part of a sentence that is said


class _Match(NamedTuple):
    """Sentences from `first` to `after` are the heard words from `start` to `end`."""

    first: int
    after: int
    start: int
    end: int


def in_spoken_order(words: Words, path: CoarsePath, heard: Transcription, by_head: Emissions, policy: Policy) -> Words:
    """Give the words with each moved passage where it is said. If none is, that is the same table."""
    if not (len(words) and len(heard)):
        return words
    gains = np.bincount(path.word + 1, path.gain, len(words) + 1)[1:]
    n_letters = np.bincount(path.entered_words, minlength=len(words))
    is_placed = n_letters > 0
    bounds = _sentence_bounds(words, is_placed)
    sentence = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    is_text = words.note[:, 0] < 0
    is_firm = np.bincount(sentence, gains - _FIRM_GAIN * n_letters) > 0
    is_firm &= 2 * np.bincount(sentence, is_placed & is_text) > np.bincount(sentence, is_text)
    is_loose = ~is_firm[sentence] & is_text
    if not is_loose.any():
        return words
    on_firm_text = np.append(is_firm[sentence], False)[path.word] & (path.gain > 0)
    is_free = sums(on_firm_text, heard.frames) < np.maximum(1, np.diff(symbols_of(heard.spelling)[1])[:, 0] / 2)

    passages = []  # each one's rows of the words, and its frames
    for number in np.intersect1d(words.recording[is_loose], heard.recording[is_free]).tolist():
        if words.transcripts[number].spans:  # a tier's intervals say where its lines are
            continue
        own, rows = heard.recording == number, np.flatnonzero(is_text & (words.recording == number))
        search = _Search.of(words[rows], sentence[rows], ~is_firm, heard[own], is_free[own], by_head, policy)
        for match in search.passages():
            first, after = bounds[[match.first, match.after]]
            start, end = search.heard.frames[[match.start, match.end - 1], [0, 1]]
            passages.append((first, after, start, end))
    if not passages:
        return words
    order = _order(words, sentence, np.array(passages), path, gains)
    return words if (np.diff(order) == 1).all() else words[order]


def _sentence_bounds(words: Words, is_placed: np.ndarray) -> np.ndarray:
    """List each sentence's first row, and then the number of rows."""
    opens = np.append((words.breaks == SENTENCE) | (np.diff(words.recording, prepend=-1) > 0), True)
    sentence = opens[:-1].cumsum() - 1
    spans = runs_within(~is_placed, sentence)
    spans = spans[np.diff(spans)[:, 0] >= _SHORTEST_RUN]
    opens[spans[np.bincount(sentence, is_placed)[sentence[spans[:, 0]]] >= _SHORTEST_RUN]] = True
    return np.flatnonzero(opens)


def _order(words: Words, sentence: np.ndarray, passages: np.ndarray, path: CoarsePath, gains: np.ndarray) -> np.ndarray:
    """List the rows with each of the `passages` [n, 4] after the last word that is borne out before its frames."""
    is_moved = covered(passages[:, :2], len(words))
    frames = np.flatnonzero(path.entered & ~covered(passages[:, 2:], len(path.word)))
    frames = frames[(~is_moved & (gains > 0))[path.word[frames]]]
    place, time = np.arange(len(words), dtype=float), np.zeros(len(words))
    for first, after, start, _ in passages.tolist():
        low, high = words.bounds[words.recording[first] + np.arange(2)]
        n_before = np.searchsorted(frames, start)
        before = path.word[frames[n_before - 1]] if n_before else -1
        following = path.word[frames[n_before]] if n_before < len(frames) else high
        if before < low:
            before = low - 1
        elif following >= high or sentence[following] != sentence[before]:
            before = np.searchsorted(sentence, sentence[before], "right") - 1
        place[first:after], time[first:after] = before + 0.5, start
    return np.lexsort((time, place, words.recording))


@dataclass(frozen=True)
class _Search:
    """One recording's text without its notes, and what was heard in it."""

    words: Words
    sentence: np.ndarray  # for each word
    text: np.ndarray  # the symbols of the words
    text_edges: np.ndarray  # [words + 1]: where each starts in those
    is_loose: np.ndarray  # for each sentence: whether the path has found no good place for it
    heard: Transcription
    said: np.ndarray  # the symbols of the heard words
    said_edges: np.ndarray
    is_free: np.ndarray  # for each heard word: whether no firm sentence has its sound
    by_head: Emissions
    policy: Policy

    @classmethod
    def of(
        cls,
        words: Words,
        sentence: np.ndarray,
        is_loose: np.ndarray,
        heard: Transcription,
        is_free: np.ndarray,
        by_head: Emissions,
        policy: Policy,
    ) -> "_Search":
        (text, spans), (said, said_spans) = symbols_of(words.spelling), symbols_of(heard.spelling)
        text_edges, said_edges = np.append(0, spans[:, 1]), np.append(0, said_spans[:, 1])
        return cls(words, sentence, text, text_edges, is_loose, heard, said, said_edges, is_free, by_head, policy)

    def passages(self) -> list[_Match]:
        """Find the sentences that are beyond doubt, the longest first, and let each take its neighbours along."""
        is_open, is_unclaimed, found = self.is_loose.copy(), np.ones(len(self.heard), bool), []
        for seed in sorted(self._seeds(), key=lambda match: match.start - match.end):
            if not (is_open[seed.first] and is_unclaimed[seed.start : seed.end].all()):
                continue
            match = self._grown(self._grown(seed, 1, is_open, is_unclaimed), -1, is_open, is_unclaimed)
            if len(self._letters(match.first, match.after)) >= _LONG_PASSAGE or self._stands_alone(match):
                is_open[match.first : match.after] = is_unclaimed[match.start : match.end] = False
                found.append(match)
        return found

    def _seeds(self) -> Iterator[_Match]:
        """Yield the loose sentences that the text has once, and that are said once where no other sentence is."""
        written = _as_text(self.text)
        for number, places in self._candidates().items():
            letters = self._letters(number, number + 1)
            compared = (self._compared(number, low - _DRIFT, high + len(letters) + _DRIFT) for low, high in places)
            matches = {match for match, share in compared if share >= _SAME and self._is_mostly_free(match)}
            matches = {match for match in matches if self._says_the_same(match)}
            if len(matches) != 1 or written.count(_as_text(letters)) > 1:
                continue
            (match,) = matches
            said = _as_text(self.said[self.said_edges[match.start] : self.said_edges[match.end]])
            # What was heard may be another line of the text, said once more.
            if said in _as_text(letters) or said not in written:
                yield match

    def _candidates(self) -> dict[int, list[tuple[int, int]]]:
        """By loose sentence: the ranges of heard letters at which it may start, to go by runs that both share."""
        owner = self.sentence.repeat(np.diff(self.text_edges))
        loose = np.flatnonzero(self.is_loose[owner])
        at_heard, at_loose, *_ = find_hits(self.said, self.text[loose])
        if not len(at_heard):
            return {}
        number = owner[loose[at_loose]]
        start = at_heard - (loose[at_loose] - np.searchsorted(owner, number))
        order = np.lexsort((start, number))
        number, start = number[order], start[order]
        firsts = np.flatnonzero(np.append(True, (np.diff(number) > 0) | (np.diff(start) > _DRIFT // 2)))
        afters = np.append(firsts[1:], len(start))
        n_letters = np.bincount(owner)[number[firsts]]
        n_pairs = len(loose) * max(1, np.diff(self.said_edges)[self.is_free].sum())
        is_likely = n_letters >= max(_FEWEST_LETTERS, _LETTERS_PER_NAT * log(n_pairs))
        is_likely &= afters - firsts >= _FEWEST_HITS * n_letters
        found: dict[int, list[tuple[int, int]]] = {}
        for first, after in zip(firsts[is_likely].tolist(), afters[is_likely].tolist(), strict=True):
            found.setdefault(int(number[first]), []).append((int(start[first]), int(start[after - 1])))
        return found

    def _rows(self, first: int, after: int) -> slice:
        return slice(*np.searchsorted(self.sentence, [first, after]))

    def _letters(self, first: int, after: int) -> np.ndarray:
        rows = self._rows(first, after)
        return self.text[self.text_edges[rows.start] : self.text_edges[rows.stop]]

    def _compared(self, number: int, low: int, high: int) -> tuple[_Match, float]:
        """Find the heard words between two letters that are most like a sentence, and the share of it that they say."""
        letters = self._letters(number, number + 1)
        first = min(int(np.searchsorted(self.said_edges, low)), len(self.heard))
        edges = self.said_edges[first : max(first + 1, np.searchsorted(self.said_edges, high, "right"))]
        is_edge = np.zeros(edges[-1] - edges[0] + 1, bool)
        is_edge[edges - edges[0]] = True
        start, end, n_edits = _nearest_run(letters, self.said[edges[0] : edges[-1]], is_edge)
        rows = first + np.searchsorted(edges - edges[0], [start, end])
        return _Match(number, number + 1, *rows.tolist()), 1 - n_edits / len(letters)

    def _is_mostly_free(self, match: _Match) -> bool:
        return 2 * self.is_free[match.start : match.end].sum() > match.end - match.start

    def _says_the_same(self, match: _Match) -> bool:
        """Tell whether Whisper only misheard or respelt the words in which it differs. The letter head judges."""
        own, said = self.words.spelling[self._rows(match.first, match.after)], self.heard[match.start : match.end]
        if not self.by_head.has_letters:
            return _likeness(own, said.spelling) >= _SAME_BY_SPELLING
        start, end = said.frames[0, 0] - self.policy.reach, said.frames[-1, 1] + self.policy.reach
        scores = self.by_head.scores[max(start, 0) : end].float().cpu().numpy()
        letters = self._letters(match.first, match.after)
        as_written = best_fit(scores, letters)
        own_keys, said_keys = ([word.key for word in each] for each in (own, said.spelling))
        for kind, a, a_end, b, b_end in SequenceMatcher(None, own_keys, said_keys, autojunk=False).get_opcodes():
            if kind == "equal":
                continue
            ours, theirs = own[a:a_end], said.spelling[b:b_end]
            digits = ["".join(filter(str.isdigit, "".join(word.key for word in each))) for each in (ours, theirs)]
            if all(digits) and digits[0] != digits[1]:
                return False
            if len(ours) and len(theirs) and any(word.abbreviated for word in (*ours, *theirs)):
                continue  # perhaps one spells the other out
            as_heard = best_fit(scores, symbols_of(np.concatenate([own[:a], theirs, own[a_end:]]))[0])
            is_slight = len(ours) == len(theirs) == 1 and max(len(ours[0].key), len(theirs[0].key)) <= 3
            is_near = len(letters) >= _LONG_SENTENCE and (is_slight or _likeness(ours, theirs) >= _ALIKE)
            if as_heard - as_written > (_NEAR_WORD if is_near else _OTHER_WORD):
                return False
        return True

    def _grown(self, match: _Match, direction: int, is_open: np.ndarray, is_unclaimed: np.ndarray) -> _Match:
        """Add the sentences after (1) or before (-1) a passage for as long as something like each is said there."""
        number = match.after if direction > 0 else match.first - 1
        n_passed = 0  # sentences since the last that was heard: one may be unspoken or misheard
        while self.sentence[0] <= number <= self.sentence[-1] and is_open[number] and n_passed < 2:
            if n_letters := len(self._letters(number, number + 1)):
                passed = self._letters(match.after, number) if direction > 0 else self._letters(number + 1, match.first)
                edge = self.said_edges[match.end if direction > 0 else match.start]
                far = edge + direction * (len(passed) + n_letters + min(n_letters, _DRIFT))
                other, share = self._compared(number, min(edge, far), max(edge, far))
                is_telling = not n_passed or n_letters >= _FEWEST_LETTERS
                start, end = min(match.start, other.start), max(match.end, other.end)
                n_passed += 1
                if share >= _ALIKE and is_telling and is_unclaimed[start:end].all() and self._is_mostly_free(other):
                    match = _Match(min(match.first, number), max(match.after, number + 1), start, end)
                    n_passed = 0
            number += direction
        return match

    def _stands_alone(self, match: _Match) -> bool:
        """Tell whether a mark, a pause or the text's own speech lies at both ends of what was heard."""
        heard = self.heard
        for after, outside in ((match.start, match.start - 1), (match.end, match.end)):
            if 0 < after < len(heard) and self.is_free[outside] and not heard.spelling[after - 1].mark:
                pause_s = (heard.frames[after, 0] - heard.frames[after - 1, 1]) * FRAME_S
                if pause_s < self.policy.shortest_pause_s:
                    return False
        return True


def _likeness(ours: np.ndarray, theirs: np.ndarray) -> float:
    """The share of their letters that two runs of words have in common."""
    return SequenceMatcher(None, _as_text(symbols_of(ours)[0]), _as_text(symbols_of(theirs)[0]), autojunk=False).ratio()


def _as_text(symbols: np.ndarray) -> bytes:
    return symbols.astype(np.uint8).tobytes()


@numba.njit(cache=True, nogil=True)
def _nearest_run(letters: np.ndarray, said: np.ndarray, is_edge: np.ndarray) -> tuple[int, int, int]:
    """Find the run of `said` between two edges with the least edit distance to the `letters`, and that distance."""
    costs, starts = np.arange(len(letters) + 1), np.zeros(len(letters) + 1, np.int64)
    best = 0, 0, len(letters)
    for at in range(1, len(said) + 1):
        diagonal, diagonal_start = costs[0], starts[0]
        costs[0] += 1
        for n in range(1, len(letters) + 1):
            cost, start = diagonal + (letters[n - 1] != said[at - 1]), diagonal_start
            diagonal, diagonal_start = costs[n], starts[n]
            if diagonal + 1 < cost:
                cost, start = diagonal + 1, diagonal_start
            if costs[n - 1] + 1 < cost:
                cost, start = costs[n - 1] + 1, starts[n - 1]
            costs[n], starts[n] = cost, start
        if is_edge[at]:
            if costs[-1] < best[2]:
                best = starts[-1], at, costs[-1]
            for n in range(len(letters) + 1):
                if n < costs[n]:
                    costs[n], starts[n] = n, at
    return best
