"""The report of a dataset: a row for each clip, kept or left out, and the hours of each kind."""

import csv
import io
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from aligner.base.strings import count
from aligner.formats.tables.writer import inert
from aligner.jobs.clips.layouts import Record

COLUMNS = ("result", "id", "kept", "reason", "at", "start", "end", "hours_kept", "speaker", "text")
FAILED, NOT_SPOKEN = "failed", "not spoken"
_LONGEST_TEXT = 1000  # a whole book may be unspoken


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
        row = record | {"result": result, "kept": "no" if kind else "yes", "text": record["text"][:_LONGEST_TEXT]}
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
