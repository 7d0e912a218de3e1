"""A shard, and its pieces: what a worker takes, and what has one result file."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from aligner.corpus.columns import Columns
from aligner.corpus.items import Item
from aligner.corpus.paths import find_from

if TYPE_CHECKING:
    import pyarrow as pa

PIECE_ITEMS = 20_000  # after which a shard is cut, if its format lets a reader start in the middle
CHUNK_ITEMS, CHUNK_BYTES = 256, 16 << 20  # that are read at once
MARK = b"aligner"  # the key in the metadata of every Parquet file that a batch writes
RESULT_SUFFIX = ".aligned.parquet"


class Chunk(NamedTuple):
    """Neighbouring items. If their own columns are in Arrow's form already, they are in `own` and not in `cells`."""

    items: list[Item]
    own: "pa.Table | None" = None


@dataclass(frozen=True)
class Shard:
    """`name` starts those of its result files. `paths` are the files that list its items, the chief one first."""

    name: str
    paths: tuple[str, ...]
    columns: Columns
    cut: Callable[["Shard"], Iterator[Callable[[], Iterator[Chunk]]]]  # gives a reader of each piece

    @property
    def path(self) -> str:
        return self.paths[0]


@dataclass(frozen=True)
class Piece:
    """It can be pickled. `number` counts from 1, and a piece with a `problem` stands for all that cannot be read."""

    shard: Shard
    number: int
    chunks: Callable[[], Iterator[Chunk]]
    problem: str | None = None


class Unreadable(Exception):
    """A shard, or the rest of it, cannot be read. The message is the cause alone."""


def pieces_of(shard: Shard) -> Iterator[Piece]:
    numbers = count(1)
    try:
        for chunks in shard.cut(shard):
            yield Piece(shard, next(numbers), chunks)
    except Unreadable as error:
        yield Piece(shard, next(numbers), partial(iter, ()), str(error))
    except OSError as error:
        other = f"{error.filename}: " if error.filename not in (None, shard.path) else ""
        yield Piece(shard, next(numbers), partial(iter, ()), other + str(error.strerror or error).lower())


def cut_list(items: Iterator[Item]) -> Iterator[Callable[[], Iterator[Chunk]]]:
    """Cut a list of items that hold no sound. Each piece takes its items along, so no worker reads the list."""
    while some := list(islice(items, PIECE_ITEMS)):
        yield partial(iter, [Chunk(some[at : at + CHUNK_ITEMS]) for at in range(0, len(some), CHUNK_ITEMS)])


def locate(typed: str, listed_in: str) -> str:
    """Find a recording from its list's folder, the current one or, as in a Kaldi recipe, one above the list."""
    if os.path.isabs(typed):
        return typed
    folder, *above = map(str, Path(os.path.abspath(listed_in)).parents)
    return find_from(typed, (folder, os.getcwd(), *above))[0]
