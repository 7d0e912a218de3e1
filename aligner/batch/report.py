"""The files about a whole batch: the report, and all results in one."""

import csv
import io
from dataclasses import fields

from aligner import formats
from aligner.batch.items import Outcome
from aligner.formats.native import dumps
from aligner.formats.tables import ctm, inert
from aligner.result import Alignment

COLUMNS = tuple(field.name for field in fields(Outcome) if field.name not in ("reused", "unpronounced"))
HEADER = "\t".join(COLUMNS) + "\n"


def is_foreign(path: str) -> bool:
    """Whether a file that is no report of ours stands in the report's place."""
    try:
        with open(path, "rb") as file:
            start = file.read(100)
    except OSError:
        return False
    return bool(start) and b"verdict" not in start


def report_row(outcome: Outcome) -> str:
    values = (getattr(outcome, column) for column in COLUMNS)
    cells = [f"{v:.3f}" if isinstance(v, float) else "" if v is None else inert(str(v)) for v in values]
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerow(cells)
    return text.getvalue()


def merged_lines(name: str, result: Alignment, merged: str) -> str:
    """An item's part of the file `merged`, which is CTM or JSON Lines."""
    request = formats.Request(merged)
    if formats.named_by(merged) == "ctm":
        # CTM names a recording by its file's stem, which is not unique across folders or parts.
        own = "_".join(name.split()).lstrip(";") or "audio"
        return "".join(f"{own} {line.partition(' ')[2]}\n" for line in ctm(result, request).splitlines())
    return dumps({"id": name} | result.to_dict(), request) + "\n"
