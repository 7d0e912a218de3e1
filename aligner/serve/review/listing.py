"""A row for each result in a folder, the most doubtful first."""

import re
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from aligner.base.digests import file_version
from aligner.errors import OutputError
from aligner.result import Alignment
from aligner.serve.review.folder import Folder

_WORDS_PER_S = 2.5  # to weigh untranscribed speech against words
_OPENS_AS_RESULT = re.compile(rb'\W*"format_version"')


@dataclass(frozen=True, slots=True)
class Row:
    """`doubt` is the share of the words and speech that nobody has vouched for. A damaged result has an `error`."""

    name: str
    verdict: str
    doubt: float = 1.0
    confidence: float = 0.0
    duration_s: float = 0.0
    uncertain: int = 0
    unspoken: int = 0
    untranscribed: int = 0
    edited: int = 0
    text: str = ""
    error: str = ""


class Listing:
    """A file is read again only when it has changed."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._known: dict[tuple[str, int, int, int], Row | None] = {}

    def rows(self) -> list[Row]:
        with self._lock:
            known = {}
            for name, path in self._folder.paths():
                with suppress(OSError):  # a batch that is running may take it away
                    key = (name, *file_version(path))
                    known[key] = self._known[key] if key in self._known else _read(name, path)
            self._known = known
        rows = filter(None, known.values())
        return sorted(rows, key=lambda row: (row.verdict != "mismatch", -row.doubt, row.confidence, row.name))


def _read(name: str, path: Path) -> Row | None:
    """None for JSON that is no result, such as a manifest or Whisper's."""
    try:
        return _row(name, Alignment.load(path))
    except OutputError as error:
        with path.open("rb") as file:
            is_ours = _OPENS_AS_RESULT.match(file.read(100))
        return Row(name, "damaged", error=str(error).removeprefix(f"{path}: ")) if is_ours else None


def _row(name: str, result: Alignment) -> Row:
    words = [word for word in result.words if word.status != "note"]
    timed = [word for word in words if word.start is not None]
    uncertain = sum(word.status != "aligned" for word in timed)
    unspoken = sum(word.start is None and not word.edited for word in words)
    heard = _WORDS_PER_S * sum(part.end - part.start for part in result.untranscribed)
    return Row(
        name,
        result.verdict,
        doubt=(uncertain + unspoken + heard) / max(len(words) + heard, 1),
        confidence=sum(word.confidence or 0 for word in timed) / max(len(timed), 1),
        duration_s=result.duration,
        uncertain=uncertain,
        unspoken=unspoken,
        untranscribed=len(result.untranscribed),
        edited=sum(word.edited for word in result.words),
        text=" ".join(result.text[:120].split()),
    )
