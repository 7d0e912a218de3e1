"""Read the result files of a sharded corpus. jobs/batch/sharded/results.py writes them, and says what is in them."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from aligner.corpus.shards.parquet_file import DAMAGE, open_parquet
from aligner.corpus.shards.piece import MARK
from aligner.errors import OutputError

FORMAT_VERSION = 1
_ROWS = 1024


def mark_of(path: str) -> dict[str, Any]:
    """Give what a result file says of itself. It is empty for any other file, or none."""
    mark = {}
    with suppress(*DAMAGE, KeyError, TypeError):
        mark = dict(json.loads(pq.read_schema(path).metadata[MARK]))
    if isinstance(version := mark.get("format_version"), int) and version > FORMAT_VERSION:
        raise OutputError(f"{path}: a newer release wrote it; upgrade, or choose another output folder")
    return mark


def stored_tables(path: str, columns: list[str] | None = None, without: str | None = None) -> Iterator[pa.Table]:
    """Yield its rows, some at a time, with these `columns` or with all but one. Raises any of DAMAGE."""
    with open_parquet(path) as file:
        names = columns or [name for name in file.schema_arrow.names if name != without]
        for group in range(file.num_row_groups):
            for batch in file.iter_batches(_ROWS, [group], names, use_threads=False):
                yield pa.Table.from_batches([batch]).replace_schema_metadata(file.schema_arrow.metadata)
