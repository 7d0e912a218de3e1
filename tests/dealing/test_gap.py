from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from aligner.dealing.gap import NOWHERE, _best_route, _evened_out


@given(st.integers(0, 999), st.integers(1, 5), st.integers(1, 3), st.booleans(), st.booleans())
def test_the_route_is_the_best_of_all(seed, n_words, n_windows, opens, closes):
    rng = np.random.default_rng(seed)
    gains, costs = rng.normal(size=(n_words, n_windows)), rng.random(n_words + 1)

    def total(route):
        kept = np.array(route) != NOWHERE
        if (np.diff(np.array(route)[kept]) < 0).any():
            return -np.inf
        switches = np.diff([opens or kept[0], *kept, closes or kept[-1]])
        return gains[kept, np.array(route)[kept]].sum() - costs[switches].sum()

    best = max(map(total, product(range(NOWHERE, n_windows), repeat=n_words)))
    assert np.isclose(total(_best_route(gains, costs, opens, closes)), best)


def test_a_refrain_is_shared_between_the_windows_that_have_room():
    gains = np.tile([3.0, 2.7], (20, 1))
    gains[:10, 1] = 2.0
    assert _evened_out(np.zeros(20, int), gains, np.full(20, 5), np.array([50, 50])).tolist() == [0] * 10 + [1] * 10
