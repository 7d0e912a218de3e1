from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from label_bias import measure_bias

from aligner.audio.windows import RATE
from aligner.jobs.evaluation.score import compare, figures
from aligner.jobs.training.clips import Clip
from aligner.jobs.training.scenes import scenes
from aligner.jobs.training.wording import Lexicon, _with_numerals, reword
from aligner.result import Alignment, Word


def bursts(n, rng):
    """Pairs of touching "words", a hiss and then a hum, with pauses between the pairs."""
    hum = np.sin(2 * np.pi * 200 * np.arange(4000) / RATE)
    samples = np.concatenate([np.concatenate([np.zeros(8000), rng.normal(size=4000), hum]) for _ in range(n)])
    times = (np.arange(n)[:, None, None] + np.array([[0.5, 0.75], [0.75, 1.0]])).reshape(-1, 2)
    return Clip((samples + rng.normal(0, 1e-3, len(samples))).astype(np.float32), ("us", "all") * n, times, "en")


@pytest.mark.parametrize("shift", [-0.012, 0.012])
def test_a_steady_bias_is_measured(shift):
    true = bursts(50, np.random.default_rng(0))
    biased = replace(true, times=true.times + shift)
    np.testing.assert_allclose(measure_bias([biased]), -shift, atol=0.008)


@given(st.floats(2, 20))
def test_pieces_keep_every_word_and_its_sound(longest):
    clip = bursts(12, np.random.default_rng(0))
    pieces = list(clip.pieces(longest))
    assert sum((piece.words for piece in pieces), ()) == clip.words
    assert all(
        piece.times.min() >= 0 and piece.times.max() <= piece.duration_s + 1e-3 <= longest + 0.01 for piece in pieces
    )


@pytest.mark.parametrize(("said", "written"), [("eighteen sixty two", "1862"), ("three hundred twenty", "320")])
def test_number_words_become_one_numeral(said, written):
    rows = [(word, i, i + 1, True) for i, word in enumerate(said.split())]
    assert _with_numerals(rows) == [(written, 0, 3, True)]


@given(st.integers(0, 9999))
def test_a_rewording_keeps_its_labels_in_order(seed):
    clip = bursts(15, np.random.default_rng(0))
    wording = reword(clip.words, clip.times, Lexicon(["other", "words", "ill"]), 1.0, np.random.default_rng(seed))
    assert (np.diff(wording.times.ravel()) >= 0).all()
    assert all(word.key in ("us", "all") for word, right in zip(wording.words, wording.right, strict=True) if right)


@given(st.integers(0, 9999))
def test_a_near_miss_differs_by_one_letter_or_digit(seed):
    lexicon, rng = Lexicon(["rag", "Rug", "bag", "rags", "dog"]), np.random.default_rng(seed)
    assert lexicon.near_miss("Rag", rng) in ("rug", "bag")
    assert lexicon.near_miss("dog", rng) is None
    assert sum(a != b for a, b in zip(lexicon.near_miss("1862", rng), "1862", strict=True)) == 1


@pytest.mark.parametrize("crowded", [False, True])
def test_windows_hold_their_labels_and_a_second_voice_only_if_asked(crowded):
    rng = np.random.default_rng(0)
    clips = [replace(bursts(2, rng), words=tuple(f"w{i}{j}" for j in range(4))) for i in range(6)]
    windows = list(islice(scenes(clips, rng, crowded), 20))
    assert any(window.is_crowded for window in windows) == crowded
    for window in windows:
        assert len(window.words) == len(window.times) > 0
        assert (np.diff(window.times.ravel()) >= 0).all()
        assert window.times.max() - 0.02 <= window.duration_s <= 30
        assert np.isfinite(window.samples).all()


def test_scoring_pairs_words_by_their_letters():
    found = [("Ice-cream,", 1.0, 1.8), ("please", None, None), ("extra", 3.0, 3.5)]
    words = tuple(Word(text, start, end, 1.0, "aligned", 0, 0) for text, start, end in found)
    reference = [(1.04, 1.3, "ice"), (1.3, 1.8, "cream"), (2.0, 2.5, "please"), (None, None, "extra")]
    row = figures([compare(reference, Alignment(None, "en", 4.0, "partial", {}, "", words, ()))])
    assert row.items() >= {"timed_pct": 66.7, "mean_ms": 10, "within_20_pct": 50, "unspoken_flagged_pct": 0}.items()


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("two thousand three hundred", "2300"),
        ("two hundred five thousand three hundred forty one", "205341"),
        ("nineteen hundred", "1900"),
    ],
)
def test_hundreds_multiply_only_what_follows_the_thousands(said, written):
    rows = [(word, k, k + 1, True) for k, word in enumerate(said.split())]
    assert _with_numerals(rows) == [(written, 0, len(rows), True)]
