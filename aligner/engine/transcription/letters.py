"""The letter head as a second opinion on what Whisper writes."""

from collections.abc import Sequence

import numba
import numpy as np

from aligner.engine.matching.emissions import symbols_of
from aligner.engine.networks.encoder_heads import N_CLASSES
from aligner.text.words import Spelling

_WILDCARD = N_CLASSES  # stands for digits too


def letters_of(words: Sequence[Spelling] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the words' columns of the costs end to end, and each word's span of them [words, 2]."""
    symbols, spans = symbols_of(words)
    return symbols.clip(max=_WILDCARD), spans


def support(costs: np.ndarray, words: Sequence[Spelling]) -> float:
    """Compute the nats by which the words fit these frames better than no words do."""
    letters = letters_of(words)[0]
    return float(costs[:, 0].sum() - misfit(costs, letters[letters != _WILDCARD], 0))


@numba.njit(cache=True, nogil=True)
def misfit(costs: np.ndarray, letters: np.ndarray, margin: int) -> float:
    """Compute the cost of the cheapest reading of the frames as these letters, with blanks anywhere between them.

    The reading may leave out `margin` frames at either end. It is infinite if the letters outnumber the frames.
    """
    n = len(letters)
    on, after = np.full(n + 1, np.inf), np.full(n + 1, np.inf)  # by letters read: on the last, or on a blank after it
    after[0], best = 0.0, np.inf
    for frame in range(len(costs)):
        _advance(costs[frame], letters, on, after)
        if frame < margin:
            after[0] = 0.0
        if frame >= len(costs) - 1 - margin:
            best = min(best, on[n], after[n])
    return best


@numba.njit(cache=True, nogil=True)
def misfits(costs: np.ndarray, frames: np.ndarray, letters: np.ndarray, spans: np.ndarray, margin: int) -> np.ndarray:
    """Compute the `misfit` of each span of the letters on its own `frames` [spans, 2]."""
    found = np.empty(len(spans))
    for i in range(len(spans)):
        found[i] = misfit(costs[frames[i, 0] : frames[i, 1]], letters[spans[i, 0] : spans[i, 1]], margin)
    return found


@numba.njit(cache=True, nogil=True)
def entries(costs: np.ndarray, letters: np.ndarray) -> np.ndarray:
    """Find the frame at which the cheapest reading enters each letter. There must be a frame for each."""
    n = len(letters)
    on, after = np.full((len(costs) + 1, n + 1), np.inf), np.full((len(costs) + 1, n + 1), np.inf)
    after[0, 0] = 0.0
    for frame in range(len(costs)):
        on[frame + 1], after[frame + 1] = on[frame], after[frame]
        _advance(costs[frame], letters, on[frame + 1], after[frame + 1])
    found, is_on = np.zeros(n, np.int64), on[-1, n] < after[-1, n]
    for frame in range(len(costs) - 1, -1, -1):
        if is_on and n and min(on[frame, n - 1], after[frame, n - 1]) <= on[frame, n]:
            n -= 1
            found[n] = frame
            is_on = on[frame, n] < after[frame, n]
        elif not is_on:
            is_on = on[frame, n] < after[frame, n]
    return found


@numba.njit(cache=True, nogil=True)
def _advance(costs: np.ndarray, letters: np.ndarray, on: np.ndarray, after: np.ndarray) -> None:
    for i in range(len(letters), 0, -1):
        after[i] = min(after[i], on[i]) + costs[0]
        on[i] = min(on[i], on[i - 1], after[i - 1]) + costs[letters[i - 1]]
    after[0] += costs[0]
