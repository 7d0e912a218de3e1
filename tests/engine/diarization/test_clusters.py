"""Finding speakers, on made-up voices."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aligner.engine.chain import best_path
from aligner.engine.diarization.clusters import find_speakers
from aligner.engine.diarization.speech import NOBODY, Speech
from aligner.engine.diarization.voices import levelled, unit
from aligner.engine.networks.voice import LEARNED_WIDTH


def conversation(turns, words=8, seed=0):
    """Words of 0.3 s, with a pause and a new sentence at each turn. Gives their table, voices and speakers."""
    rng, who = np.random.default_rng(seed), np.repeat(turns, words)
    opens = np.arange(len(who)) % words == 0
    starts = 0.3 * np.arange(len(who)) + 0.5 * opens.cumsum()
    speech = Speech(np.column_stack([starts, starts + 0.3]), opens, np.full(len(who), NOBODY))
    voices = unit(rng.normal(size=(max(turns) + 1, 48)))[who] + 0.15 * rng.normal(size=(len(who), 48))
    return speech, levelled(voices.astype(np.float32), speech), who


def are_alike(found, true):
    return len(set(zip(found, true, strict=True))) == len(set(found)) == len(set(true))


@pytest.mark.parametrize("n", range(1, 9))
def test_the_number_of_speakers_is_found_and_each_keeps_theirs_across_blocks(n):
    speech, voices, who = conversation(np.random.default_rng(n).integers(n, size=600), seed=n)
    assert are_alike(find_speakers(speech, voices, 1, 200)[0], who)


def test_a_guest_who_speaks_once_in_an_hour_is_found():
    speech, voices, who = conversation([0, 1] * 400 + [2] * 4 + [0, 1] * 200)
    assert are_alike(find_speakers(speech, voices, 1, 200)[0], who)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=12), st.integers(1, 8), st.integers(0, 2))
def test_the_bounds_on_the_number_hold(turns, fewest, more):
    speech, voices, _ = conversation(turns)
    speaker, scores = find_speakers(speech, voices, fewest, fewest + more)
    assert fewest <= len(set(speaker)) == scores.shape[1] <= fewest + more


def test_labels_part_what_sounds_alike_and_join_what_does_not():
    speech, voices, _ = conversation([0, 0, 1, 2])
    speech.label[:] = np.repeat([0, 1, 2, 2], 8)
    assert are_alike(find_speakers(speech, voices, 1, 200)[0], speech.label)


def test_a_change_falls_at_the_pause_where_the_sound_leaves_it_open():
    speech, _, _ = conversation([0, 1])
    scores = np.repeat([[30.0, 0], [0, 0], [0, 30]], [4, 8, 4], 0)
    assert best_path(scores, speech.change_costs()).tolist() == [0] * 8 + [1] * 8


def test_memory_grows_no_faster_than_the_recording():
    def peak(n_turns):
        speech, voices, _ = conversation(np.arange(n_turns) % 4)
        tracemalloc.start()
        find_speakers(speech, voices, 1, 200)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    peak(8)
    assert peak(4000) < 4 * peak(1000)


def test_a_voice_stays_one_when_its_microphone_changes():
    speech, learned, who = conversation([0, 1] * 40)
    _, discriminant, _ = conversation([0, 1] * 20 + [2, 1] * 20, seed=1)
    voices = np.hstack([np.pad(learned, ((0, 0), (0, LEARNED_WIDTH - 48))), 1.5 * discriminant])
    assert are_alike(find_speakers(speech, voices, 1, 200)[0], who)
    assert find_speakers(speech, voices, 3, 200)[0].max() == 2


def like_voices(turns, cosine):
    """Two voices with this cosine, whose words differ far more in a few directions that tell nothing of them."""
    speech, _, who = conversation(turns, words=10)
    rng, vectors = np.random.default_rng(0), np.zeros((len(who), LEARNED_WIDTH), np.float32)
    vectors[:, :2] = np.array([[1, 0], [cosine, (1 - cosine**2) ** 0.5]])[who]
    vectors[:, 2:5] = 0.7 * rng.normal(size=(len(who), 3))
    return speech, levelled(vectors + 0.02 * rng.normal(size=vectors.shape).astype(np.float32), speech), who


def test_like_voices_are_two_if_they_answer_each_other():
    speech, voices, who = like_voices([0, 1] * 10, 0.735)
    assert are_alike(find_speakers(speech, voices, 1, 200)[0], who)


def test_a_voice_that_changes_as_much_only_once_stays_one():
    speech, voices, _ = like_voices([0] * 10 + [1] * 10, 0.735)
    assert find_speakers(speech, voices, 1, 200)[0].max() == 0
