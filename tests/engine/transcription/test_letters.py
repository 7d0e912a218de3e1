from itertools import groupby, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aligner.engine.transcription.letters import entries, misfit
from aligner.engine.transcription.pauses import middle_pause, phrases_of


@given(st.integers(0, 1000), st.lists(st.integers(1, 2), max_size=3))
def test_the_misfit_is_that_of_the_cheapest_reading(seed, letters):
    costs, columns = np.random.default_rng(seed).random((5, 3), np.float32), [0, *letters]
    readings = product(range(len(columns)), repeat=len(costs))  # each frame's letter from 1, or 0 for a blank
    spelling = [one for one in readings if [i for i, _ in groupby(one) if i] == list(range(1, len(columns)))]
    best = min(spelling, key=lambda one: costs[range(5), np.take(columns, one)].sum())
    assert misfit(costs, np.array(letters, int), 0) == pytest.approx(costs[range(5), np.take(columns, best)].sum())
    if len(set(letters)) == len(letters):  # else readings tie
        assert entries(costs, np.array(letters, int)).tolist() == [best.index(i) for i in range(1, len(columns))]


@given(st.integers(0, 1000), st.sampled_from([0, 0.02, 0.5, 1]))
def test_phrases_hold_every_letter_and_keep_to_their_windows(seed, share):
    sounded, windows = np.random.default_rng(seed).random(900) < share, np.array([[0, 400], [400, 900]])
    phrases, held = phrases_of(sounded, windows), np.zeros(900, bool)
    for first, after in phrases:
        held[first:after] = True
        assert (first < 400) == (after <= 400) and after - first <= 160
    assert held[sounded].all() and (np.diff(phrases[:, 0]) >= 0).all()


def test_speech_is_halved_in_a_pause_near_its_middle():
    assert middle_pause(np.repeat([True, False, True, False, True], [5, 50, 40, 10, 60])) == 100
