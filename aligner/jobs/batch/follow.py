"""When the editor saves an item of a batch, the item's other files and its row in the report follow."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aligner.errors import AlignerError
from aligner.formats.results.ownership import stays
from aligner.jobs.batch.beside import Beside
from aligner.jobs.batch.report import update_reports
from aligner.result import Alignment

_log = logging.getLogger("aligner")


@contextmanager
def following(path: Path, old: Alignment, new: Alignment) -> Iterator[None]:
    """The block puts `new` in place of `old` at `path`. What cannot follow now does so at the batch's next run."""
    if "batch" not in (old.extra or {}):
        yield
        return
    beside = Beside(str(path), old)
    due, staying = beside.plan({}, new)
    yield
    for other in staying:
        _log.warning("%s", stays(other))
    for other, style in due.items():
        with _logging_failure():
            beside.write(new, {other: style}, beside.render(new, {other: style}))
    with _logging_failure():
        update_reports(path.resolve(), new, staying)


@contextmanager
def _logging_failure() -> Iterator[None]:
    try:
        yield
    except (AlignerError, OSError) as error:
        _log.warning("%s; the correction is saved, and the next run of the batch passes it on", error)
