import gc

import pytest

from aligner.base.collector import collections_paused


def test_pauses_that_overlap_or_fail_leave_the_collector_on():
    first, second = collections_paused(), collections_paused()
    first.__enter__()
    second.__enter__()
    assert not gc.isenabled()
    first.__exit__(None, None, None)
    assert gc.isenabled()
    second.__exit__(None, None, None)
    with pytest.raises(KeyError), collections_paused():
        raise KeyError
    assert gc.isenabled()
