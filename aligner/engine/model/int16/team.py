"""Run tasks on PyTorch's own OpenMP threads. Those spin between its ops, and would take the cores from any others."""

import ctypes
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from itertools import pairwise
from types import FrameType
from typing import TypeVar

import torch

from aligner.base.threads import threads

T = TypeVar("T")
_Member = ctypes.CFUNCTYPE(None, ctypes.py_object)
_call = _Member(lambda work: work())


def even_parts(length: int, n_parts: int) -> list[range]:
    """Divide `range(length)` into at most `n_parts`, of which none is empty."""
    edges = sorted({length * part // n_parts for part in range(n_parts + 1)})
    return [range(start, stop) for start, stop in pairwise(edges)]


def run_each(work: Callable[[T], None], tasks: Iterable[T]) -> None:
    """Do `work` on every task, on as many threads as PyTorch uses. It should free the interpreter's lock."""
    waiting, errors = deque(tasks), list[BaseException]()

    def take_tasks() -> None:
        try:
            while not errors:
                try:
                    task = waiting.popleft()
                except IndexError:
                    return
                work(task)
        except BaseException as error:  # none can pass through OpenMP
            errors.append(error)

    n_threads = torch.get_num_threads()
    if min(n_threads, len(waiting)) > 1:
        _in_parallel(take_tasks, n_threads)
    take_tasks()
    if errors:
        raise errors[0]


def _in_parallel(work: Callable[[], None], n_threads: int) -> None:
    if start_team := _openmp():
        with _interrupt_held():
            start_team(_call, ctypes.py_object(work), n_threads, 0)
        return
    helpers = [threads().submit(work) for _ in range(n_threads - 1)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()


@contextmanager
def _interrupt_held() -> Iterator[None]:
    """Handle Ctrl-C only after the block. ctypes would swallow one that came as a callback starts or ends."""
    handler, held = signal.getsignal(signal.SIGINT), list[FrameType | None]()
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, lambda number, frame: held.append(frame))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if held:
            handler(signal.SIGINT, held[0])


@cache
def _openmp() -> Callable[..., object] | None:
    """Find `GOMP_parallel`, which compilers call for a parallel region, in the runtime that PyTorch is linked to."""
    extension = find_spec("torch._C")
    with suppress(OSError, AttributeError):  # as on Windows
        return ctypes.CDLL(extension.origin if extension else None).GOMP_parallel
    return None
