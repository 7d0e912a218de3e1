"""Stretches of time that may overlap, and quick questions about them."""

import numpy as np
from numpy.typing import ArrayLike

_NEVER = 2**30


class Spans:
    """In milliseconds. Each question takes arrays."""

    def __init__(self, spans: ArrayLike) -> None:
        rows = np.asarray(spans, np.int32).reshape(-1, 2)
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
        self._starts = np.append(rows[:, 0], np.int32(_NEVER))
        self._reach = np.maximum.accumulate(np.append(np.int32(-_NEVER), rows[:, 1]))

    def last_end(self, times: np.ndarray) -> np.ndarray:
        """The latest end of those that start before each time."""
        return self._reach[np.searchsorted(self._starts, times)]

    def next_start(self, times: np.ndarray) -> np.ndarray:
        """The earliest start of those that end after each time."""
        return self._starts[np.searchsorted(self._reach, times, "right") - 1]

    def touch(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        return self.last_end(ends) > starts
