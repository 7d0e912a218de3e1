"""Parquet, with the sound as Hugging Face stores it, as bytes or as a path. It is read a few rows at a time."""

import io
import math
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import soundfile

from aligner.base.strings import one_line, some
from aligner.corpus.columns import AUDIO, LANGUAGE, TEXT, choose
from aligner.corpus.items import Item
from aligner.corpus.paths import path_problem
from aligner.corpus.shards import piece
from aligner.corpus.shards.parquet_file import DAMAGE, open_parquet
from aligner.corpus.shards.piece import MARK, Chunk, Shard, Unreadable, locate

_IDS = ("id", "utt_id", "utterance_id", "segment_id", "audio_id", "key", "__key__")
_TEXTS = (*TEXT, "txt", "normalized_text", "text_normalized", "raw_text")


@dataclass(frozen=True)
class _Roles:
    """The column that has each role, if any. `own` are those that the results keep."""

    audio: str
    text: str | None
    id: str | None
    language: str | None
    offset: str | None
    duration: str | None
    own: list[str]


def is_ours(path: str) -> bool:
    """Whether a batch wrote it."""
    with suppress(*DAMAGE):
        return MARK in (pq.read_schema(path).metadata or {})
    return False


def cut_parquet(shard: Shard) -> Iterator[Callable[[], Iterator[Chunk]]]:
    """Cut it between row groups."""
    os.stat(shard.path)
    try:
        with open_parquet(shard.path) as file:
            schema, metadata = file.schema_arrow, file.metadata
    except DAMAGE as error:
        raise Unreadable(f"it is not Parquet, or is damaged or cut short: {one_line(str(error))}") from None
    roles, groups, first, n_rows = _roles(schema, shard), [], 0, 0
    for group in range(metadata.num_row_groups):
        groups.append(group)
        n_rows += metadata.row_group(group).num_rows
        if n_rows - first >= piece.PIECE_ITEMS or group == metadata.num_row_groups - 1:
            yield partial(_chunks, shard, roles, groups, first)
            groups, first = [], n_rows


def _roles(schema: pa.Schema, shard: Shard) -> _Roles:
    named, names = shard.columns, schema.names
    sounds = [field.name for field in schema if _is_sound(field.type)]
    paths = [field.name for field in schema if _is_text(field.type)]
    audio = choose(names, named.audio, ()) if named.audio else _likeliest_audio(schema, sounds, paths)
    text, identifier = choose(paths, named.text, _TEXTS), choose(names, named.id, _IDS)
    for role, found, is_needed in (
        ("audio", audio in sounds + paths, True),
        ("text", text, named.text or not named.transcribe),
        ("id", identifier, named.id),
    ):
        if is_needed and not found:
            asked = getattr(named, role)
            lack = f"it has no {role} in a column `{asked}`" if asked else f"no column is plainly its {role}"
            other = ", or use --transcribe" if role == "text" and not asked else ""
            raise Unreadable(f"{lack}; name one of {some(names, 30)} with --{role}-column{other}")
    assert audio
    numbers = [field.name for field in schema if pa.types.is_floating(field.type) or pa.types.is_integer(field.type)]
    offset = choose(numbers, None, ["offset"])
    duration = choose(numbers, None, ["duration"]) if offset else None
    own = [name for name in names if name != audio or audio in paths]
    return _Roles(audio, text, identifier, choose(paths, None, (*LANGUAGE, "locale")), offset, duration, own)


def _likeliest_audio(schema: pa.Schema, sounds: list[str], paths: list[str]) -> str | None:
    """Prefer the sound itself to a path, which Hugging Face's corpora keep from the machine that made them."""
    structs = [name for name in sounds if pa.types.is_struct(schema.field(name).type)]
    alone = structs[0] if len(structs) == 1 and "image" not in structs[0].lower() else None
    return choose(sounds, None, (*AUDIO, "flac", "mp3", "audio_bytes")) or alone or choose(paths, None, AUDIO)


def _is_sound(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind):
        return any(field.name in ("bytes", "path", "array") for field in kind)
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view())


