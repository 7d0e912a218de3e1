"""A hidden Markov chain of speakers over words, in which a change of speaker has a cost."""

import numba
import numpy as np


@numba.njit(cache=True, nogil=True)
def best_path(scores: np.ndarray, change_costs: np.ndarray) -> np.ndarray:
    """The likeliest speaker of each word, from log likelihoods [words, speakers] and the cost of a change before it."""
    n_words, n_speakers = scores.shape
    total, leaders = np.zeros(n_speakers), np.empty(n_words, np.int64)
    changed = np.empty((n_words, n_speakers), np.bool_)
    for word in range(n_words):
        leaders[word] = total.argmax()
        by_change = total[leaders[word]] - change_costs[word]
        for who in range(n_speakers):
            changed[word, who] = by_change > total[who]
            total[who] = max(total[who], by_change) + scores[word, who]
    path, speaker = np.empty(n_words, np.int64), total.argmax()
    for word in range(n_words - 1, -1, -1):
        path[word] = speaker
        if changed[word, speaker]:
            speaker = leaders[word]
    return path
