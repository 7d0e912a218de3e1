"""Write beside the model, in a thread."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

T = TypeVar("T")


class Writer(Generic[T]):
    """A thread that makes calls in order. After one has raised it makes no more, so no file lacks rows."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._calls: deque[Future[list[T] | None]] = deque()
        self._has_failed = False

    def submit(self, call: Callable[[], list[T] | None]) -> None:
        self._calls.append(self._thread.submit(self._make, call))

    def given(self, most_waiting: int) -> Iterator[T]:
        """Yield what the calls have listed so far, and wait until no more than so many are left."""
        while self._calls and (self._calls[0].done() or len(self._calls) > most_waiting):
            yield from self._calls.popleft().result() or ()

    def close(self) -> None:
        self._thread.shutdown()

    def _make(self, call: Callable[[], list[T] | None]) -> list[T] | None:
        if self._has_failed:
            return None
        try:
            return call()
        except BaseException:
            self._has_failed = True
            raise
