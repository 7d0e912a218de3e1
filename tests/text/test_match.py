import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aligner.text.language import choose_languages
from aligner.text.match import INSIDE, LINE, match


def prose(n, seed):
    pick = random.Random(seed)
    return ["".join(pick.choices("etaoinshrdlucm", k=pick.randint(2, 8))) for _ in range(n)]


def pairs(text, heard, lines=()):
    breaks = np.full(len(text), INSIDE)
    breaks[list(lines)] = LINE
    found = match(text, breaks, heard, np.full(len(heard), INSIDE))
    return dict(zip(found.anchors.tolist(), found.first.tolist(), strict=True))


@given(st.integers(0, 999), st.integers(0, 60), st.integers(0, 60))
def test_unspoken_text_and_unwritten_speech_move_nothing(seed, n_unspoken, n_unwritten):
    a, b, c = (prose(25, f"{seed}{part}") for part in "abc")
    text, heard = a + prose(n_unspoken, seed) + b + c, a + b + prose(n_unwritten, -1) + c
    wanted = {i: i for i in range(25)} | {25 + n_unspoken + i: 25 + i + n_unwritten * (i >= 25) for i in range(50)}
    found = pairs(text, heard, lines=(25, 25 + n_unspoken, 50 + n_unspoken))
    assert len(wanted.items() & found.items()) >= 73
    assert len(found.keys() - wanted.keys()) <= 1


@given(
    st.lists(st.text("ab", min_size=1, max_size=6), max_size=40),
    st.lists(st.text("ab", min_size=1, max_size=6), max_size=40),
)
def test_anchors_keep_their_order(text, heard):
    found = list(pairs(text, heard).values())
    assert found == sorted(found)


def test_word_division_and_typos_do_not_matter():
    assert pairs(["the", "light", "house", "kepeer", "slept"], ["the", "lighthouse", "keeper", "slept"]) == {
        0: 0,
        1: 1,
        2: 1,
        3: 2,
        4: 3,
    }


def test_each_repeat_of_a_chorus_finds_its_own():
    words = prose(12, 1) * 5 + prose(20, 2) + prose(12, 1) * 2
    assert pairs(words, words) == {i: i for i in range(len(words))}


def test_a_chapter_is_found_in_its_book():
    book = prose(200_000, 3)
    assert pairs(book, book[120_000:121_500]) == {120_000 + i: i for i in range(1500)}


def test_another_text_matches_nothing():
    assert pairs(prose(3000, 4), prose(3000, 5)) == {}


@pytest.mark.parametrize(
    ("sound", "text", "language"),
    [
        ([-9, -2.0, -0.2], "आज मौसम बहुत अच्छा है और हम बाहर जा रहे हैं", "hi"),
        ([-9, -2.0, -0.2], None, "ur"),
        ([0, -15, -15], "आज मौसम बहुत अच्छा है और हम बाहर जा रहे हैं", "en"),
    ],
)
def test_text_settles_the_language_unless_the_sound_is_sure(sound, text, language):
    assert choose_languages(["en", "hi", "ur"], np.array([sound]), np.ones(1), [1], [text]) == [language]


def test_a_window_of_music_has_no_vote():
    sounds, weights = np.array([[0, -9.0], [0, -9.0], [-3.0, 0]]), np.array([1, 0.02, 1])
    assert choose_languages(["en", "hi"], sounds, weights, [1, 2], [None, None]) == ["en", "hi"]
