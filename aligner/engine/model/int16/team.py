"""Run tasks on PyTorch's own OpenMP threads. Those spin between its ops, and would take the cores from any others."""

import ctypes
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from itertools import pairwise
from typing import TypeVar

import torch

from aligner.base.threads import threads

T = TypeVar("T")
_Member = ctypes.CFUNCTYPE(None, ctypes.py_object)
_call = _Member(next)


def even_parts(length: int, n_parts: int) -> list[range]:
    """Divide `range(length)` into at most `n_parts`, of which none is empty."""
    edges = sorted({length * part // n_parts for part in range(n_parts + 1)})
    return [range(start, stop) for start, stop in pairwise(edges)]


def run_each(work: Callable[[T], None], tasks: Iterable[T]) -> None:
    """Do `work` on every task, on as many threads as PyTorch uses. It should free the interpreter's lock."""
    waiting, errors = deque(tasks), list[BaseException]()

    def take_tasks() -> Iterator[None]:
        """ctypes swallows what its callback raises, Ctrl-C too. So a thread enters Python only inside this `try`."""
        try:
            yield
            while not errors:
                try:
                    task = waiting.popleft()
                except IndexError:
                    return
                work(task)
        except BaseException as error:
            errors.append(error)

    n_threads = torch.get_num_threads() if len(waiting) > 1 else 1
    members = [take_tasks() for _ in range(n_threads)]
    for member in members:
        next(member)
    turns = map(list, members)
    if n_threads > 1:
        _in_parallel(turns, n_threads)
    list(turns)
    if errors:
        raise errors[0]


def _in_parallel(turns: Iterator[object], n_threads: int) -> None:
    """Have up to so many threads each take the next of the `turns`."""
    if start_team := _openmp():
        start_team(_call, ctypes.py_object(turns), n_threads, 0)
        return
    helpers = [threads().submit(next, turns) for _ in range(n_threads - 1)]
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