def _is_text(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        return _is_text(kind.value_type)
    return kind in (pa.string(), pa.large_string(), pa.string_view(), pa.null())


def _chunks(shard: Shard, roles: _Roles, groups: list[int], first: int) -> Iterator[Chunk]:
    try:
        file = open_parquet(shard.path)
    except DAMAGE as error:
        yield Chunk([Item(shard.name, shard.path, problem=f"it can no longer be read: {one_line(str(error))}")])
        return
    with file:
        for group in groups:
            for table, problem in _tables(file, group, roles):
                yield _chunk(shard, roles, _mended(table), first, problem)
                first += len(table)


def _tables(file: pq.ParquetFile, group: int, roles: _Roles) -> Iterator[tuple[pa.Table, str | None]]:
    """Yield every row of a group. From a damaged page on they have a problem, and what cells can still be read."""
    stored = file.metadata.row_group(group)
    size = max(1, min(piece.CHUNK_ITEMS, piece.CHUNK_BYTES * stored.num_rows // max(stored.total_byte_size, 1)))
    n_done, problem = 0, None
    for columns in (None, roles.own):
        n_read, cause = 0, "it has too few rows"
        try:
            for batch in file.iter_batches(size, [group], columns, use_threads=False):
                n_read += len(batch)
                if n_read > n_done:
                    yield pa.Table.from_batches([batch.slice(len(batch) - (n_read - n_done))]), problem
                    n_done = n_read
        except DAMAGE as error:
            cause = one_line(str(error))
        if n_done >= stored.num_rows:
            return
        problem = problem or f"its row group is damaged: {cause}"
    schema = pa.schema([file.schema_arrow.field(name).with_nullable(True) for name in roles.own])
    for at in range(n_done, stored.num_rows, size):
        yield pa.table([pa.nulls(min(size, stored.num_rows - at), field.type) for field in schema], schema), problem


def _mended(table: pa.Table) -> pa.Table:
    """Replace the bytes of text that are not UTF-8, which Parquet's writers do not check."""
    for i, column in enumerate(table.columns):
        try:
            column.validate(full=True)
        except pa.ArrowInvalid:
            if _is_text(column.type):
                cells = [cell and cell.decode(errors="replace") for cell in column.cast(pa.binary()).to_pylist()]
                table = table.set_column(i, table.field(i), pa.array(cells, column.type))
    return table


def _chunk(shard: Shard, roles: _Roles, table: pa.Table, first: int, damage: str | None) -> Chunk:
    def read(name: str | None) -> list[Any]:
        if name not in table.column_names:
            return [None] * len(table)
        return (_sounds if name == roles.audio else _cells)(table[name])

    columns = map(read, (roles.audio, roles.text, roles.id, roles.language, roles.offset, roles.duration))
    items, shard_path = [], os.path.abspath(shard.path)
    for row, (value, text, given, language, offset, duration) in enumerate(zip(*columns, strict=True), first + 1):
        sound, path = _sound_of(value)
        name = str(given) if given not in (None, "") else _stem(path) or f"{shard.name}:{row}"
        text = text and text.strip()
        problem = damage or (None if text else shard.columns.without_text(f"it has no transcript under `{roles.text}`"))
        audio, part = shard_path, (0.0, None)
        if sound is None and path:
            audio, part = locate(path, shard.path), (offset or 0.0, duration or None)
            problem = path_problem(path) or problem
        elif sound is None:
            problem = damage or f"it has no recording under `{roles.audio}`"
        origin = f"{shard.path}: row {row}"
        items.append(Item(name, origin, audio, text or None, None, language, *part, problem, sound=sound))
    return Chunk(items, _own_columns(table, roles))


def _own_columns(table: pa.Table, roles: _Roles) -> pa.Table:
    """Leave out the sound, but not the path that goes with it, which may be all that leads to the recording."""
    own, name = table.select(roles.own), f"{roles.audio}_path"
    if roles.audio not in table.column_names or name in own.column_names:
        return own
    parts, path = table.select([roles.audio]).flatten(), f"{roles.audio}.path"
    return own.append_column(name, _mended(parts.select([path]))[0]) if path in parts.column_names else own


def _cells(column: pa.ChunkedArray) -> list[Any]:
    try:
        values = column.to_pylist()
    except UnicodeError:  # in a path
        values = [_or_none(cell) for cell in column]
    return [None if isinstance(value, float) and math.isnan(value) else value for value in values]


def _sounds(column: pa.ChunkedArray) -> list[Any]:
    """As `_cells`, but bytes stay where Arrow has them, also in a struct."""
    if column.type in (pa.binary(), pa.large_binary()):
        return [view for part in column.cast(pa.large_binary()).chunks if len(part) for view in _views(part)]
    if not pa.types.is_struct(column.type):
        return _cells(column)
    names = [field.name for field in column.type]
    parts = [(_sounds if name == "bytes" else _cells)(part) for name, part in zip(names, column.flatten(), strict=True)]
    return [dict(zip(names, row, strict=True)) for row in zip(*parts, strict=True)]


def _views(cells: pa.LargeBinaryArray) -> list[memoryview | None]:
    _, offsets, content = cells.buffers()
    edges = np.frombuffer(offsets, np.int64)[cells.offset :][: len(cells) + 1].tolist()
    whole = memoryview(content or b"")
    spans = zip(pairwise(edges), cells.is_valid().to_pylist(), strict=True)
    return [whole[start:end] if is_there else None for (start, end), is_there in spans]


def _or_none(cell: pa.Scalar) -> Any:
    with suppress(UnicodeError):
        return cell.as_py()
    return None


def _sound_of(value: Any) -> tuple[bytes | memoryview | None, str]:
    """Give the file's bytes, if the cell holds them or its samples, and any path."""
    if not isinstance(value, dict):
        return (value, "") if isinstance(value, bytes | memoryview) else (None, value or "")
    path = value.get("path") or ""
    if value.get("array") and value.get("sampling_rate"):
        with suppress(ValueError, TypeError, soundfile.SoundFileError):
            samples, file = np.array(value["array"], np.float32), io.BytesIO()
            soundfile.write(file, samples.T, int(value["sampling_rate"]), "FLOAT", format="AU")
            return file.getvalue(), path
    return value.get("bytes") or None, path


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path) if os.path.isabs(path) else path)[0]
