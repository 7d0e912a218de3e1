"""The promise that every result keeps about its times."""

import numpy as np

SHORTEST_S = 0.01


def in_order(times: np.ndarray, duration_s: np.ndarray | float, n_words: np.ndarray | None = None) -> np.ndarray:
    """The nearest times [..., words, 2] that do not overlap, last more than zero and lie inside the window.

    A batch gives each item's duration and number of words.
    """
    if not times.size:
        return times
    edges = times.reshape(*times.shape[:-2], -1)
    places, duration = np.arange(edges.shape[-1]), np.asarray(duration_s)[..., None]
    counts = times.shape[-2] if n_words is None else n_words[..., None]
    shortest = np.minimum(SHORTEST_S, duration / counts)
    needed, spare = shortest * ((places + 1) // 2), np.maximum(0, duration - shortest * counts)
    slack = np.where(places < 2 * counts, np.clip(edges - needed, 0, spare), spare)
    rising = (np.maximum.accumulate(slack, -1) + np.minimum.accumulate(slack[..., ::-1], -1)[..., ::-1]) / 2
    return (rising + needed).reshape(times.shape)
