"""A passage that is said elsewhere than where the text has it is timed there."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.engine.matching.moves import in_spoken_order
from aligner.engine.matching.path import build_trellis, find_coarse_path
from aligner.engine.policy import Policy
from aligner.engine.table import objects
from aligner.engine.timing.tables import PlacedWords
from aligner.engine.transcription.transcriber import Transcription
from aligner.engine.words import Words
from aligner.text.transcript import Transcript
from aligner.text.words import plain_words

from .test_repeats import as_read

LINES = [
    "My grandmother planted the orchard in the year that she bought the farm.",
    "She chose a gentle slope behind the barn.",
    "At first the young trees were hardly taller than the fence.",
    "Rabbits chewed the bark in winter.",
    "When spring arrived, a neighbor brought his bees over on a small red truck.",
    "Have you ever tried to count the blossoms?",
]


def reordered(typed, said, written=None):
    """The text in the order that is found, if the head reads what is `said` and Whisper has `written` that."""
    policy, spoken = Policy(), [word for *_, word in plain_words(" ".join(said))]
    readings = [word.key + "|||" * (word.mark in (".", "?")) for word in spoken]
    emissions = replace(as_read("".join(readings)), calibration=SimpleNamespace(letters=True))
    starts = 4 * np.cumsum([0, *map(len, readings)])[:-1]
    times = 0.02 * np.column_stack([starts, starts + [4 * len(word.key) for word in spoken]])
    spelling, zeros = objects([word for *_, word in plain_words(" ".join(written or said))]), np.zeros(len(spoken), int)
    placed = vars(PlacedWords.unguided(zeros, spelling, spelling))
    rest = dict.fromkeys(
        ("confidence", "by_decoder", "heard", "recording", "log_prob", "least_log_prob", "language"), zeros
    )
    heard = Transcription(**placed, **rest, times=times, scores={})
    words = Words.of([Transcript.plain(text := "\n".join(typed))])
    trellis = build_trellis(words, emissions, np.array([0, len(emissions.voice)]), policy)
    found = in_spoken_order(words, find_coarse_path(trellis, emissions, policy), heard, emissions, policy)
    return " ".join(text[start:end] for start, end in found.chars.tolist())


@settings(max_examples=25)
@given(st.permutations(LINES))
def test_lines_in_any_order_are_put_as_they_are_said(typed):
    assert reordered(typed, LINES) == " ".join(LINES)


def test_a_passage_takes_its_labels_and_short_lines_along():
    first, second = [f"ANA: {LINES[1]}", "BO: Oh yes.", "[laughs]", f"ANA: {LINES[3]}"], [LINES[0], LINES[2], LINES[4]]
    assert reordered(first + second, [*second, LINES[1], "Oh yes.", LINES[3]]) == " ".join(second + first)


def test_a_word_that_whisper_mishears_does_not_keep_a_sentence_from_moving():
    said = [LINES[0], LINES[2], LINES[1]]
    assert reordered(LINES[:3], said, [line.replace("slope", "slow") for line in said]) == " ".join(said)


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ([0, 1, 2, 4], [0, 2, 4, "She chose a gentle slope behind the church."]),
        ([0, 1, 2, 4], [0, 2, 4, "She never chose a gentle slope behind the barn."]),
        ([0, 1, 2, 4], [0, 2, 4, "They told me that she chose a gentle slope behind the barn door."]),
        ([0, 1, 2, 1, 4], [0, 2, 1, 4, 1]),
        ([0, 1, 2, 4], [0, 2, 1, 4, 1]),
        ([0, "Oh yes.", 2], [0, 2, "Oh yes."]),
    ],
    ids=["another word", "a word more", "inside a sentence", "a refrain", "said twice", "too short"],
)
def test_what_may_be_another_sentence_stays(typed, said):
    typed, said = ([LINES[one] if isinstance(one, int) else one for one in each] for each in (typed, said))
    assert reordered(typed, said) == " ".join(typed)


def test_a_moved_line_is_timed_where_it_is_said_whatever_it_is_batched_with(tiny, short):
    a, b, c, d = short.lines
    moved = f"ANA: {a}\nBO: {c}\nANA: {b}\nBO: {d}"
    plain, result = tiny.align_many([(short.cut(0)[0], a), (short.sound, moved)], phones=True)
    assert (plain.verdict, plain.to_dict()["format_version"]) == ("match", 1)
    assert (result.verdict, result.to_dict()["format_version"], result.untranscribed) == ("partial", 3, ())
    words = [word for word in result.words if word.status != "note"]
    wanted = np.vstack([short.times[line] for line in (0, 2, 1, 3)])
    assert np.array([(word.start, word.end) for word in words]) == pytest.approx(wanted, abs=0.15)
    assert all(word.phones[0].start == word.start for word in words)
