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

from aligner.clips.layouts import LAYOUTS, Layout, Record
from aligner.errors import OutputError
from aligner.runtime.files import refusal, write_atomically

REPORT = "report.tsv"
_STATE = ".clips"
_DONE = {"done": True}


@dataclass(frozen=True)
class Store:
    folder: Path
    layout: Layout

    def prepare(self) -> list[Layout]:
        """The layouts to write: this one, and any that an earlier run wrote, so that none goes stale."""
        found = {name: one for name, one in LAYOUTS.items() if any(map(self._has, one.manifests))}
        if not self._has(_STATE):
            names = (REPORT, self.layout.audio_folder, *(file for one in found.values() for file in one.manifests))
            if taken := next(filter(self._has, names), None):
                raise OutputError(f"{self.folder / taken}: `align clips` did not write it; give a new folder")
        for name, other in found.items():
            if other.audio_folder != self.layout.audio_folder:
                raise OutputError(f"{self.folder}: it holds a dataset in the layout {name}; give a new folder")
        try:
            for name in (_STATE, self.layout.audio_folder):
                os.makedirs(self.folder / name, exist_ok=True)
        except OSError as error:
            raise refusal(self.folder, error) from error
        return [self.layout, *(other for other in found.values() if other is not self.layout)]

    def names(self) -> set[str]:
        return {path.stem for path in (self.folder / _STATE).glob("*.jsonl")}

    def origin(self, name: str) -> Record | None:
        """What the result was cut from, if it is done and all its clips are still there."""
        rows = self._rows(name)
        origin = row = next(rows, None)
        for row in rows:
            if "id" in row and not os.path.isfile(self.sound(row)):
                return None
        return origin if row == _DONE else None

    def records(self, name: str) -> Iterator[Record]:
        return (row for row in self._rows(name) if "text" in row)

    def sound(self, record: Record) -> Path:
        return self.folder / self.layout.audio_folder / f"{os.path.basename(record['id'])}.wav"

    def save(self, name: str, origin: Record, clips: Iterable[tuple[Record, bytes | None]]) -> None:
        """The result's old clips go when the first new one has come, so an error before that loses nothing."""
        clips = iter(clips)
        first = list(islice(clips, 1))
        try:
            for old in filter(lambda row: "id" in row, self.records(name)):
                self.sound(old).unlink(missing_ok=True)
            with open(self._state(name), "w", encoding="utf-8") as file:
                for row, sound in chain([(origin, None)], first, clips, [(_DONE, None)]):
                    print(json.dumps(row), file=file, flush=True)
                    if sound:
                        write_atomically(self.sound(row), sound)
        except OSError as error:
            raise refusal(self.folder, error) from error

    def _rows(self, name: str) -> Iterator[Record]:
        """Up to a line that is cut short."""
        with suppress(FileNotFoundError, ValueError), open(self._state(name), encoding="utf-8") as file:
            yield from map(json.loads, file)

    def _state(self, name: str) -> Path:
        return self.folder / _STATE / f"{name}.jsonl"

    def _has(self, name: str) -> bool:
        return os.path.lexists(self.folder / name)
