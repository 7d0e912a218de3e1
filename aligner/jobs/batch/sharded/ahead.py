"""Read shards beside the model. It takes its items in bursts, so a burst's worth has to be waiting."""

import queue
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from typing import Any, TypeVar

from aligner.base.child import ChildDied
from aligner.base.pool import Pool
from aligner.corpus.items import Item
from aligner.corpus.shards.piece import Chunk, Piece

T = TypeVar("T")
_END = object()


def read_ahead(values: Generator[T, None, None], n_ahead: int) -> Generator[T, None, None]:
    """Yield the values, which a thread makes up to `n_ahead` sooner. What it raises is raised in its turn."""
    made: queue.Queue[Any] = queue.Queue(n_ahead)
    is_stopped = threading.Event()

    def make() -> None:
        try:
            with closing(values):
                for value in values:
                    made.put(value)
                    if is_stopped.is_set():
                        return
            made.put(_END)
        except BaseException as error:
            made.put(error)

    thread = threading.Thread(target=make, daemon=True)
    thread.start()
    try:
        while (value := made.get()) is not _END:
            if isinstance(value, BaseException):
                raise value
            yield value
    finally:
        is_stopped.set()
        while thread.is_alive():
            with suppress(queue.Empty):
                made.get(timeout=0.01)


class _Reader:
    def begin(self, chunks: Callable[[], Iterator[Chunk]]) -> None:
        self._chunks = chunks()

    def read(self) -> Chunk | None:
        return next(self._chunks, None)


class ChildReader:
    """Reads pieces in a child process, for a format whose parser would keep the interpreter's lock from the model."""

    def __init__(self) -> None:
        self._pool: Pool | None = None

    def chunks(self, piece: Piece) -> Iterator[Chunk]:
        self._pool = self._pool or Pool(_Reader(), 1, in_children=True)
        try:
            self._pool.submit("begin", piece.chunks).result()
            while chunk := self._pool.submit("read").result():
                yield chunk
        except ChildDied:
            problem = "the process that was reading it crashed or was killed"
            yield Chunk([Item(piece.shard.name, piece.shard.path, problem=problem)])

    def close(self) -> None:
        if self._pool:
            self._pool.close()
