"""The output folder, which is also all the state that a batch has.

Each JSON result holds `"batch": {"format_version": 1, "stamp": ..., "outputs": {...}}`. The stamp is a digest of what
it was made from, and `outputs` has, by extension, a digest of the style of each file that was written with it. A result
and its state so appear in one rename, and any number of machines can share a folder with no database.
"""

import hashlib
import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from aligner import writers
from aligner.base.digests import describe, digest
from aligner.base.files import drafting
from aligner.corpus.items import Item
from aligner.errors import OutputError
from aligner.formats.results import native
from aligner.formats.results.ownership import keep_edits, looks_like_result
from aligner.jobs.batch.beside import Beside, Style, settings_digest
from aligner.result import Alignment

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Store:
    """Each item gets our JSON, and a second file in `format`. `protected` are real paths that no result may take.

    With `phones`, a CTM of words has one of phones beside it. `merged` are the files that gather all results.
    """

    folder: str
    format: str = "json"
    subtitles: writers.Subtitles = field(default_factory=writers.Subtitles)
    protected: frozenset[str] = frozenset()
    phones: bool = False
    merged: tuple[str, ...] = ()

    @cached_property
    def styles(self) -> tuple[Style, ...]:
        """Of the files beside each result."""
        names = ("ctm", "phone-ctm") if self.format == "ctm" and self.phones else (self.format,)
        return tuple(Style(name, self.subtitles) for name in names if name != "json")

    @property
    def suffixes(self) -> tuple[str, ...]:
        """Our JSON's comes last."""
        return (*(style.suffix for style in self.styles), ".json")

    def path_of(self, name: str) -> str:
        return os.path.join(self.folder, f"{name}.json")

    def stamp(self, item: Item, options: dict[str, Any]) -> str:
        """Changes with the audio's name, size or time, the transcript's content, or an option. Raises OSError."""
        text = item.transcript
        if isinstance(text, Path) and text.is_file():
            with text.open("rb") as file:
                text = hashlib.file_digest(file, "sha256").hexdigest()
        made_from = options | {
            "audio": describe(item.audio) if item.sound is None else digest(item.sound),
            "text": None if text is None else str(text),
            **{f"item_{key}": getattr(item, key) for key in ("language", "locale", "offset", "duration", "channel")},
        }
        return settings_digest(made_from)

    def load(self, item: Item) -> Alignment | None:
        """The item's saved result, if any. Raises if something else is in its place."""
        path = self.place_of(item, ".json")
        if not os.path.isfile(path) or not os.path.getsize(path):
            return None
        try:
            result = native.load(path)
        except OutputError as error:
            if looks_like_result(path):
                raise OutputError(f"{error}; it stays, and deleting it has the item redone") from None
            raise OutputError(f"{path}: it is not a result, so it stays; choose another output folder") from None
        if isinstance(version := _state_of(result).get("format_version"), int) and version > FORMAT_VERSION:
            raise OutputError(f"{path}: a newer release wrote it; upgrade, or choose another output folder")
        return result

    def asked(self, item: Item) -> dict[str, Style]:
        """The files that this run wants beside the item's result, by path."""
        return {self.place_of(item, style.suffix): style for style in self.styles}

    def beside(self, item: Item, saved: Alignment | None) -> Beside:
        return Beside(self.path_of(item.name), saved, item.audio)

    def save(
        self,
        item: Item,
        stamp: str | None,
        result: Alignment,
        saved: Alignment | None = None,
        ready: dict[str, tuple[Style, bytes]] | None = None,
    ) -> tuple[Alignment, list[str]]:
        """Put a new result in place of the `saved` one, and write its other files.

        Gives the result with its state, and the files that had to stay. With no stamp, the next run does the item
        again. `ready` are further files, with their content.
        """
        path, ready = self.place_of(item, ".json"), ready or {}
        asked = self.asked(item)
        beside = self.beside(item, saved)
        due, staying = beside.plan(asked | {name: style for name, (style, _) in ready.items()}, result)
        result = with_state(result, stamp, item, [style for name, style in asked.items() if name in due])
        contents = beside.render(result, {name: style for name, style in due.items() if name not in ready})
        contents |= {name: content for name, (_, content) in ready.items()}
        with drafting(path) as write:
            write(writers.render(result, "json", writers.Request(path, folder=os.path.dirname(path))))
            if saved and not saved.identity.result:
                keep_edits(path, result)
            beside.remove(due)
        beside.write(result, due, contents)
        return result, [name for name in staying if not _holds(name, contents.get(name))]

    def place_of(self, item: Item, suffix: str) -> str:
        """The path of one of the item's files. Raises if that is not ours to write."""
        path = os.path.join(self.folder, item.name + suffix)
        folder, name = os.path.split(path)
        real_folder = os.path.realpath(folder) if os.path.dirname(item.name) else self._inside
        if not os.path.join(real_folder, "").startswith(self._inside):
            raise OutputError(f"{path}: a link on the way leads out of the output folder")
        is_taken = os.path.lexists(path)
        real = os.path.realpath(path) if is_taken else os.path.join(real_folder, name)
        if real in self.protected or (
            is_taken and os.path.exists(real) and any(_same(real, source) for source in item.files)
        ):
            raise OutputError(f"{path}: writing it would replace another file of this job; choose another folder")
        return path

    @cached_property
    def _inside(self) -> str:
        return os.path.join(os.path.realpath(self.folder), "")


def marks_of(item: Item) -> list[tuple[int, ...] | None]:
    """Differ after any write to the item's files, even one that is undone or that keeps their size and time."""

    def mark(path: str | Path) -> tuple[int, ...] | None:
        try:
            status = os.stat(path)
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    return [mark(path) for path in item.files]


def stamp_of(result: Alignment) -> str | None:
    return _state_of(result).get("stamp")


def with_state(result: Alignment, stamp: str | None, item: Item, styles: list[Style]) -> Alignment:
    outputs = {style.suffix: settings_digest(style.to_dict()) for style in styles}
    state = {"format_version": FORMAT_VERSION, "stamp": stamp, "offset": item.offset, "outputs": outputs}
    given = {key: value for key, value in state.items() if value}
    return replace(result, extra={**(result.extra or {}), "batch": given})


def _state_of(result: Alignment) -> dict[str, Any]:
    state = (result.extra or {}).get("batch")
    return state if isinstance(state, dict) else {}


def _holds(path: str, content: bytes | None) -> bool:
    return content is not None and os.path.isfile(path) and Path(path).read_bytes() == content


def _same(path: str, other: str | Path) -> bool:
    return os.path.exists(other) and os.path.samefile(path, other)
