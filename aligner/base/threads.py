"""Threads for work that seldom needs the interpreter's lock, such as decoding and copying samples."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from aligner.base.machine import n_cores

T = TypeVar("T")
R = TypeVar("R")
N_THREADS = min(16, n_cores())
N_DECODING_THREADS = max(1, 3 * N_THREADS // 4)  # for the items that wait, beside the model's own threads


def threads() -> ThreadPoolExecutor:
    """One pool that is kept, since threads are slow to start. A task in it must not wait for another task in it."""
    return _threads_of(os.getpid())


@cache
def _threads_of(_process: int) -> ThreadPoolExecutor:
    """A forked process needs its own."""
    return ThreadPoolExecutor(N_THREADS, "aligner")


def map_ahead(work: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
    """As `map`, while each thread works on one of the items that follow."""
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(threads().submit(work, item))
            if len(pending) > N_THREADS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
