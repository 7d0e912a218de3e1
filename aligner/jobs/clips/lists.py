"""The files that list a dataset's clips: its manifests and its report. One that a person has changed stays."""

import csv
import gzip
import io
import json
import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, zip_longest
from pathlib import Path
from types import SimpleNamespace

from aligner.base.digests import file_digest
from aligner.base.files import drafting, encode
from aligner.base.progress import track
from aligner.base.strings import count
from aligner.base.tables import read_records
from aligner.formats.results.ownership import Ledger, is_table_of, stays
from aligner.formats.tables.writer import inert
from aligner.jobs.clips.layouts import FAILED, NOT_SPOKEN, Record, Row
from aligner.jobs.clips.sources import Source
from aligner.jobs.clips.store import REPORT, Store

COLUMNS = ("result", "id", "kept", "reason", "at", "start", "end", "hours_kept", "speaker", "text")
_LONGEST_TEXT = 1000  # a whole book may be unspoken
_log = logging.getLogger("aligner")
_FOLDER_OF_SOUND = re.compile(r'(?<=")[^"]*[/\\](?=[^"/\\]+\.wav")')


@dataclass
class Report:
    """The counters are by the reason for leaving a clip out, with "" for those kept."""

    n_clips: Counter[str] = field(default_factory=Counter)
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    n_reused: int = 0
    path: str = ""

    def add(self, result: str, record: Record) -> str:
        """Counts the clip, and gives its row."""
        kind = "" if "id" in record else record["reason"]
        self.n_clips[kind] += 1
        self.seconds[kind] += record.get("end", 0) - record.get("start", 0)
        row = {"result": result} | record | {"kept": "no" if kind else "yes", "text": record["text"][:_LONGEST_TEXT]}
        row["hours_kept"] = f"{self.seconds[''] / 3600:.4f}"
        cells = (row.get(column) for column in COLUMNS)
        text = io.StringIO()
        csv.writer(text, delimiter="\t", lineterminator="\n").writerow(
            f"{cell:.3f}" if isinstance(cell, float) else inert(cell or "") for cell in cells
        )
        return text.getvalue()

    def summary(self) -> Iterator[str]:
        reused = f" ({count(self.n_reused, 'result')} done before)" * bool(self.n_reused)
        share = self.seconds[""] / max(sum(self.seconds.values()), 1e-9)
        yield f"kept {count(self.n_clips[''], 'clip')}, {_hours(self.seconds[''])}, {share:.0%} of the speech{reused}"
        for reason, seconds in sorted(self.seconds.items(), key=lambda pair: -pair[1]):
            if reason in (FAILED, NOT_SPOKEN):
                yield f"  {reason}: {count(self.n_clips[reason], 'result' if reason == FAILED else 'passage')}"
            elif reason:
                yield f"  left out, {reason}: {count(self.n_clips[reason], 'clip')}, {_hours(seconds)}"


def _hours(seconds: float) -> str:
    return f"{seconds / 3600:.2f} h" if seconds >= 360 else f"{seconds / 3600:.4f} h ({seconds:.0f} s)"


class Lists:
    """`corrected` is a manifest that a person has changed, if there is one."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._rows = {store.folder / name: row for layout in store.prepare() for name, row in layout.manifests.items()}
        self._ledger = Ledger(store.folder / REPORT)
        for path, row in self._rows.items():
            if path.is_file() and not self._ledger.knows(path):
                self._adopt(path, row)
        self.corrected = next((path for path in self._rows if not self._ledger.may_replace(path)), None)

    def write(self, sources: Sequence[Source], failures: dict[str, str], report: Report) -> str:
        """Write them all from the store's records, and fill in the `report`. Gives the report's path."""
        usual = self._store.folder / REPORT
        speakers: dict[str | None, int] = {}
        with ExitStack() as stack:
            write_report = self._open(usual, stack)
            manifests = [(self._open(path, stack), row) for path, row in self._rows.items()]
            write_report(encode("\t".join(COLUMNS) + "\n"))
            for source in track(sources, "Listing", len(sources)):
                failure = [{"reason": FAILED, "text": failures[source.name]}] if source.name in failures else None
                for record in failure or self._store.records(source.name):
                    write_report(encode(report.add(str(source.path), record)))
                    if manifests and "id" in record and (sound := self._store.sound(record).absolute()).exists():
                        number = speakers.setdefault(record["speaker"], len(speakers))
                        for write, row in manifests:
                            write(encode(row({**record, "speaker_number": number}, sound)))
        return self._place(usual)

    def _open(self, path: Path, stack: ExitStack) -> Callable[[bytes], object]:
        """A function that adds to the list."""
        write = stack.enter_context(drafting(str(path), partial(self._settle, path)))
        if path.suffix == ".gz":  # with no name or time inside, so that every run writes the same bytes
            return stack.enter_context(gzip.GzipFile("", "wb", 6, SimpleNamespace(write=write), mtime=0)).write
        return write

    def _place(self, path: Path) -> str:
        return self._ledger.place_for(path, lambda: path.name == REPORT and is_table_of(path, COLUMNS))

    def _settle(self, path: Path, draft: str) -> str:
        """The name that a finished list gets."""
        if (place := self._place(path)) != str(path):
            _log.warning("%s. The new one is %s", stays(path), os.path.basename(place))
        self._ledger.record(place, file_digest(draft))
        return place

    def _adopt(self, path: Path, row: Row) -> None:
        """Enter a manifest in the ledger, if it is just what its clips' records gave before there was a ledger."""
        with suppress(OSError, ValueError, KeyError, EOFError):
            opener = gzip.open if path.suffix == ".gz" else open
            with opener(path, "rt", encoding="utf-8", newline="") as file:
                pairs = zip_longest(file, self._listed())
                is_ours = all(line and clip and self._is_row(line, clip, row) for line, clip in pairs)
            if is_ours:
                self._ledger.record(path, file_digest(path))

    def _listed(self) -> Iterator[Record]:
        """The records of the clips that the last report has as kept."""
        with open(self._store.folder / REPORT, encoding="utf-8", newline="") as file:
            ids = (row["id"] for row in read_records(file, "\t") if row["id"])
            for name, _ in groupby(ids, lambda own: own.rpartition("-")[0]):
                yield from (record for record in self._store.records(name) if "id" in record)

    def _is_row(self, line: str, clip: Record, row: Row) -> bool:
        """Whether a manifest's line is the clip's, but for its folder and what releases have written differently."""
        lines = (line, row(clip | {"speaker_number": 0}, self._store.sound(clip).absolute()))
        if not line.startswith("{"):
            return len({re.sub("[“”]", '"', one) for one in lines}) == 1
        found, ours = (json.loads(_FOLDER_OF_SOUND.sub("", one)) for one in lines)
        for stored in (found, ours):
            if isinstance(stored.get("speaker"), int):
                stored["speaker"] = stored.pop("speaker_name", None)
            stored.setdefault("speaker", None)
        return found == ours
