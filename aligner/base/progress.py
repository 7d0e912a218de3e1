"""Report the progress of long work to one hook, which the caller sets around it."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")
Hook = Callable[[str, float, float | None], object]
"""Takes a stage's name, how much of it is done, and its total if that is known. They are equal once it has stopped."""
Advance = Callable[[float], None]

_hook: ContextVar[Hook | None] = ContextVar("progress", default=None)


@contextmanager
def reporting_to(hook: Hook | None) -> Iterator[None]:
    token = _hook.set(hook)
    try:
        yield
    finally:
        _hook.reset(token)


@contextmanager
def stage(name: str | None, total: float | None) -> Iterator[Advance]:
    """Report a stage's start and end, and give a function that reports each step. With no name, it is not reported."""
    if not (name and (hook := _hook.get())):
        yield lambda step: None
        return
    done = 0.0

    def advance(step: float) -> None:
        nonlocal done
        done += step
        if not total or done < total:
            hook(name, done, total or None)

    advance(0)
    try:
        yield advance
    finally:
        hook(name, total or done, total or done)


def track(items: Iterable[T], name: str | None, total: int | None) -> Iterator[T]:
    """Yield the items as a stage with a step for each."""
    with stage(name, total) as advance:
        for item in items:
            yield item
            advance(1)


class Bars:
    """A hook that draws a bar on standard error for each stage that takes over a second."""

    def __init__(self) -> None:
        self._open: dict[tuple[int, str], tqdm] = {}

    def __call__(self, name: str, done: float, total: float | None) -> None:
        key = (threading.get_ident(), name)
        if key not in self._open:
            look = "{desc} {percentage:3.0f}%|{bar}| {remaining}" if total else "{desc}: {n:,.0f} [{elapsed}]"
            self._open[key] = tqdm(desc=name, total=total, delay=1, leave=False, bar_format=look)
        self._open[key].update(done - self._open[key].n)
        if done == total:
            self._open.pop(key).close()
