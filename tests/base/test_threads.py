import subprocess
import sys
import threading

from aligner.base.threads import N_THREADS, map_together

AFTER_THE_MAIN_THREAD = """
import threading
from aligner.base.threads import map_ahead, map_together

def work():
    threading.main_thread().join()
    print(map_together(abs, [-1, -2]), list(map_ahead(abs, [-3, -4])))

threading.Thread(target=work).start()
"""


def test_threads_are_used_only_for_several_items_and_if_wanted():
    def thread_of(_):
        return threading.get_ident()

    here = threading.get_ident()
    assert here not in map_together(thread_of, range(2))
    assert map_together(thread_of, range(1)) + map_together(thread_of, range(2), in_threads=False) == [here] * 3


def test_work_in_the_pool_may_share_out_more_work():
    all_busy = threading.Barrier(N_THREADS, timeout=30)

    def work(n):
        all_busy.wait()
        return map_together(abs, [-n, -1])

    assert map_together(work, range(N_THREADS)) == [[n, 1] for n in range(N_THREADS)]


def test_a_thread_that_outlives_the_main_one_can_still_work():
    assert subprocess.check_output([sys.executable, "-c", AFTER_THE_MAIN_THREAD], text=True) == "[1, 2] [3, 4]\n"
