from dataclasses import replace

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from aligner.engine.model.windows import FRAME_S
from aligner.engine.policy import Policy
from aligner.engine.table import objects
from aligner.engine.timing.prior import guide, prior_of, with_letter_evidence
from aligner.engine.timing.tables import PlacedWords, TimedWords
from aligner.text.words import plain_words

POLICY, EACH = Policy(), 40  # frames from one word to the next
SEEDS, TEXTS = st.integers(0, 999), st.lists(st.sampled_from(["go", "stop", "wait"]), min_size=1, max_size=6)


def evenly_placed(words, gain=5.0):
    """A word's letters take the middle half of its frames, and its room reaches its neighbours' letters."""
    rows, spelling = np.arange(len(words)), objects([word for *_, word in plain_words(" ".join(words))])
    letters, room = (EACH * rows[:, None] + np.array(span) for span in ([10, 30], [-10, 50]))
    typed, gains = np.full(len(words), "", object), np.full(len(words), gain)
    return PlacedWords(0 * rows, spelling, rows, typed, letters, room, letters[:, 1], gains, guided=True)


def guided(shares, placed, first=0):
    """What each word keeps of its `shares` [words, steps], and what it gains. A frame is two steps."""
    prior = torch.tensor(prior_of(placed, np.full(len(placed), first), POLICY), dtype=torch.float32)
    own = torch.tensor(shares[None], dtype=torch.float32)
    found = guide(own, (1 - own.sum(1)).clamp(min=0), prior[None])
    return found.attended[0].numpy(), (found.shares - found.attended)[0].numpy()


def random_shares(seed, n_words):
    return np.random.default_rng(seed).dirichlet(np.full(n_words + 1, 0.3), 2 * EACH * n_words).T[1:]


def within(spans):
    frames = np.arange(2 * EACH * len(spans)) / 2
    return (spans[:, :1] <= frames) & (frames < spans[:, 1:])


@given(SEEDS, TEXTS)
def test_no_word_takes_attention_from_a_different_one(seed, words):
    shares, placed = random_shares(seed, len(words)), evenly_placed(words)
    kept, gained = guided(shares, placed)
    for same in (np.array(words) == word for word in set(words)):
        assert (kept[same].sum(0) <= shares[same].sum(0) + 1e-5).all()
    assert (kept >= 0).all()
    assert np.array_equal(gained > 0, within(placed.letters))


@given(SEEDS, st.floats(-5, 5))
def test_attention_is_left_alone_inside_a_words_room_and_fades_outside(seed, gain):
    shares, placed = random_shares(seed, 4) + 1e-3, evenly_placed(["one", "two", "three", "four"], gain)
    left = guided(shares, placed)[0] / shares
    np.testing.assert_allclose(left[within(placed.room)], 1, atol=1e-4)
    assert (np.diff(left[0]) < 1e-5).all() and (np.diff(left[-1]) > -1e-5).all()
    assert max(left[0, -1], left[-1, 0]) < 0.5


@given(st.permutations(range(5)))
def test_repeats_that_attention_mixes_up_go_where_their_letters_are(order):
    placed = evenly_placed(["go"] * 5)
    own = within(placed.letters)
    assert guided(own[order], placed)[0][own].min() > 0.5


@given(SEEDS, TEXTS, st.integers(0, 10**7))
def test_a_windows_place_in_the_recording_changes_nothing(seed, words, first):
    shares, placed = random_shares(seed, len(words)), evenly_placed(words)
    later = replace(placed, letters=placed.letters + first, room=placed.room + first, held=placed.held + first)
    np.testing.assert_allclose(guided(shares, later, first), guided(shares, placed), atol=1e-6)


@given(st.floats(0, 1), st.floats(-20, 20), st.sampled_from([-1, 1]))
def test_confidence_falls_as_the_two_witnesses_part(confidence, gain, direction):
    placed, shifts_s = evenly_placed(["go"] * 21, gain), direction * np.linspace(0, 2, 21)
    times = placed.letters * FRAME_S + shifts_s[:, None]
    each = np.full(21, confidence)
    timed = TimedWords(
        **vars(placed), times=times, confidence=each, by_decoder=each, heard=np.full(21, None), scores={}
    )
    found = with_letter_evidence(timed, POLICY)
    assert ((found >= 0) & (found <= 1)).all() and (np.diff(found) <= 1e-12).all()
    if gain > 0:
        assert found[0] >= min(confidence, 0.999) - 1e-12
        assert found[np.abs(shifts_s) >= 0.5].max() < 0.1
