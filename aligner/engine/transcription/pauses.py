"""Cut speech at its pauses, which are the gaps between the letters that the letter head hears."""

import numba
import numpy as np

_PAUSE = 20  # frames between letters that end a phrase
_LONGEST_PHRASE = 150  # frames
_MARGIN = 5  # frames kept around a phrase's letters


@numba.njit(cache=True, nogil=True)
def phrases_of(sounded: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """[phrases, 2]: spans of frames, in order. Each is part of one of the `windows` [windows, 2], and has no pause."""
    found, n_found = np.empty((sounded.sum(), 2), np.int64), 0
    for first, after in windows:
        letters = first + np.flatnonzero(sounded[first:after])
        waiting = [(0, len(letters))]
        while len(letters) and waiting:
            a, b = waiting.pop()
            gaps = letters[a + 1 : b] - letters[a : b - 1]
            if len(gaps) and (gaps.max() >= _PAUSE or letters[b - 1] - letters[a] > _LONGEST_PHRASE):
                cut = a + 1 + _best_gap(gaps)
                waiting.append((cut, b))
                waiting.append((a, cut))
            else:
                found[n_found, 0] = max(first, letters[a] - _MARGIN)
                found[n_found, 1] = min(after, letters[b - 1] + _MARGIN)
                n_found += 1
    return found[:n_found]


@numba.njit(cache=True, nogil=True)
def _best_gap(gaps: np.ndarray) -> int:
    """Choose the longest gap, and among those that are about as long, the one nearest the middle."""
    return int((gaps - 4 * np.abs(np.arange(len(gaps)) / len(gaps) - 0.5)).argmax())


def middle_pause(sounded: np.ndarray) -> int:
    """Find the frame at which to halve some speech: in the longest gap among the middle half of its letters."""
    letters = np.flatnonzero(sounded)
    middle = letters[len(letters) // 4 : len(letters) - len(letters) // 4]
    if len(middle) < 2:
        return len(sounded) // 2
    gap = _best_gap(np.diff(middle))
    return int(middle[gap] + middle[gap + 1] + 1) // 2
