from itertools import combinations, pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from aligner.tasks.stream.evidence import borne_out, hurdles_of
from aligner.tasks.stream.policy import StreamPolicy


def chosen(evidence, n_skipped_first=0):
    """Of words that have four letters and 0.3 s each."""
    between = np.arange(len(evidence)) - np.arange(len(evidence) + 1)[:, None]
    n_skipped = 4 * between
    n_skipped[0] += n_skipped_first
    return borne_out(np.array(evidence, float), hurdles_of(n_skipped, 16 * between, StreamPolicy()))


def test_a_weak_word_is_carried_and_a_weak_run_is_not():
    assert chosen([5, -5, 5, 5]) == [0, 1, 2, 3]
    assert chosen([5, -5, 2, -5]) == [0]
    assert chosen([5, -5, -5, -5, -5, 5, 5, 5]) == [0, 5, 6, 7]


def test_a_longer_skip_takes_more_words():
    assert chosen([5, 5, 5], 50) and not chosen([5, 5], 50)
    assert chosen([5] * 6, 100_000) and not chosen([5] * 4, 100_000)


@given(st.integers(0, 6), st.integers(0, 1000))
def test_no_other_choice_has_more_evidence(n, seed):
    rng = np.random.default_rng(seed)
    evidence, hurdles = rng.uniform(-5, 5, n), rng.uniform(0, 4, (n + 1, n))

    def total(words):
        return sum(evidence[word] - hurdles[before + 1, word] for before, word in pairwise([-1, *words]))

    every = [words for size in range(n + 1) for words in combinations(range(n), size)]
    assert tuple(borne_out(evidence, hurdles)) == max(every, key=total)
