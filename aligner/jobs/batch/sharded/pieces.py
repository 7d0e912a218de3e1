"""Align pieces of shards, and write a result file for each.

All their items go through one run of the worker, so the model never waits at the end of a shard. One thread reads ahead
and another writes, since Arrow does either without the interpreter's lock.
"""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from aligner.corpus.items import Item
from aligner.corpus.shards.piece import Chunk, Piece
from aligner.corpus.shards.tar import cut_tar
from aligner.errors import OutputError
from aligner.jobs.batch.outcome import Outcome
from aligner.jobs.batch.sharded.ahead import ChildReader, read_ahead
from aligner.jobs.batch.sharded.behind import Writer
from aligner.jobs.batch.sharded.earlier import with_earlier
from aligner.jobs.batch.sharded.results import ResultFile
from aligner.jobs.batch.sharded.rows import row_of
from aligner.jobs.batch.store import Store
from aligner.jobs.batch.table import CHARACTERS_AT_ONCE, ROWS_AT_ONCE

T = TypeVar("T")
Run = Callable[[Iterator[Item]], Generator[Outcome, None, None]]
KEEP_EVERY_S = 120.0  # while a piece takes longer, its rows so far are kept in a hidden file
_CHUNKS_AHEAD_OF_GPU = 16  # which hold a group's items
_MOST_UNWRITTEN = 16  # calls that wait for the writing thread


class Finished(NamedTuple):
    """A piece's result file, or the `failure` of a piece that has none."""

    path: str = ""
    n_reused: int = 0
    failure: Outcome | None = None


class _Draft:
    """A piece on its way through the worker. `file` is None if it has failed whole."""

    def __init__(self, piece: Piece, store: Store, options: dict[str, Any]) -> None:
        self.file: ResultFile | None = None
        self._shard, self._problem = piece.shard, piece.problem
        try:
            self.file = None if piece.problem else ResultFile(piece, store, options)
        except OutputError as error:
            self._problem = str(error)
        except OSError as error:
            self._problem = str(error.strerror).lower()
        self.is_read = not self.file or self.file.is_done
        self._items: deque[Item] = deque()  # read, and with no outcome yet
        self._own: list[pa.Table] = []
        self._done: list[tuple[Item, Outcome, str]] = []
        self._n_characters = 0

    @property
    def is_complete(self) -> bool:
        return self.is_read and not self._items

    @property
    def is_worth_writing(self) -> bool:
        return len(self._done) >= ROWS_AT_ONCE or self._n_characters >= CHARACTERS_AT_ONCE

    def expect(self, chunk: Chunk) -> None:
        self._items += chunk.items
        if chunk.own is not None:
            self._own.append(chunk.own)

    def add(self, outcome: Outcome) -> None:
        item = self._items.popleft()
        row = outcome.merged[0] if outcome.merged else row_of(item, outcome)
        self._done.append((Item(item.name, "", item.audio, cells=item.cells), outcome, row))  # and so with no sound
        self._n_characters += len(row)

    def take(self) -> Callable[[], None]:
        """Give what adds the finished items to the file."""
        done, file, own = self._done, self.file, None
        self._done, self._n_characters = [], 0
        if not (done and file):
            return lambda: None
        if self._own:
            whole = pa.concat_tables(self._own, promote_options="default")
            own, self._own = whole.slice(0, len(done)), [whole.slice(len(done))]
        items, outcomes, rows = zip(*done, strict=True)
        n_reused, n_failed = sum(one.reused for one in outcomes), sum(bool(one.error) for one in outcomes)
        return lambda: file.add(items, rows, own, n_reused, n_failed)

    def finish(self) -> Finished:
        if not self.file:
            return Finished(failure=Outcome.failure(Item(self._shard.name, self._shard.path), self._problem))
        if not self.file.is_done:
            self.file.finish()
        return Finished(self.file.path, self.file.n_reused)


def align_pieces(
    pieces: Iterable[Piece],
    run: Run,
    store: Store,
    options: dict[str, Any],
    has_gpu: bool,
    then: Callable[[Finished], list[T]],
) -> Generator[T, None, None]:
    """Yield what `then` gives for each piece, in order. The writing thread calls it, once the piece's file is whole.

    `options` are those that its results depend on.
    """
    drafts: deque[_Draft] = deque()
    read = read_ahead(_read(pieces, store, options, has_gpu), _CHUNKS_AHEAD_OF_GPU if has_gpu else 1)

    def items() -> Iterator[Item]:
        for value in read:
            if isinstance(value, _Draft):
                drafts.append(value)
            elif value:
                drafts[-1].expect(value)
                yield from value.items
            else:
                drafts[-1].is_read = True

    def finish(draft: _Draft) -> list[T]:
        return then(draft.finish())

    def finish_complete() -> Iterator[T]:
        while drafts and drafts[0].is_complete:
            writer.submit((draft := drafts.popleft()).take())
            writer.submit(partial(finish, draft))
            yield from writer.given(_MOST_UNWRITTEN)

    def keep_so_far() -> None:
        if drafts and (file := drafts[0].file):
            file.kept_at = time.monotonic()
            writer.submit(drafts[0].take())
            writer.submit(file.keep_so_far)

    with closing(read), closing(Writer[T]()) as writer, closing(run(items())) as outcomes:
        try:
            for outcome in outcomes:
                if drafts[0].is_complete:  # as one before its own may be, which needed no aligning
                    yield from finish_complete()
                (draft := drafts[0]).add(outcome)
                if draft.is_worth_writing:
                    writer.submit(draft.take())
                if draft.file and time.monotonic() - draft.file.kept_at > KEEP_EVERY_S:
                    keep_so_far()
                yield from finish_complete() if draft.is_complete else writer.given(_MOST_UNWRITTEN)
            yield from finish_complete()
            yield from writer.given(0)
        finally:
            keep_so_far()


def _read(
    pieces: Iterable[Piece], store: Store, options: dict[str, Any], has_gpu: bool
) -> Generator[_Draft | Chunk | None, None, None]:
    """Yield each piece's draft, and unless it needs no reading, its chunks and then None."""
    with closing(ChildReader()) as child:
        for piece in pieces:
            yield (draft := _Draft(piece, store, options))
            if not draft.file or draft.file.is_done:
                continue
            chunks = child.chunks(piece) if has_gpu and piece.shard.cut is cut_tar else piece.chunks()
            yield from with_earlier(chunks, draft.file.earlier_paths)
            yield None
