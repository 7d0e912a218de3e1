"""Threads for work that seldom needs the interpreter's lock, such as decoding and copying samples."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import TypeVar

from aligner.base.machine import n_cores

T = TypeVar("T")
R = TypeVar("R")
N_THREADS = min(16, n_cores())
N_DECODING_THREADS = max(1, 3 * N_THREADS // 4)  # for the items that wait, beside the model's own threads
_own = threading.local()  # has `is_worker` in the pool's threads


@cache
def _threads_of(_process: int) -> ThreadPoolExecutor:
    """One pool that is kept, since threads are slow to start. A forked process needs its own."""
    return ThreadPoolExecutor(N_THREADS, "aligner", setattr, (_own, "is_worker", True))


def start(work: Callable[[T], R], item: T) -> Future[R]:
    """Hand work to the pool, or do it here if this is one of the pool's own threads or the pool takes no more."""
    if not hasattr(_own, "is_worker"):
        with suppress(RuntimeError):  # Python shuts its pools once the main thread has ended
            return _threads_of(os.getpid()).submit(work, item)
    done: Future[R] = Future()
    done.set_result(work(item))
    return done


def map_together(work: Callable[[T], R], items: Sequence[T], in_threads: bool = True) -> list[R]:
    """Do the work for all the items at once. For one item, or without `in_threads`, this thread does it."""
    if len(items) < 2 or not in_threads:
        return list(map(work, items))
    return [future.result() for future in [start(work, item) for item in items]]


def map_ahead(work: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
    """As `map`, while each thread works on one of the items that follow."""
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(start(work, item))
            if len(pending) > N_THREADS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
