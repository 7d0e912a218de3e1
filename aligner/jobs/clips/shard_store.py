"""The folder of a dataset whose sound lies in shards. Each bundle of results has its own, and its records as ever.

A shard's digest is among the records before the shard has its name.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, count, islice
from pathlib import Path

from aligner.base.digests import file_digest
from aligner.base.files import drafting, refusing
from aligner.formats.results.ownership import stays
from aligner.jobs.clips.layouts import Record, details
from aligner.jobs.clips.store import DONE, InTheWay, Store

_SHARD_BYTES = 500 << 20


class ShardStore(Store):
    def sound(self, record: Record) -> Path:
        return self.folder / self.layout.audio_folder / os.path.basename(record["shard"])

    def changed_sound(self, name: str) -> Path | None:
        for row in self._shards(name):
            with suppress(FileNotFoundError):
                if file_digest(self.sound(row)) != row["digest"]:
                    return self.sound(row)
        return None

    def remove(self, name: str) -> None:
        with refusing(self.folder):
            for path in (*map(self.sound, self._shards(name)), self._state(name)):
                path.unlink(missing_ok=True)

    def save(self, name: str, origin: Record, clips: Iterable[tuple[Record, bytes | None]]) -> None:
        assert self.layout.pack
        suffix, pack = self.layout.pack
        clips = iter(clips)
        clips = chain(list(islice(clips, 1)), clips)  # an error before the first loses nothing
        self.remove(name)

        def note(row: Record) -> None:
            with refusing(self.folder), open(self._state(name), "a", encoding="utf-8") as file:
                print(json.dumps(row), file=file)

        def filling(shard: str) -> Iterator[tuple[Record, bytes]]:
            n_bytes = 0
            for record, sound in clips:
                note(record | {"shard": shard} if sound else record)
                if sound:
                    yield details(record), sound
                    if (n_bytes := n_bytes + len(sound)) >= _SHARD_BYTES:
                        return

        def settle(draft: str) -> str:
            if os.path.lexists(path):
                raise InTheWay(stays(path))
            note({"shard": path.name, "digest": file_digest(draft)})
            return str(path)

        note(origin)
        for number in count():
            path = self.sound({"shard": f"{name}-{number:03}{suffix}"})
            kept = filling(path.name)
            if not (first := next(kept, None)):
                break
            with drafting(str(path), settle) as write:
                pack(chain([first], kept), write)
        note(DONE)

    def _shards(self, name: str) -> list[Record]:
        return [row for row in self._rows(name) if "digest" in row]
