import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aligner
from aligner.engine.matching.vowels import Contours, held_vowels
from aligner.engine.table import covered, runs

RATE = 16_000
SHARED = Path(__file__).parents[4] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="needs ../shared")
UH, HUM = ((620, 90), (1200, 110), (2500, 160)), ((250, 40), (250, 60), (2200, 300))  # formants and their widths


def voiced(formants, seconds):
    """A glottal buzz whose pitch sinks a little, through resonances."""
    pitch = np.linspace(185, 170, round(RATE * seconds))
    harmonics = np.arange(1, 30)[:, None]
    hertz = harmonics * pitch
    gains = np.prod([f**2 / abs(f**2 - hertz**2 + 1j * hertz * width) for f, width in formants], 0) / harmonics
    return (gains * np.sin(2 * np.pi * harmonics * pitch.cumsum() / RATE)).sum(0)


def with_sound_in_a_pause(sound, at_s, added, before_s, after_s):
    fade = np.minimum(np.arange(len(added)), np.arange(len(added))[::-1]).clip(max=400) / 400
    added = np.pad(added * fade * sound.std() / added.std(), (round(RATE * before_s), round(RATE * after_s)))
    return np.insert(sound, round(RATE * at_s), added).astype(np.float32)


@pytest.fixture(scope="module")
def two_lines(sound, script):
    """Their sound and text, and a time in the pause between them."""
    return sound[0][: round(RATE * 7.9)], "\n".join(script.read_text().splitlines()[:2]), 3.3


@pytest.mark.parametrize(("seconds", "has_text"), [(0.2, True), (0.9, True), (0.4, False)])
def test_a_hesitation_has_its_own_edges(tiny, two_lines, seconds, has_text):
    sound, text, at_s = two_lines
    sound = with_sound_in_a_pause(sound, at_s, voiced(UH, seconds), 0.3, 0.1)
    result = tiny.align(sound, text if has_text else None, language="en")
    (filler,) = result.fillers
    assert (filler.start, filler.end) == pytest.approx((at_s + 0.3, at_s + 0.3 + seconds), abs=0.03)
    assert all(word.end <= filler.start or filler.end <= word.start for word in result.words)
    assert result.verdict == "match"


@pytest.mark.model
def test_whisper_s_own_timing_gives_a_hesitation_up(two_lines):
    sound, text, at_s = two_lines
    sound = with_sound_in_a_pause(sound, at_s, voiced(UH, 0.4), 0.3, 0.1)
    result = aligner.align(sound, text.replace(".", ""), model="tiny", language="en", timing="whisper")
    (filler,) = result.fillers
    assert (filler.start, filler.end) == pytest.approx((at_s + 0.3, at_s + 0.7), abs=0.03)
    assert all(word.end <= filler.start or filler.end <= word.start for word in result.words)


@pytest.mark.parametrize("added", [voiced(HUM, 0.4), np.random.default_rng(0).normal(size=6400).cumsum() % 5 - 2.5])
def test_a_hum_or_a_rustle_is_none(tiny, two_lines, added):
    sound, text, at_s = two_lines
    assert tiny.align(with_sound_in_a_pause(sound, at_s, added, 0.3, 0.1), text, language="en").fillers == ()


def test_short_words_that_the_text_lacks_are_none(tiny, audio, script):
    text, n_dropped = re.subn(r"\b(a|an|and|at|in|of|on|the)\b", "", script.read_text(), flags=re.IGNORECASE)
    assert n_dropped > 3
    assert tiny.align(audio, text, language="en").fillers == ()


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 60), st.integers(-40, 30), st.booleans()), min_size=1, max_size=30))
def test_vowels_are_long_ordered_and_between_the_words(parts):
    lengths, levels, are_words = map(np.array, zip(*parts, strict=True))
    level, in_word = levels.repeat(lengths).astype(np.float32), are_words.repeat(lengths)
    contours, gaps = Contours(level, level, np.ones_like(level), np.ones(len(level), bool)), runs(~in_word)
    limits = np.tile([0, len(level)], (len(gaps), 1))
    found = held_vowels(contours, gaps, limits, runs(in_word), np.ones(len(level), bool), 14)
    assert (np.diff(found.ravel()) > 0).all()
    assert (np.diff(found) >= 14).all()
    assert not (covered(found, len(level)) & in_word).any()


@needs_shared
@pytest.mark.parametrize(
    ("name", "wanted", "words"),
    [
        ("calls/SNG1640", [10.85, 15.3, 26.6, 41.7, 57.6], [63.6]),  # the drawn-out "sure" stays
        ("calls/SNG0072", [29.7, 33.1, 46.55], [31.7, 60.0]),  # as do the end of "internet", and "is"
        ("meetings/EN2003a-000", [28.9], [28.4]),  # the timer gives this "um" to the word before it
    ],
)
def test_real_hesitations_are_found_and_words_are_not(tiny, name, wanted, words):
    text = re.sub(r"\b(uh|um)\b", "", (SHARED / f"{name}.txt").read_text())
    fillers = tiny.align(SHARED / f"{name}.opus", text, language="en").fillers
    is_filler = [any(one.start < time < one.end for one in fillers) for time in wanted + words]
    assert is_filler == [True] * len(wanted) + [False] * len(words)
