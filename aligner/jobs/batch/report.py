"""A batch's report, which has a row for each item."""

import csv
import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from itertools import takewhile
from pathlib import Path

from aligner.base.digests import file_digest
from aligner.base.files import drafting, encode
from aligner.corpus.items import Item
from aligner.formats.results.ownership import Ledger, is_table_of
from aligner.formats.tables.writer import inert
from aligner.jobs.batch.outcome import Outcome
from aligner.result import Alignment

COLUMNS = tuple(takewhile(lambda name: name != "reused", (field.name for field in fields(Outcome))))
HEADER = "\t".join(COLUMNS) + "\n"


def is_foreign(path: str) -> bool:
    """Whether a file that was never a report of ours stands in the report's place."""
    try:
        with open(path, "rb") as file:
            start = file.read(100)
    except OSError:
        return False
    return bool(start) and b"verdict" not in start and not Ledger(path).knows(path)


class Report:
    """The report that belongs at `usual`. Its `path` is beside that, if a person has changed the one that is there."""

    def __init__(self, usual: str) -> None:
        self.usual = usual
        self._ledger = Ledger(usual)
        self.path = self._place()

    @contextmanager
    def writing(self, is_news: Callable[[], bool] = lambda: True) -> Iterator[Callable[[str | bytes], None]]:
        """Gives a function that adds rows. A run that `is_news` to a folder with no ledger starts one."""
        was_unknown = os.path.exists(self.path) and not self._ledger.knows(self.path)

        def settle(draft: str) -> str:
            self.path = self._place()  # again, since somebody may have changed it while the run lasted
            if is_news() or not was_unknown:
                self._ledger.record(self.path, file_digest(draft))
            return self.path

        with drafting(self.usual, settle) as write:
            yield write

    def _place(self) -> str:
        return self._ledger.place_for(self.usual, lambda: is_table_of(self.usual, COLUMNS))


def report_row(outcome: Outcome) -> str:
    return outcome.row or _row([_cell(getattr(outcome, column)) for column in COLUMNS])


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, float):
        return f"{value:.3f}"
    return "" if value is None else inert(str(value))


def _row(cells: list[str]) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerow(cells)
    return text.getvalue()


def update_reports(path: Path, result: Alignment, staying: list[str]) -> None:
    """Rewrite the row of the result at `path`, in the reports of its batch."""
    for folder in path.parents:
        name = path.relative_to(folder).as_posix().removesuffix(".json")
        for usual in (folder / "report.tsv", *folder.glob("report-*-of-*[0-9].tsv")):
            if usual.is_file() and not is_foreign(str(usual)):
                _update(Report(str(usual)), Outcome.of(Item(name, name, result.audio or ""), result, staying))


def _update(report: Report, outcome: Outcome) -> None:
    if not os.path.isfile(report.path):
        return
    opening = encode(_row([_cell(outcome.id), ""])[:-1])
    with open(report.path, "rb") as file:
        if not any(row.startswith(opening) for row in file):
            return
    with report.writing() as write, open(report.path, "rb") as file:
        n_lacking = len(COLUMNS) - len(file.readline().split(b"\t"))
        write(HEADER)
        for row in file:
            write(report_row(outcome) if row.startswith(opening) else row[:-1] + b"\t" * n_lacking + b"\n")
