import pytest
from hypothesis import given
from hypothesis import strategies as st

from aligner.base.progress import Bars, reporting_to, stage, track


@given(st.sampled_from([None, 0, 1, 7.5]), st.lists(st.floats(0, 5), max_size=6))
def test_a_stage_starts_at_nothing_rises_and_ends_once(total, steps):
    calls = []
    with reporting_to(lambda *call: calls.append(call)), stage("Work", total) as advance:
        for step in steps:
            advance(step)
    done = [call[1] for call in calls]
    assert done[0] == 0 and done == sorted(done)
    assert [call[1] == call[2] for call in calls] == [False] * (len(calls) - 1) + [True]


def test_a_bar_is_closed_when_its_work_fails():
    with reporting_to(bars := Bars()), pytest.raises(ZeroDivisionError), stage("Work", 2):
        assert len(bars._open) == 1
        raise ZeroDivisionError
    assert not bars._open


def test_nothing_is_reported_outside_the_hooks_block():
    calls = []
    with reporting_to(lambda *call: calls.append(call)), reporting_to(None):
        assert list(track("ab", "Inner", 2)) == ["a", "b"]
    assert list(track("ab", "After", 2)) == ["a", "b"]
    assert not calls
