"""Write a Parquet table of items: their own columns, which may differ from one to the next, and then ours."""

import json
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.json

from aligner.base.files import encode, refusing
from aligner.corpus.items import Item
from aligner.corpus.shards.parquet_file import writing_parquet
from aligner.corpus.shards.piece import MARK
from aligner.formats.results.arrow import our_schema, with_ours
from aligner.jobs.batch.lines import storable

OURS = our_schema()
ROWS_AT_ONCE, CHARACTERS_AT_ONCE = 1024, 8 << 20  # that are worth adding to a table together
_GROUP_BYTES = 8 << 20
_FEATURES = b"huggingface"  # the key in which `datasets` keeps the names of labels


class Table:
    """Parquet wants its columns' types first, and they are known last. So rows wait in a nameless file near `path`."""

    def __init__(self, path: str, ours: pa.Schema = OURS) -> None:
        self._path, self._ours = path, ours
        self._own: dict[str, pa.DataType] = {}
        self._metadata: dict[bytes, bytes] = {}
        self._sizes: list[int] = []
        with refusing(path):
            os.makedirs(folder := os.path.dirname(path) or ".", exist_ok=True)
            self._waiting = tempfile.TemporaryFile(dir=folder, prefix=".align-")  # noqa: SIM115

    def add_items(self, items: Sequence[Item], lines: Sequence[str], own: pa.Table | None = None) -> None:
        """Add a row for each item. `lines` are our cells as JSON, and `own` its columns, if it has no `cells`."""
        content = encode("".join(lines))
        reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(content) + 1)
        ours = pyarrow.json.read_json(pa.BufferReader(content), reading, pyarrow.json.ParseOptions(self._ours))
        if own is None:
            rows = [{"id": item.name} | (item.cells or {}) for item in items]
            names = dict.fromkeys(name for row in rows for name in row)
            own = pa.table({storable(name): _column([row.get(name) for row in rows]) for name in names})
        elif "id" not in own.column_names:  # of a shard, whose rows have the names. `pa.array` would import pandas
            own = own.add_column(0, "id", ours.select(["batch"]).flatten()["batch.name"])
        self.add(with_ours(own, ours))

    def add(self, table: pa.Table) -> None:
        """Add rows that have our columns already."""
        for field in table.schema:
            if field.name not in self._ours.names:
                self._own[field.name] = _common(self._own.get(field.name, field.type), field.type)
        if features := (table.schema.metadata or {}).get(_FEATURES):
            self._metadata.setdefault(_FEATURES, features)
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as stream:
            stream.write_table(table)
        with refusing(self._path):
            self._waiting.seek(0, os.SEEK_END)
            self._sizes.append(self._waiting.write(sink.getvalue()))

    def write(self, write: Callable[[bytes], None], mark: dict[str, Any]) -> None:
        """Pass the Parquet file of the rows so far to `write`. `mark` goes in its metadata."""
        own = self._own or {"id": pa.string()}
        schema = pa.schema([*own.items(), *self._ours], self._metadata | {MARK: json.dumps(mark)})
        with writing_parquet(write, schema, compression="zstd") as file:
            group: list[pa.Table] = []
            for table in self._tables():
                group.append(pa.table([_conformed(table, field) for field in schema], schema))
                if sum(one.nbytes for one in group) >= _GROUP_BYTES:
                    file.write_table(pa.concat_tables(group))
                    group = []
            if group:
                file.write_table(pa.concat_tables(group))

    def close(self) -> None:
        with suppress(OSError):
            self._waiting.close()

    def _tables(self) -> Iterator[pa.Table]:
        with refusing(self._path):
            self._waiting.seek(0)
            for size in self._sizes:
                yield pa.ipc.open_stream(self._waiting.read(size)).read_all()


def _column(values: list[Any]) -> pa.Array:
    """Values that have no one type become text."""
    with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
        if "struct<>" not in str((column := pa.array(values)).type):  # which Parquet cannot hold
            return column
    return _as_text(values)


def _as_text(values: list[Any]) -> pa.Array:
    cells = (one if one is None or isinstance(one, str) else json.dumps(one) for one in storable(values))
    return pa.array(cells, pa.string())


def _common(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    if one == other:
        return one
    try:
        return pa.unify_schemas([pa.schema({"": one}), pa.schema({"": other})], promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.string()


def _conformed(table: pa.Table, field: pa.Field) -> pa.ChunkedArray | pa.Array:
    if field.name not in table.column_names:
        return pa.nulls(len(table), field.type)
    if (column := table[field.name]).type == field.type:
        return column
    if field.type == pa.string():
        return _as_text(column.to_pylist())
    try:
        return column.cast(field.type, safe=False)
    except pa.ArrowException:  # structs with other fields
        return pa.array(column.to_pylist(), field.type)
