"""How well some letters fit a short stretch of sound, for comparing two readings of it."""

import numba
import numpy as np


@numba.njit(cache=True, nogil=True)
def best_fit(scores: np.ndarray, symbols: np.ndarray) -> float:
    """Score the best path through all the symbols in order, as the coarse path would with no leaps."""
    best = np.full(len(symbols) + 1, -1e6)  # by the number of symbols entered
    best[0] = 0.0
    for frame in scores:
        for n in range(len(symbols), 0, -1):
            own = frame[symbols[n - 1]]
            best[n] = max(best[n] + max(own, frame[0]), best[n - 1] + own)
        best[0] += frame[0]
    return best[-1]
