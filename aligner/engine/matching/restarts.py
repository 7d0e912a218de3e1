"""A Viterbi path through a few words that may go back to the start of any of them, as a speaker who stumbles does."""

from itertools import chain
from typing import NamedTuple

import numba
import numpy as np

from aligner.base.threads import map_together
from aligner.engine.networks.encoder_heads import N_CLASSES

_NEVER = -1e9
_STRETCHES_AT_ONCE = 32  # for a thread
_FLANK = 3  # frames beside the takes, where the rest of some other word would show
_LEAST_HEARD = 0.5  # of the letters of the word with which a second take opens
_COST = 1.5  # nats, for going back. It only has to keep the path from dithering


class Restarts(NamedTuple):
    """A row for each place where a path goes back, and so reads some letters twice."""

    letters: np.ndarray  # [2]: the first of those symbols, and one past the last
    frames: np.ndarray  # [4]: where each take starts and ends
    lead: np.ndarray  # the nats that reading them twice gains
    misfit: np.ndarray  # the nats by which the path there falls short of what the head would read freely
    rest: np.ndarray  # the nats for the rest of their last word, after the second take: none if it is silent


def find_restarts(
    scores: np.ndarray, ends: np.ndarray, symbols: np.ndarray, opens: np.ndarray, spans: np.ndarray
) -> Restarts:
    """Read each stretch of `scores`, up to its end, as its span of the `symbols`. `opens` marks where words start."""
    frames = np.column_stack([np.append(0, ends)[:-1], ends])

    def read(first: int) -> list[float]:
        some = slice(first, first + _STRETCHES_AT_ONCE)
        return _restarts(scores, frames[some], symbols, opens, spans[some])

    found = map_together(read, range(0, len(ends), _STRETCHES_AT_ONCE))
    rows = np.fromiter(chain.from_iterable(found), float).reshape(-1, 9)
    return Restarts(rows[:, :2].astype(int), rows[:, 2:6].astype(int), *rows[:, 6:].T)


@numba.njit(cache=True, nogil=True)
def _restarts(
    scores: np.ndarray, stretches: np.ndarray, symbols: np.ndarray, opens: np.ndarray, spans: np.ndarray
) -> list[float]:
    """List the columns of `Restarts`, one row after another."""
    found = [0.0][:0]
    for i in range(len(stretches)):
        origin, first, after = stretches[i, 0], spans[i, 0], spans[i, 1]
        frames, own = scores[origin : stretches[i, 1]], symbols[first:after]
        gain = _gain_of_going_back(frames, own, opens[first:after])
        if gain < 1e-6:
            continue
        states = _best_states(frames, own, opens[first:after])
        edges = [0] + [t for t in range(1, len(states)) if states[t] < states[t - 1]] + [len(states)]
        share = gain / max(len(edges) - 2, 1) + _COST
        for n in range(1, len(edges) - 1):
            low, high = states[edges[n]] // 2, states[edges[n] - 1] // 2
            low = _first_said_again(frames, own, opens[first:after], states, edges[n], edges[n + 1], low, high)
            one = _take(frames, own, states, edges[n - 1], edges[n], low, high)
            two = _take(frames, own, states, edges[n], edges[n + 1], low, high)
            lead = min(share, min(one[2], two[2]) + _COST)  # a take that is hardly there proves little
            for value in (
                first + low,
                first + high,
                origin + one[0],
                origin + one[1],
                origin + two[0],
                origin + two[1],
            ):
                found.append(float(value))
            found.append(lead)
            found.append(_misfit(frames, own, states, one[0] - _FLANK, two[1] + _FLANK))
            word_end = high
            while word_end < len(own) and not opens[first + word_end]:
                word_end += 1
            found.append(_take(frames, own, states, edges[n], edges[n + 1], high, word_end)[2])
    return found


