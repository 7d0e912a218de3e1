"""Run tasks on PyTorch's own OpenMP threads. Those spin between its ops, and would take the cores from any others."""

import ctypes
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from itertools import pairwise
from typing import TypeVar

import torch

from aligner.base.threads import start

T = TypeVar("T")
_Member = ctypes.CFUNCTYPE(None, ctypes.py_object)
_call = _Member(next)
_own = threading.local()


def n_threads() -> int:
    """Count the threads that this one may share its work with, itself included."""
    return 1 if getattr(_own, "is_member", False) else torch.get_num_threads()


def has_openmp() -> bool:
    """Tell whether tasks run in a parallel region, where each of PyTorch's ops keeps to the thread that calls it."""
    return _openmp() is not None


def even_parts(length: int, n_parts: int) -> list[range]:
    """Divide `range(length)` into at most `n_parts`, of which none is empty."""
    edges = sorted({length * part // n_parts for part in range(n_parts + 1)})
    return [range(start, stop) for start, stop in pairwise(edges)]


def run_each(work: Callable[[T], None], tasks: Iterable[T]) -> None:
    """Do `work` on every task, on as many threads as PyTorch uses. It should free the interpreter's lock."""
    waiting, errors, size = deque(tasks), list[BaseException](), n_threads()
    if size == 1 or len(waiting) <= 1:
        deque(map(work, waiting), 0)
        return

    def take_tasks() -> Iterator[None]:
        """ctypes swallows what its callback raises, Ctrl-C too. So a thread enters Python only inside this `try`."""
        try:
            yield
            try:
                _own.is_member = True
                while not errors:
                    try:
                        task = waiting.popleft()
                    except IndexError:
                        return
                    work(task)
            finally:
                _own.is_member = False
        except BaseException as error:
            errors.append(error)

    members = [take_tasks() for _ in range(size)]
    for member in members:
        next(member)
    turns = map(list, members)
    _in_parallel(turns, size)
    list(turns)
    if errors:
        raise errors[0]


def _in_parallel(turns: Iterator[object], size: int) -> None:
    """Have up to so many threads each take the next of the `turns`."""
    if start_team := _openmp():
        start_team(_call, ctypes.py_object(turns), size, 0)
        return
    helpers = [start(next, turns) for _ in range(size - 1)]
    next(turns)
    for helper in helpers:
        if not helper.cancel():
            helper.result()


@cache
def _openmp() -> Callable[..., object] | None:
    """Find `GOMP_parallel`, which compilers call for a parallel region, in the runtime that PyTorch is linked to."""
    extension = find_spec("torch._C")
    with suppress(OSError, AttributeError):  # as on Windows
        return ctypes.CDLL(extension.origin if extension else None).GOMP_parallel
    return None
