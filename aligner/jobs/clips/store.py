"""The dataset's folder. For each result, `.clips/NAME.jsonl` holds what it was cut from, and then its clips' records.

A record is there before its clip is, and a last line closes the file, so a run may be stopped at any moment.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from aligner.base.digests import digest, file_digest
from aligner.base.files import refusing, write_atomically
from aligner.errors import OutputError
from aligner.formats.results.ownership import stays
from aligner.jobs.clips.layouts import FAILED, LAYOUTS, Layout, Record

REPORT = "report.tsv"
_STATE = ".clips"
DONE = {"done": True}
_WAV_HEADER_BYTES = 44
_COPYING_S = 10  # by which the files of a folder that was copied may differ in age


class InTheWay(OutputError):
    """A file that is not ours has a clip's name."""


@dataclass(frozen=True)
class Store:
    folder: Path
    layout: Layout

    def prepare(self) -> list[Layout]:
        """The layouts to write: this one, and any that an earlier run wrote, so that none goes stale."""
        found = {name: one for name, one in LAYOUTS.items() if self._holds(one)}
        if not self._has(_STATE):
            names = (REPORT, self.layout.audio_folder, *(file for one in found.values() for file in one.manifests))
            if taken := next(filter(self._has, names), None):
                raise OutputError(f"{self.folder / taken}: `align clips` did not write it; give a new folder")
        for name, other in found.items():
            if (other.audio_folder, other.pack) != (self.layout.audio_folder, self.layout.pack):
                raise OutputError(f"{self.folder}: it holds a dataset in the layout {name}; give a new folder")
        with refusing(self.folder):
            for name in (_STATE, self.layout.audio_folder):
                os.makedirs(self.folder / name, exist_ok=True)
        return [self.layout, *(other for other in found.values() if other is not self.layout)]

    def names(self) -> set[str]:
        return {path.stem for path in (self.folder / _STATE).glob("*.jsonl")}

    def origin(self, name: str) -> Record | None:
        """What the result was cut from, if it is done, nothing in it failed, and all its clips are still there."""
        rows = self._rows(name)
        origin = row = next(rows, None)
        for row in rows:
            if row.get("reason") == FAILED or ("id" in row and not os.path.isfile(self.sound(row))):
                return None
        return origin if row == DONE else None

    def changed_sound(self, name: str) -> Path | None:
        """The first of a result's clips that is no longer what we wrote."""
        for record in filter(lambda row: "id" in row, self.records(name)):
            with suppress(FileNotFoundError):
                if not self._is_as_written(record, name):
                    return self.sound(record)
        return None

    def _is_as_written(self, record: Record, name: str) -> bool:
        if "digest" in record:
            return file_digest(self.sound(record)) == record["digest"]
        # A record from before there were digests: the clip has its old size, and is no newer than the records.
        status = os.stat(self.sound(record))
        n_bytes = _WAV_HEADER_BYTES + 2 * round(record["duration"] * record["sample_rate"])
        return status.st_size == n_bytes and status.st_mtime < os.path.getmtime(self._state(name)) + _COPYING_S

    def records(self, name: str) -> Iterator[Record]:
        return (row for row in self._rows(name) if "text" in row)

    def sound(self, record: Record) -> Path:
        return self.folder / self.layout.audio_folder / f"{os.path.basename(record['id'])}.wav"

    def save(self, name: str, origin: Record, clips: Iterable[tuple[Record, bytes | None]]) -> None:
        """The result's old clips go when the first new one has come, so an error before that loses nothing."""
        clips = iter(clips)
        first = list(islice(clips, 1))
        with refusing(self.folder):
            for old in filter(lambda row: "id" in row, self.records(name)):
                self.sound(old).unlink(missing_ok=True)
            with open(self._state(name), "w", encoding="utf-8") as file:
                for row, sound in chain([(origin, None)], first, clips, [(DONE, None)]):
                    if sound and os.path.lexists(self.sound(row)):
                        raise InTheWay(stays(self.sound(row)))
                    print(json.dumps(row | {"digest": digest(sound)} if sound else row), file=file, flush=True)
                    if sound:
                        write_atomically(self.sound(row), sound)

    def _rows(self, name: str) -> Iterator[Record]:
        """Up to a line that is cut short."""
        with suppress(FileNotFoundError, ValueError), open(self._state(name), encoding="utf-8") as file:
            yield from map(json.loads, file)

    def _state(self, name: str) -> Path:
        return self.folder / _STATE / f"{name}.jsonl"

    def _holds(self, layout: Layout) -> bool:
        if layout.pack:
            return self._has(_STATE) and any((self.folder / layout.audio_folder).glob(f"train-*{layout.pack[0]}"))
        return any(map(self._has, layout.manifests))

    def _has(self, name: str) -> bool:
        return os.path.lexists(self.folder / name)
