"""The coarse path, on the scores that a faultless letter head would give."""

import random

import numpy as np
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from aligner.engine.matching.emissions import SYMBOLS, Emissions, letter_scores, symbols_of
from aligner.engine.matching.path import build_trellis, find_coarse_path
from aligner.engine.networks.encoder_heads import N_CLASSES
from aligner.engine.policy import Policy
from aligner.engine.words import Words
from aligner.text.transcript import Transcript
from aligner.text.words import plain_words

FRAMES_A_LETTER = 3


def prose(n, seed):
    pick = random.Random(seed)
    return ["".join(pick.choices("etaoinshrdlucm", k=pick.randint(2, 8))) for _ in range(n)]


def words_of(words, lines=()):
    return Words.of([Transcript.plain("".join(" \n"[i in lines] + word for i, word in enumerate(words)))])


def pairs(text, said, lines=()):
    """For each word of the text that is on the path, the spoken word in which it starts."""
    symbols, spans = symbols_of(words_of(said).spelling)
    frames = torch.zeros(FRAMES_A_LETTER * len(symbols) + 1, dtype=torch.long)
    frames[:-1:FRAMES_A_LETTER] = torch.from_numpy(symbols.clip(max=N_CLASSES - 1))  # a wildcard is said as z
    scores = letter_scores(F.one_hot(frames, N_CLASSES), torch.ones(len(frames)), Policy())
    speech = np.ones(len(frames), bool)
    sound = Emissions(speech, speech, ~speech, scores, calibration=None, head_blank=scores[:, 0].numpy())
    path = find_coarse_path(
        build_trellis(words_of(text, lines), sound, np.array([0, len(frames)]), Policy()), sound, Policy()
    )
    entries = np.flatnonzero(path.entered)
    assert (np.diff(path.word[entries]) >= 0).all()
    found, firsts = np.unique(path.word[entries], return_index=True)
    owners = np.searchsorted(FRAMES_A_LETTER * spans[:, 0], entries[firsts] + 1, side="right") - 1
    return dict(zip(found.tolist(), owners.tolist(), strict=True))


@given(st.integers(0, 999), st.integers(0, 60), st.integers(0, 60))
def test_unspoken_text_and_unwritten_speech_move_nothing(seed, n_unspoken, n_unwritten):
    a, b, c = (prose(25, f"{seed}{part}") for part in "abc")
    text, said = a + prose(n_unspoken, seed) + b + c, a + b + prose(n_unwritten, -1) + c
    wanted = {i: i for i in range(25)} | {25 + n_unspoken + i: 25 + i + n_unwritten * (i >= 25) for i in range(50)}
    found = pairs(text, said, lines=(25, 25 + n_unspoken, 50 + n_unspoken))
    assert len(wanted.items() & found.items()) >= 73
    assert len(found.keys() - wanted.keys()) <= 1


@given(
    st.lists(st.text("ab", min_size=1, max_size=6), min_size=1, max_size=40),
    st.lists(st.text("ab", min_size=1, max_size=6), min_size=1, max_size=40),
)
def test_words_keep_their_order(text, said):
    found = list(pairs(text, said).values())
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


@given(st.lists(st.sampled_from(["a", "all", "Lloyd", "km", "U.S.A.", "1100", "x@y.zz", "%", "_", "Straße", "ää"])))
def test_a_doubled_letter_is_one_symbol_and_an_abbreviation_has_wildcards(typed):
    spelt = {
        "all": "al",
        "Lloyd": "loyd",
        "km": "km*",
        "U.S.A.": "*usa*",
        "x@y.zz": "*xyz*",
        "%": "*",
        "Straße": "strase",
        "ää": "a",
    }
    symbols, spans = symbols_of([word for *_, word in plain_words(" ".join(typed))])
    found = ["".join(SYMBOLS[symbol] for symbol in symbols[a:b]) for a, b in spans]
    assert found == [spelt.get(word, word) for word in typed if word != "_"]
