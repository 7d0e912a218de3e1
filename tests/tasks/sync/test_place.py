"""The search, on soundtracks made up without a model."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.engine.matching.emissions import SYMBOLS
from aligner.tasks.sync.place import place
from aligner.tasks.sync.settings import Settings
from aligner.tasks.sync.soundtrack import Soundtrack


def film(seed, n=45, pauses=(0.3, 0.6, 1.5, 4)):
    """The sound, and each sentence's times and text. A fifth of the letters are misread."""
    rng = np.random.default_rng(seed)
    times = np.column_stack([rng.choice(pauses, n), rng.uniform(1, 4, n)]).cumsum().reshape(n, 2)
    said = [rng.integers(1, 27, round(12 * (end - start))) for start, end in times]
    read_s = np.concatenate([np.linspace(a, b, len(own), False) for (a, b), own in zip(times, said, strict=True)])
    letters = np.where(rng.random(len(read_s)) < 0.2, rng.integers(1, 27, len(read_s)), np.concatenate(said))
    return (
        Soundtrack(times[-1, 1] + 2, times, letters, read_s),
        times,
        ["".join(SYMBOLS[k] for k in own) for own in said],
    )


def placed(sound, times, texts):
    return place(sound, [tuple(row) for row in np.asarray(times).tolist()], texts, Settings())


@pytest.mark.parametrize("translated", [False, True])
@pytest.mark.parametrize("rate", [1, 25 / 23.976, 0.8, 1.013])
def test_an_offset_a_drift_and_breaks_are_found(rate, translated):
    sound, right, texts = film(0)
    wrong = right * rate + 36_000 + np.repeat([0, 21, 55], 15)[:, None]
    found = placed(sound, wrong, ["kalo mirute"] * len(texts) if translated else texts)
    assert np.array(found.times) == pytest.approx(right, abs=0.02)
    assert (found.rate, len(set(found.offsets)), found.by_words) == (pytest.approx(1 / rate, 1e-4), 3, not translated)
    assert not found.unspoken


def test_words_place_cues_in_speech_that_never_pauses():
    sound, right, texts = film(1, pauses=[0.02])
    assert np.array(placed(sound, right + 7.33, texts).times) == pytest.approx(right, abs=0.05)


def test_scenes_that_either_cut_lacks():
    sound, right, texts = film(2)
    extra = right[14, 1] + np.array([[1, 3], [4, 6], [7, 9]])
    wrong = np.vstack([right[:15], extra, right[15:30] + 10, right[34:] - (right[34, 0] - right[30, 0]) + 10])
    found = placed(sound, wrong, [*texts[:15], *["a line that was cut"] * 3, *texts[15:30], *texts[34:]])
    assert np.delete(found.times, [15, 16, 17], 0) == pytest.approx(np.delete(right, range(30, 34), 0), abs=0.02)
    assert found.unspoken == found.no_room == [15, 16, 17]
    assert np.diff(found.times[15:18]).ravel() == pytest.approx([2, 2, 2])


def test_a_sign_moves_with_its_neighbours_and_is_named():
    sound, right, texts = film(3)
    at = int(np.argmax(right[1:, 0] - right[:-1, 1])) + 1
    right = np.insert(right, at, right[at - 1, 1] + np.array([1, 3]), 0)
    found = placed(sound, right + 5, [*texts[:at], "THE NEXT MORNING", *texts[at:]])
    assert (found.unspoken, np.array(found.times)) == ([at], pytest.approx(right, abs=0.02))


@pytest.mark.parametrize("early_s", [-0.05, 0, 0.2])
def test_cues_that_are_in_step_do_not_move(early_s):
    sound, right, texts = film(4)
    found = placed(sound, right - early_s, texts)
    assert found.is_match and np.array_equal(found.times, right - early_s)


def test_another_film_is_refused_though_it_opens_alike():
    (sound, own, said), (_, other, texts) = film(5, 80), film(6, 80)
    for times, words in ((other, texts), (np.vstack([own[:12], other + own[12, 0]]), said[:12] + texts)):
        found = placed(sound, times, words)
        assert not found.is_match
        assert np.array_equal(found.times, times)
    assert not placed(Soundtrack(9.0, np.zeros((0, 2)), np.zeros(0, int), np.zeros(0)), own, said).is_match


@settings(max_examples=15)
@given(
    steps=st.lists(st.sampled_from([0, 0, 0, 0, 0, 0, -3, 9]), min_size=12, max_size=12),
    signs=st.lists(st.tuples(st.floats(0, 90), st.floats(0, 40), st.sampled_from(["♪", "A SIGN", "a"])), max_size=4),
)
def test_any_cues_all_get_times_in_order(steps, signs):
    sound, right, texts = film(7, 12)
    cues = [(a, b, text) for (a, b), text in zip((right + np.cumsum(steps)[:, None]).clip(0), texts, strict=True)]
    cues = sorted(cues + [(start, start + length, text) for start, length, text in signs], key=lambda cue: cue[0])
    times = placed(sound, [cue[:2] for cue in cues], [cue[2] for cue in cues]).times
    assert len(times) == len(cues)
    assert all(0 <= start <= end for start, end in times)
    assert all(a[0] <= b[0] for a, b in pairwise(times))
