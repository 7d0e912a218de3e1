"""Of words that are said twice, one take is the text's, and the other is reported."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import aligner
from aligner.engine.matching.emissions import SYMBOLS, Emissions, letter_scores
from aligner.engine.matching.path import build_trellis, find_coarse_path
from aligner.engine.matching.repeats import find_stumbles
from aligner.engine.matching.restarts import find_restarts
from aligner.engine.matching.takes import Takes
from aligner.engine.model.windows import windows_of
from aligner.engine.policy import Policy
from aligner.engine.words import Words
from aligner.text.transcript import Transcript

RATE = 16_000
TEXT = "Every evening, the keeper climbs the stairs and lights the lamp."
FIRST, START_S, PAUSE_S = 10, 3.5, 0.2
SPELT = ["quick", "brown", "fox", "jumps", "over", "a", "lazy", "dog", "which", "sprang"]


def as_read(reading):
    """What a perfect letter head makes of this: a letter every three frames, and a pause at each "|"."""
    symbols = [SYMBOLS.index(sign) if sign.isalpha() else 0 for one in reading for sign in f"{one}{one}  "]
    voice = np.repeat([one != "|" for one in reading], 4)
    shares = torch.nn.functional.one_hot(torch.tensor(symbols), len(SYMBOLS))
    scores = letter_scores(shares, torch.tensor(voice).float(), Policy())
    return Emissions(voice, voice, np.zeros_like(voice), scores, None, scores[:, 0].float().numpy())


def takes_in(reading, text=SPELT, policy=None):
    policy, emissions = policy or Policy(), as_read(f"||{reading}||")
    words = Words.of([Transcript.plain(" ".join(text))])
    windows = windows_of(np.zeros(1, int), np.array([320 * (len(emissions.voice) - 1)]), np.zeros(1), None, (), None)
    path = find_coarse_path(build_trellis(words, emissions, windows.bounds, policy), emissions, policy)
    takes = Takes.of(words, find_stumbles(words, path, path, emissions, windows, policy))
    assert takes.word[takes.word >= 0].tolist() == list(range(len(words)))
    return [word.body for word in takes.said.spelling]


@given(st.integers(0, 9), st.integers(1, 3), st.integers(0, 2), st.sampled_from(["", "|", "|||"]))
def test_every_take_is_written_out(first, n_words, n_more, pause):
    again = SPELT[first : first + n_words]
    said = SPELT[:first] + again * n_more + SPELT[first:]
    assert takes_in("".join(SPELT[:first]) + ("".join(again) + pause) * n_more + "".join(SPELT[first:])) == said


@pytest.mark.parametrize(("reading", "take"), [("jum|", ["jum-"]), ("foxjum|", ["fox", "jum-"])])
def test_a_word_that_is_broken_off_gets_a_hyphen(reading, take):
    first = 4 - len(take)
    assert takes_in("".join([*SPELT[:first], reading, *SPELT[first:]])) == SPELT[:first] + take + SPELT[first:]


@pytest.mark.parametrize(("between", "first"), [("l...", 4), ("lamp", 0)], ids=["a stray letter", "the word"])
def test_a_take_opens_with_a_word_that_is_heard_again(between, first):
    reading = f"lamp.canthey.{between}.canthey."
    scores = np.array([[-1.0 if sign == "." else -8.0] * len(SYMBOLS) for sign in reading], np.float32)
    scores[np.arange(len(reading)), [0 if sign == "." else SYMBOLS.index(sign) for sign in reading]] = 0
    symbols = np.array([SYMBOLS.index(letter) for letter in "lampcanthey"])
    opens = np.isin(np.arange(len(symbols)), [0, 4, 7])
    found = find_restarts(scores, np.array([len(scores)]), symbols, opens, np.array([[0, len(symbols)]]))
    assert found.letters.tolist() == [[first, len(symbols)]]


@pytest.mark.parametrize(
    "reading",
    [
        "quickbrown|themostly|foxjumpsoveralazydogwhichsprang",
        "quickbrownffoxjumpsoveralazydogwhichsprang",
        "qeuticekbtroewtnfoxfoxjeutmepstoevteralteazytdeogtwehitchsepratng",
    ],
    ids=["other words", "a held sound", "another voice throughout"],
)
def test_other_stray_letters_are_no_take(reading):
    assert takes_in(reading) == SPELT


@pytest.mark.parametrize(("first", "last"), [(1, 1), (6, 6), (2, 4)])
def test_the_last_take_is_the_word_and_the_first_is_untranscribed(tiny, sound, truth, first, last, tmp_path):
    start_s, end_s = truth[FIRST + first][1], truth[FIRST + last][2]
    parts = (sound[0][round(RATE * a) : round(RATE * b)] for a, b in ((START_S, end_s), (start_s, 8)))
    twice = np.concatenate([next(parts), np.zeros(round(RATE * PAUSE_S), np.float32), next(parts)])
    once, result = tiny.align_many([(sound[0][round(RATE * START_S) : 8 * RATE], TEXT), (twice, TEXT)])
    assert (once.verdict, result.verdict) == ("match", "partial")
    (take,) = result.untranscribed
    assert (take.kind, take.text) == ("repeat", " ".join(TEXT.split()[first : last + 1]).strip(","))
    assert (take.start, take.end) == pytest.approx((start_s - START_S, end_s - START_S), abs=0.15)
    assert result.words[first].start == pytest.approx(end_s + PAUSE_S - START_S, abs=0.12)
    result.save(tmp_path / "a.json")
    assert aligner.Alignment.load(tmp_path / "a.json").untranscribed == (take,)


@pytest.mark.model
def test_a_loosely_timed_transcription_gives_no_second_take(audio):
    assert aligner.align(audio, model="tiny", timing="whisper").untranscribed == ()
