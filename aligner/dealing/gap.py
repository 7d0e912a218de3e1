"""Settle a gap between two anchors: which of its words are spoken after all, and in which window."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numba
import numpy as np

from aligner.dealing.trial import Phrase, Trials
from aligner.dealing.words import Text
from aligner.model.window import Window
from aligner.text.match import CLAUSE, SENTENCE

NOWHERE = -1
_LONGEST_PHRASE = 14  # words
_PHRASES_TRIED = 8  # on each side of where a window's words are expected
_CONTEXT = 10  # words
_SWITCH_COSTS = np.array([5.0, 3.5, 1.0, 0.5])  # to go from spoken to unspoken or back, by kind of break
_UNTRIED = -1e3
_CROWDED = 1.3


@dataclass(frozen=True)
class Gap:
    """The words between two anchors, and the windows from one anchor's to the other's.

    `bars` is the support that a word needs in each window, and `room` the letters that could be spoken there.
    """

    text: Text
    language: str
    words: np.ndarray
    windows: Sequence[Window]
    bars: np.ndarray
    room: np.ndarray
    before: Sequence[int]  # the anchors that come before it in the first window
    opens: bool  # whether any anchor comes before
    closes: bool

    @cached_property
    def letters(self) -> np.ndarray:
        return self.text.n_letters[self.words]

    @cached_property
    def shares(self) -> tuple[np.ndarray, np.ndarray]:
        """How far through the gap each word is, and each window's edges are, from 0 to 1."""
        letters = self.letters
        return (letters.cumsum() - letters / 2) / letters.sum(), np.append(0, self.room.cumsum()) / self.room.sum()

    @cached_property
    def trials(self) -> list[tuple[range, int, Phrase]]:
        """Which words to try in which window: the phrases near either end of that window's share."""
        starts, (place, edges), wanted = _phrase_starts(self.text.breaks[self.words]), self.shares, []
        middles = np.searchsorted(place[starts[:-1]], edges).tolist()
        for column, ends in enumerate(pairwise(middles)):
            near = {
                p
                for end in ends
                for p in range(max(0, end - _PHRASES_TRIED), min(len(starts) - 1, end + _PHRASES_TRIED))
            }
            for p in sorted(near):
                rows, context = range(starts[p], starts[p + 1]), self.before[-_CONTEXT:] if p == column == 0 else []
                words = tuple(self.text.spellings[w] for w in (*context, *self.words[rows]))
                wanted.append((rows, column, Phrase(self.language, words)))
        return wanted


def settle(gap: Gap, trials: Trials) -> tuple[np.ndarray, np.ndarray]:
    """Each word's window among the gap's or NOWHERE, and its support there. The gap's trials have been held."""
    text, letters, (place, edges) = gap.text, gap.letters, gap.shares
    breaks = text.breaks[gap.words]
    # A book's worth of untried words need not be walked through.
    rows = np.array(sorted({row for tried, *_ in gap.trials for row in tried}))
    supports = np.full((len(rows), len(gap.windows)), _UNTRIED, np.float32)
    for tried, column, phrase in gap.trials:
        supports[np.searchsorted(rows, tried), column] = trials.support(gap.windows[column], phrase)[-len(tried) :]
    # Where the sound says little, words go where their share of the text meets that share of the speech.
    astray = np.maximum(edges[:-1] - place[rows, None], place[rows, None] - edges[1:]).clip(0) * len(gap.windows)
    after = text.breaks[gap.words[-1] + 1] if gap.words[-1] + 1 < len(text.breaks) else SENTENCE
    costs = _SWITCH_COSTS[np.append(breaks[rows], after)]
    gains = supports - gap.bars - 0.2 * astray.clip(max=1)
    columns = _best_route(gains, costs, gap.opens, gap.closes)

    places, support = np.full(len(gap.words), NOWHERE), np.zeros(len(gap.words))
    kept = columns != NOWHERE
    columns[kept] = _evened_out(columns[kept], gains[kept], letters[rows[kept]], gap.room)
    places[rows[kept]], support[rows[kept]] = columns[kept], supports[kept, columns[kept]]
    return places, support


def _phrase_starts(breaks: np.ndarray) -> np.ndarray:
    """Sentences and lines, with long ones cut at a clause if there is one. The last entry is the end."""
    starts = []
    firsts = np.append(0, np.flatnonzero(breaks[1:] >= SENTENCE) + 1).tolist()
    for first, end in zip(firsts, [*firsts[1:], len(breaks)], strict=True):
        starts.append(first)
        while end - first > _LONGEST_PHRASE:
            clauses = np.flatnonzero(breaks[first + 5 : first + 11] == CLAUSE)
            first += 5 + int(clauses[-1]) if len(clauses) else 10
            starts.append(first)
    return np.array([*starts, len(breaks)])


def _evened_out(columns: np.ndarray, gains: np.ndarray, letters: np.ndarray, room: np.ndarray) -> np.ndarray:
    """Raises the price of a window that got more than its share, until the words that care least move on.

    A refrain is supported wherever it is sung, so support alone may put every repeat in one window.
    """
    prices, share = np.zeros(len(room)), room / room.sum() * letters.sum()
    for _ in range(8):
        crowded = np.bincount(columns, letters, len(room)) > _CROWDED * share + 15
        if not crowded.any():
            break
        prices += 0.25 * crowded
        columns = _best_route(gains - prices - _UNTRIED / 2, np.zeros(len(gains) + 1), False, False)  # none is left out
    return columns


@numba.njit(cache=True, nogil=True)
def _best_route(gains: np.ndarray, switch_costs: np.ndarray, opens: bool, closes: bool) -> np.ndarray:
    """The column that each row takes, or NOWHERE, for the greatest total. Columns never go back."""
    n_rows, n_columns = gains.shape
    totals = np.zeros(2 * n_columns)  # by whether the last word was left out or kept, and then by its column
    totals[:n_columns] = -np.inf if opens else 0
    sources = np.zeros((n_rows, 2 * n_columns), np.int32)
    best, best_state = np.empty(2), np.empty(2, np.int32)  # of each kind, in the columns so far
    for row in range(n_rows):
        best[:] = -np.inf
        for column in range(n_columns):
            for kept in range(2):
                state = kept * n_columns + column
                if totals[state] >= best[kept]:
                    best[kept], best_state[kept] = totals[state], state
            for kept in range(2):
                state, switched = kept * n_columns + column, best[1 - kept] - switch_costs[row]
                totals[state] = max(switched, best[kept]) + kept * gains[row, column]
                sources[row, state] = best_state[1 - kept if switched > best[kept] else kept]
    for column in range(n_columns):
        totals[column] -= switch_costs[-1] * closes
    route, reached = np.empty(n_rows, np.int64), totals.argmax()
    for row in range(n_rows - 1, -1, -1):
        route[row] = reached - n_columns if reached >= n_columns else NOWHERE
        reached = sources[row, reached]
    return route
