import gc
from contextlib import ExitStack

from aligner.collector import seldom_collecting


def test_the_last_block_to_end_restores_the_collector():
    usual, first, second = gc.get_threshold(), ExitStack(), ExitStack()
    first.enter_context(seldom_collecting())
    second.enter_context(seldom_collecting())
    first.close()
    assert gc.get_threshold()[0] > usual[0]
    second.close()
    assert gc.get_threshold() == usual
