from dataclasses import dataclass
from itertools import groupby

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from aligner.base.records import records
from aligner.engine.table import Table, covered, indices, objects, runs, runs_within, stretches, sums
from aligner.result import Word

MARKS = st.lists(st.booleans(), max_size=30).map(lambda marks: np.array(marks, bool))


def spans_from(lowest):
    pairs = st.lists(st.tuples(*[st.integers(lowest, 35)] * 2).map(sorted), max_size=6)
    return pairs.map(lambda spans: np.array(spans, int).reshape(-1, 2))


@dataclass(frozen=True)
class Rows(Table):
    pair: np.ndarray
    label: np.ndarray
    title: str


@given(MARKS)
def test_rows_are_picked_and_joined_in_every_column(marks):
    numbers = np.arange(len(marks))
    table = Rows(np.column_stack([numbers, -numbers]), objects([(i, "x") for i in numbers]), "whole")
    joined, order = table[marks] + table[~marks], [*numbers[marks], *numbers[~marks]]
    assert (len(table[marks]), len(joined), joined.title) == (marks.sum(), len(marks), "whole")
    assert joined.pair.tolist() == [[i, -i] for i in order]
    assert joined.label.tolist() == [(i, "x") for i in order]


@given(MARKS)
def test_runs_are_the_longest_spans_of_marks(marks):
    groups = [list(group) for marked, group in groupby(range(len(marks)), marks.__getitem__) if marked]
    assert runs(marks).tolist() == [[group[0], group[-1] + 1] for group in groups]


@given(MARKS, st.integers(1, 9))
def test_no_run_reaches_into_the_next_group(marks, size):
    rows = groupby(range(len(marks)), lambda row: (marks[row], row // size))
    groups = [list(group) for (marked, _), group in rows if marked]
    assert runs_within(marks, np.arange(len(marks)) // size).tolist() == [[own[0], own[-1] + 1] for own in groups]


@given(st.lists(st.integers(-99, 99), max_size=30), st.sampled_from([bool, np.int8, np.float32]), spans_from(-5))
def test_sums_neither_overflow_nor_reach_past_the_ends(numbers, dtype, spans):
    values = np.array(numbers).astype(dtype)
    assert sums(values, spans).tolist() == [sum(values[a:b].tolist()) for a, b in spans.clip(0)]


@given(spans_from(-5), st.integers(0, 30))
def test_spans_may_overlap_and_stick_out_of_what_they_cover(spans, size):
    assert covered(spans, size).tolist() == [any(a <= i < b for a, b in spans) for i in range(size)]


@given(spans_from(0))
def test_indices_count_through_each_span(spans):
    assert indices(spans).tolist() == [i for a, b in spans for i in range(a, b)]


@given(st.text("xx..|", max_size=40), st.booleans(), st.integers(0, 5))
def test_stretches_bridge_short_gaps_and_no_wall(drawn, walls_are_marked, bridge):
    wanted = []
    for i in (i for i, sign in enumerate(drawn) if sign == "x"):
        if wanted and i - wanted[-1][1] < max(1, bridge) and "|" not in drawn[wanted[-1][1] : i]:
            wanted[-1][1] = i + 1
        else:
            wanted.append([i, i + 1])
    marks, walls = (np.array([sign == kind for sign in drawn], bool) for kind in "x|")
    assert stretches(marks | (walls & walls_are_marked), walls, bridge).tolist() == wanted


@given(st.lists(st.tuples(st.text(max_size=3), st.integers(0, 99))))
def test_records_are_what_their_constructor_makes(rows):
    texts, numbers = [text for text, _ in rows], [number for _, number in rows]
    columns = dict.fromkeys(("start", "end", "confidence", "char_start", "char_end"), numbers)
    made = records(Word, len(rows), text=texts, status=texts, **columns)
    assert made == [Word(text, n, n, n, text, n, n) for text, n in rows]
