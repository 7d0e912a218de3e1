"""Read a piece's result file into the report and the merged file."""

import json
from collections.abc import Iterator

import pyarrow as pa

from aligner.corpus.items import Item
from aligner.corpus.shards.parquet_file import DAMAGE
from aligner.corpus.shards.stored import stored_tables
from aligner.errors import OutputError
from aligner.formats.results import native
from aligner.jobs.batch.lines import merged_lines
from aligner.jobs.batch.merged import Merged
from aligner.jobs.batch.outcome import Outcome
from aligner.jobs.batch.sharded.pieces import Finished
from aligner.jobs.batch.table import OURS


def gather(finished: Finished, merged: Merged) -> Iterator[Outcome]:
    """Yield an outcome for each item. Only the number of those that are `reused` is right, and not which they are."""
    if finished.failure:
        yield finished.failure
        return
    columns = None if merged.paths else ["verdict", "error", "batch"]
    n_reused = finished.n_reused
    try:
        for table in stored_tables(finished.path, columns, without="result" if merged.table else None):
            if merged.table:
                merged.table.add(table.drop_columns("batch"))
            elif merged.paths:
                _add_lines(table, finished.path, merged)
            state = pa.Table.from_struct_array(table["batch"]).select(["name", "report", "mismatch", "unpronounced"])
            cells = (column.to_pylist() for column in (table["verdict"], table["error"], *state.columns))
            for verdict, error, name, row, mismatch, missing in zip(*cells, strict=True):
                yield Outcome(
                    name,
                    verdict,
                    error=error or "",
                    reused=n_reused > 0,
                    mismatch=mismatch,
                    unpronounced=missing,
                    row=row,
                )
                n_reused -= 1
    except DAMAGE:
        raise OutputError(f"{finished.path}: it is damaged; deleting it has its shard redone") from None


def _add_lines(table: pa.Table, path: str, merged: Merged) -> None:
    for row in table.drop_columns(OURS.names).to_pylist():
        stored, state = row.pop("result"), row.pop("batch")
        if stored:
            cells = json.loads(state["cells"]) if state["cells"] else row
            item = Item(state["name"], path, offset=state["offset"], duration=state["duration"], cells=cells)
            result = native.parse(stored.encode(), path, quietly=True)
            merged.add(item, [merged_lines(item, result, one) for one in merged.paths])
