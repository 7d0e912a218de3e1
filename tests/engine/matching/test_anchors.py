import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.engine.matching.anchors import find_anchors
from aligner.engine.policy import Policy

SEEDS = st.integers(0, 999)
SHARES = 1 / np.arange(3, 29) / (1 / np.arange(3, 29)).sum()  # the commonest is 14%, about as in English


def letters(n, rng):
    return 1 + rng.choice(26, n, p=SHARES)


@given(SEEDS, st.integers(1, 26), st.integers(1, 400), st.lists(st.tuples(*[st.integers(0, 400)] * 2), max_size=6))
def test_anchors_rise_in_both_strings_whatever_order_the_text_is_read_in(seed, n_symbols, size, parts):
    text = np.random.default_rng(seed).integers(1, n_symbols + 1, size)
    heard = np.concatenate([text[:0], *(text[start : start + length] for start, length in parts)])
    anchors = find_anchors(heard, text)
    assert (np.diff(anchors.heard) > 0).all() and (np.diff(anchors.text) > 0).all()
    assert np.array_equal(heard[anchors.heard], text[anchors.text])


@settings(max_examples=15)
@given(SEEDS, st.integers(0, 92_000))
def test_a_chapter_with_half_its_letters_wrong_is_found_in_a_book(seed, start):
    """A chapter of ten minutes. Found means that a band along the anchors holds all of it."""
    rng = np.random.default_rng(seed)
    book, places = letters(100_000, rng), start + np.arange(8000)
    heard = np.where(rng.random(len(places)) < 0.5, (book[places] + rng.integers(25, size=8000)) % 26 + 1, book[places])
    anchors = find_anchors(heard, book)
    assert len(anchors.text) and np.mean(anchors.text == places[anchors.heard]) > 0.9
    offsets = np.interp(np.arange(len(heard)), anchors.heard, anchors.text - anchors.heard)
    assert np.abs(offsets - start).max() < Policy().band / 2


@settings(max_examples=15)
@given(SEEDS, st.integers(1000, 50_000))
def test_only_its_own_text_gives_sure_anchors(seed, size):
    rng = np.random.default_rng(seed)
    book = letters(size, rng)
    assert not find_anchors(letters(3000, rng), book).sure.any()
    own = find_anchors(book[300:900], book)
    assert set((own.text - own.heard)[own.sure]) == {300}
