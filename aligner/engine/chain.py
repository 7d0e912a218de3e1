"""A hidden Markov chain in which a change of state has a cost: speakers over words, or languages over phrases."""

import numba
import numpy as np


@numba.njit(cache=True, nogil=True)
def best_path(scores: np.ndarray, change_costs: np.ndarray) -> np.ndarray:
    """Find each step's likeliest state, from log likelihoods [steps, states] and the cost of a change before it."""
    n_steps, n_states = scores.shape
    total, leaders = np.zeros(n_states), np.empty(n_steps, np.int64)
    changed = np.empty((n_steps, n_states), np.bool_)
    for step in range(n_steps):
        leaders[step] = total.argmax()
        by_change = total[leaders[step]] - change_costs[step]
        for each in range(n_states):
            changed[step, each] = by_change > total[each]
            total[each] = max(total[each], by_change) + scores[step, each]
    path, state = np.empty(n_steps, np.int64), total.argmax()
    for step in range(n_steps - 1, -1, -1):
        path[step] = state
        if changed[step, state]:
            state = leaders[step]
    return path
