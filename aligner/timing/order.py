"""The promise that every result keeps about its times."""

import numpy as np

SHORTEST_S = 0.01


def in_order(times: np.ndarray, duration_s: float) -> np.ndarray:
    """The nearest times [words, 2] that do not overlap, last more than zero and lie inside the window."""
    if not len(times):
        return times
    shortest = min(SHORTEST_S, duration_s / len(times))
    needed = shortest * ((np.arange(times.size) + 1) // 2)
    slack = np.clip(times.ravel() - needed, 0, max(0, duration_s - needed[-1]))
    rising = (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
    return (rising + needed).reshape(-1, 2)
