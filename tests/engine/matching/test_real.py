"""Other languages, unplanned speech and repeats. The recordings are not ours to ship, so these skip without them."""

from pathlib import Path

import numpy as np
import pytest

import aligner

REAL = Path(__file__).parents[4] / "shared" / "data" / "real"
FAULTS = REAL.with_name("faults")
pytestmark = pytest.mark.skipif(not (REAL.is_dir() and FAULTS.is_dir()), reason="the recordings are not here")


@pytest.mark.parametrize(
    ("name", "language", "word"),
    [("chinese.opus", "zh", "北京"), ("japanese.mp3", "ja", "キャンプ"), ("spanish.mp3", "es", "Señor")],
)
def test_the_language_is_found_and_its_words_are_timed(tiny, name, language, word):
    result = tiny.align(REAL / name, (REAL / name).with_suffix(".txt"))
    timed = [one.text for one in result.words if one.start is not None]
    assert result.language == language
    assert word in timed
    assert len(timed) >= 0.95 * len(result.words)


def test_a_hesitation_on_a_line_of_its_own_is_timed(tiny):
    result = tiny.align(REAL / "spontaneous.opus", REAL / "spontaneous.TextGrid")
    assert [word.start for word in result.words if word.text == "um"] == pytest.approx([8.02, 22.9], abs=0.2)


@pytest.fixture(scope="module")
def base():
    return aligner.Aligner("base", device="cpu")


def aligned_with_right_times(model, name):
    audio = FAULTS / f"{name}.opus"
    right = np.loadtxt(audio.with_suffix(".right.tsv"), usecols=(0, 1), encoding="utf-8")
    return model.align(audio, audio.with_suffix(".txt")), right


def spans(parts):
    return np.array([(part.start, part.end) for part in parts], float)


@pytest.mark.parametrize(("model", "name"), [("tiny", "repeated-line"), ("base", "second-language")])
def test_every_line_is_timed_where_it_is_said(request, model, name):
    result, right = aligned_with_right_times(request.getfixturevalue(model), name)
    assert result.verdict == "match"
    assert all(word.start is not None for word in result.words)
    np.testing.assert_allclose(spans(result.lines), right, atol=0.25)


@pytest.mark.model
def test_a_repeated_word_has_one_burst_of_sound_each_time(base):
    result, right = aligned_with_right_times(base, "repeated-word")
    found = spans(result.words)
    np.testing.assert_allclose(found[:, 0], right[:, 0], atol=0.2)
    assert (found[:, 1] < right[:, 1] + 0.2).all()


def test_a_repeated_word_on_the_wrong_burst_is_not_called_aligned(tiny):
    result, right = aligned_with_right_times(tiny, "repeated-word")
    off_s = np.abs(spans(result.words) - right).max(1)
    assert not [word for word, off in zip(result.words, off_s, strict=True) if word.status == "aligned" and off > 0.5]


def test_a_line_is_its_complete_take(tiny, samples):
    """The times are where the sound crosses -44 dBFS."""
    result = tiny.align(FAULTS / "lighthouse-retake.opus", samples / "lighthouse.txt")
    np.testing.assert_allclose(spans(result.lines[1:2]), [(6.77, 10.63)], atol=0.2)
    np.testing.assert_allclose(spans(result.untranscribed), [(3.7, 5.92)], atol=0.2)


@pytest.mark.model
@pytest.mark.parametrize(
    "precision",
    [
        "float32",
        "bfloat16",
        "int16",
        pytest.param("int8", marks=pytest.mark.xfail(reason="an aligned word ends 0.27 s late")),
    ],
)
def test_a_word_with_no_written_vowels_is_right_or_uncertain(precision):
    model = aligner.Aligner("tiny", device="cpu", precision=precision)
    result, right = aligned_with_right_times(model, "arabic-unvowelled")
    off_s = np.abs(spans(result.words) - right).max(1)
    assert all(word.status == "uncertain" or off <= 0.2 for word, off in zip(result.words, off_s, strict=True)), off_s
