"""Align the rows of an Arrow table, as `datasets.map` and Ray Data's `map_batches` hand them over."""

import pyarrow as pa

from aligner.errors import AlignerError, AudioError
from aligner.formats.results.arrow import our_cells, our_schema, with_ours
from aligner.tasks.many import AlignAll
from aligner.text.transcript import Transcript


def align_table(table: pa.Table, audio: str, text: str | None, align_all: AlignAll) -> pa.Table:
    """Give the table with our columns. Their types never depend on the rows, so every batch has the same."""
    for name in filter(None, (audio, text)):
        if name not in table.column_names:
            raise AudioError(f"the table has no column {name!r}, only {', '.join(table.column_names)}")
    texts = table[text].to_pylist() if text else [None] * len(table)
    items = (
        (sound.as_py(), None if typed is None else Transcript.plain(str(typed)))
        for sound, typed in zip(table[audio], texts, strict=True)
    )
    rows = [our_cells(None, str(one)) if isinstance(one, AlignerError) else our_cells(one) for one in align_all(items)]
    return with_ours(table, pa.Table.from_pylist(rows, our_schema()))