@numba.njit(cache=True, nogil=True)
def _first_said_again(
    scores: np.ndarray,
    symbols: np.ndarray,
    opens: np.ndarray,
    states: np.ndarray,
    start: int,
    end: int,
    low: int,
    high: int,
) -> int:
    """Move `low` past the words that are not heard between two frames, but not past the last one before `high`.

    To explain a stray letter between the takes, the path may go back too far and hurry through words that are not said.
    """
    is_heard = np.zeros(len(symbols), np.bool_)
    for t in range(start, end):
        if states[t] % 2 and scores[t, symbols[states[t] // 2]] > scores[t, 0]:
            is_heard[states[t] // 2] = True
    for following in range(low + 1, high):
        if opens[following]:
            if is_heard[low:following].mean() >= _LEAST_HEARD:
                break
            low = following
    return low


@numba.njit(cache=True, nogil=True)
def _take(
    scores: np.ndarray, symbols: np.ndarray, states: np.ndarray, start: int, end: int, low: int, high: int
) -> tuple[int, int, float]:
    """Find the frames of the symbols from `low` to `high`, and their lead over blanks."""
    while start < end and states[start] <= 2 * low:
        start += 1
    while start < end and (states[end - 1] >= 2 * high or states[end - 1] % 2 == 0):
        end -= 1
    support = 0.0
    for t in range(start, end):
        if states[t] % 2:
            support += scores[t, symbols[states[t] // 2]] - scores[t, 0]
    return start, end, support


@numba.njit(cache=True, nogil=True)
def _misfit(scores: np.ndarray, symbols: np.ndarray, states: np.ndarray, start: int, end: int) -> float:
    """Add up what the path loses between two frames, against the best letter or blank at each."""
    total = 0.0
    for t in range(max(start, 0), min(end, len(states))):
        best = scores[t, 0]
        for symbol in range(1, N_CLASSES):
            best = max(best, scores[t, symbol])
        total += best - scores[t, symbols[states[t] // 2] if states[t] % 2 else 0]
    return total


@numba.njit(cache=True, nogil=True, fastmath=True)
def _gain_of_going_back(scores: np.ndarray, symbols: np.ndarray, opens: np.ndarray) -> float:
    """Score the path of `_best_states`, less the best that never goes back. With no trace, this is far quicker."""
    size = len(symbols)
    on, after = np.full((size + 1, 2), _NEVER), np.full((size + 1, 2), _NEVER)  # by symbols entered, and by path
    after[0] = 0.0
    for t in range(len(scores)):
        blank, later = scores[t, 0], _NEVER
        for n in range(size, 0, -1):
            own, later = scores[t, symbols[n - 1]], max(later, after[n, 0])
            back = later - _COST if opens[n - 1] else _NEVER
            for path in range(2):
                ready = max(max(on[n - 1, path], after[n - 1, path]), _NEVER if path else back)
                after[n, path] = max(after[n, path], on[n, path]) + blank
                on[n, path] = max(on[n, path], ready) + own
        after[0, 0] = after[0, 1] = after[0, 0] + blank
    return max(on[size, 0], after[size, 0]) - max(on[size, 1], after[size, 1])


@numba.njit(cache=True, nogil=True)
def _best_states(scores: np.ndarray, symbols: np.ndarray, opens: np.ndarray) -> np.ndarray:
    """Find the best path through all `symbols`, which may pay to go back to one that `opens` a word.

    It gives each frame's state: 2n + 1 on symbol n, and 2n + 2 in the blank after it. Unlike the coarse path, it cannot
    take up a letter again after a blank, so it can tell "I I" from "I".
    """
    size = 2 * len(symbols) + 1
    best, came_from = np.full(size, _NEVER), np.empty((len(scores), size), np.int32)
    best[0] = 0.0
    for t in range(len(scores)):
        frame, later, later_state = scores[t], _NEVER, 0
        for state in range(size - 1, -1, -1):
            total, origin = best[state], state
            if state and best[state - 1] > total:
                total, origin = best[state - 1], state - 1
            if state % 2:
                if state > 1 and best[state - 2] > total:
                    total, origin = best[state - 2], state - 2
                if opens[state // 2] and later - _COST > total:
                    total, origin = later - _COST, later_state
            elif best[state] > later:
                later, later_state = best[state], state
            best[state] = total + frame[symbols[state // 2] if state % 2 else 0]
            came_from[t, state] = origin
    state = size - 1 if best[-1] >= best[-2] else size - 2
    states = np.empty(len(scores), np.int64)
    for t in range(len(scores) - 1, -1, -1):
        states[t], state = state, came_from[t, state]
    return states
