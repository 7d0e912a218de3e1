from itertools import groupby
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aligner.jobs.book.claims import Claim
from aligner.jobs.book.takes import choose_claims

SCRIPT = SimpleNamespace(chapter=np.arange(100) // 20)  # twenty sentences to a page


def chosen(recordings, weight=lambda: 8):
    """Each recording is a list of takes, which are named A, B... Gives each run of one take, and its sentences."""
    names, takes, claims = iter("ABCDEF"), {}, []
    for recording in recordings:
        claims.append([])
        for take, name in zip(recording, names, strict=False):
            claims[-1] += (own := [Claim(sentence, np.zeros((1, 4)), weight(), 8) for sentence in take])
            takes |= dict.fromkeys(map(id, own), name)
    winners = choose_claims(claims, SCRIPT)
    return [(name, list(own)) for name, own in groupby(sorted(winners), lambda one: takes[id(winners[one])])]


def span(first, after, *skipped):
    return [sentence for sentence in range(first, after) if sentence not in skipped]


@pytest.mark.parametrize(
    ("recordings", "runs"),
    [
        ([[span(0, 20, 5)], [span(0, 20, 9, 12)]], [("A", span(0, 20, 5))]),
        ([[span(0, 19)], [span(2, 20)]], [("A", span(0, 19))]),
        ([[span(0, 3), span(0, 20)]], [("B", span(0, 20))]),
        ([[span(0, 20), span(0, 20)]], [("B", span(0, 20))]),
        ([[span(0, 15), span(12, 20)]], [("A", span(0, 12)), ("B", span(12, 20))]),
        ([[span(0, 14)], [span(12, 20)]], [("A", span(0, 14)), ("B", span(14, 20))]),
        ([[span(0, 62)], [span(60, 80)]], [("A", span(0, 60)), ("B", span(60, 80))]),
        ([[span(0, 20, 5)], [[5]]], [("A", span(0, 5)), ("B", [5]), ("A", span(6, 20))]),
        ([[span(0, 80)], [span(20, 100, 30)]], [("A", span(0, 80)), ("B", span(80, 100))]),
    ],
    ids=[
        "each skips a sentence",
        "each lacks an end",
        "a false start",
        "the later of equals",
        "going back a little",
        "two files that overlap",
        "a file that runs into the next chapter",
        "a sentence recorded later",
        "a page that one lacks",
    ],
)
def test_a_take_is_used_as_a_whole(recordings, runs):
    assert chosen(recordings) == runs


@given(st.sets(st.integers(1, 39), max_size=1), st.sets(st.integers(1, 39), max_size=1), st.booleans(), st.randoms())
def test_two_readings_are_never_mixed(skipped, other_skipped, in_one_file, random):
    takes = span(0, 40, *skipped), span(0, 40, *other_skipped)
    runs = chosen([takes] if in_one_file else [takes[:1], takes[1:]], lambda: random.uniform(7.7, 8))
    assert runs in ([("A", takes[0])], [("B", takes[1])])
