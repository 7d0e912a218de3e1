"""A word that is said twice keeps one take, and the other is reported."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aligner
from aligner.engine.matching.repeats import gains_of_a_repeat

RATE = 16_000
TEXT = "Every evening, the keeper climbs the stairs and lights the lamp."
FIRST, START_S, PAUSE_S = 10, 3.5, 0.2


@pytest.mark.parametrize("place", [1, 3, 6])
def test_the_last_take_is_the_word_and_the_first_is_untranscribed(tiny, sound, truth, place):
    word, start_s, end_s = truth[FIRST + place]
    parts = (sound[0][round(RATE * a) : round(RATE * b)] for a, b in ((START_S, end_s), (start_s, 8)))
    twice = np.concatenate([next(parts), np.zeros(round(RATE * PAUSE_S), np.float32), next(parts)])
    once, result = tiny.align_many([(sound[0][round(RATE * START_S) : 8 * RATE], TEXT), (twice, TEXT)])
    assert (once.verdict, result.verdict) == ("match", "partial")
    (first,) = result.untranscribed
    assert first.text == word.strip(",")
    assert (first.start, first.end) == pytest.approx((start_s - START_S, end_s - START_S), abs=0.15)
    assert result.words[place].start == pytest.approx(end_s + PAUSE_S - START_S, abs=0.12)


@given(st.permutations(range(1, 9)), st.integers(0, 3), st.integers(1, 3), st.booleans())
def test_a_second_take_gains_only_if_its_letters_are_there(symbols, start, length, is_twice):
    end = start + length
    said = symbols[:end] + symbols[start:] if is_twice else symbols
    scores = np.full((3 * len(said), 9), -4, np.float32)
    scores[:, 0] = 0
    scores[1::3, 0] = -3
    scores[1 + 3 * np.arange(len(said)), said] = 1
    (gain,) = gains_of_a_repeat(scores, np.array([len(scores)]), np.array(symbols), np.array([[0, start, end, 8]]))
    assert gain >= 0 if is_twice else gain < 0
    assert gain > 0 or length == 1 or not is_twice  # one letter said twice is one held letter


@pytest.mark.model
def test_a_loosely_timed_transcription_gives_no_second_take(audio):
    assert aligner.align(audio, model="tiny", timing="whisper").untranscribed == ()
