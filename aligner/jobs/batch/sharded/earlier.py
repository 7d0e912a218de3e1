"""Give a piece's items the results that earlier runs made of them, wherever in the piece they stood then."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count, islice

import pyarrow as pa

from aligner.corpus.items import Item, scratch_database
from aligner.corpus.shards.parquet_file import DAMAGE
from aligner.corpus.shards.piece import Chunk
from aligner.corpus.shards.stored import stored_tables
from aligner.formats.results.arrow import valid

Row = tuple[str, str | None]  # an item's name, and its result as JSON


def with_earlier(chunks: Iterable[Chunk], paths: Iterable[str]) -> Iterator[Chunk]:
    """Set each item's `earlier` from these result files, the latest first. Its stamp says later whether that holds.

    Items and rows are paired in order for as long as their names agree, and from there on by name.
    """
    chunks, rows = iter(chunks), _rows(paths)
    for items, own in chunks:
        if not (some := list(islice(rows, len(items)))):
            yield Chunk(items, own)
        elif all(valid(item.name) == name for item, (name, _) in zip(items, some, strict=False)):
            known = [replace(item, earlier=result) for item, (_, result) in zip(items, some, strict=False)]
            yield Chunk(known + items[len(some) :], own)
        else:
            yield from _by_name(chain([Chunk(items, own)], chunks), chain(some, rows))


def _rows(paths: Iterable[str]) -> Iterator[Row]:
    """Yield the first file's rows, and then those of the next that lie beyond them."""
    n_rows = 0
    for path in paths:
        with suppress(*DAMAGE):
            rows = chain.from_iterable(map(_rows_of, stored_tables(path, ["result", "batch.name", "batch.earlier"])))
            for row in islice(rows, n_rows, None):
                n_rows += 1
                yield row


def _rows_of(table: pa.Table) -> Iterator[Row]:
    cells = table.flatten().to_pydict()
    results = cells["result"]
    if of_failed := cells.get("batch.earlier"):
        results = [result or earlier for result, earlier in zip(results, of_failed, strict=True)]
    return zip(cells["batch.name"], results, strict=True)


def _by_name(chunks: Iterable[Chunk], rows: Iterable[Row]) -> Iterator[Chunk]:
    with scratch_database() as database:
        database.execute("CREATE TABLE rows (name TEXT, result TEXT)")
        database.executemany("INSERT INTO rows VALUES (?, ?)", rows)
        database.execute("CREATE INDEX names ON rows (name)")
        places = count(1)
        for items, own in chunks:
            yield Chunk([replace(item, earlier=_take(item, next(places), database)) for item in items], own)


def _take(item: Item, place: int, database: sqlite3.Connection) -> str | None:
    """Give the result of the first row with its name that is not taken. A new name, as of another id, goes by place."""
    query = "SELECT rowid, result FROM rows WHERE name = ? ORDER BY rowid LIMIT 1"
    if row := database.execute(query, [valid(item.name)]).fetchone():
        database.execute("UPDATE rows SET name = NULL WHERE rowid = ?", [row[0]])
    else:
        row = database.execute("SELECT rowid, result FROM rows WHERE rowid = ?", [place]).fetchone()
    return row[1] if row else None
