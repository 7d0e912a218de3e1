"""The output folder, which is also all the state that a batch has.

Each JSON result holds `"batch": {"format_version": 1, "stamp": ..., "outputs": {...}}`. The stamp is a digest of what
it was made from, and `outputs` has, by extension, a digest of how each file beside it was written from it. A result and
its state so appear in one rename, and any number of machines can share a folder with no database.
"""

import hashlib
import json
import os
import re
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from aligner import formats
from aligner.batch.draft import drafting
from aligner.batch.items import Item
from aligner.errors import OutputError
from aligner.formats.native import FORMAT_VERSION as RESULT_VERSION
from aligner.result import Alignment
from aligner.runtime.files import refusal

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Store:
    """Each item gets our JSON, and a second file in `format`. `protected` are real paths that no result may take."""

    folder: str
    format: str = "json"
    subtitles: formats.Subtitles = field(default_factory=formats.Subtitles)
    protected: frozenset[str] = frozenset()

    @cached_property
    def suffixes(self) -> tuple[str, ...]:
        """Our JSON's comes last."""
        second = ".whisper.json" if self.format == "whisper" else formats.extension_of(self.format)
        return (".json",) if self.format == "json" else (second, ".json")

    def path_of(self, name: str) -> str:
        return os.path.join(self.folder, f"{name}.json")

    def stamp(self, item: Item, options: dict[str, Any]) -> str:
        """Changes with the audio's name, size or time, the transcript's content, or an option. Raises OSError."""
        text = item.transcript
        if isinstance(text, Path) and text.is_file():
            with text.open("rb") as file:
                text = hashlib.file_digest(file, "sha256").hexdigest()
        made_from = options | {
            "audio": describe(item.audio),
            "text": str(text),
            **{f"item_{key}": getattr(item, key) for key in ("language", "locale", "offset", "duration")},
        }
        return _digest(made_from)

    def find(self, item: Item, stamp: str) -> Alignment | None:
        """The item's result, if it is whole and up to date. Raises if its place is not ours to write."""
        paths = self._paths(item)
        if not os.path.isfile(paths[-1]):
            return None
        try:
            result = Alignment.load(paths[-1])
        except OutputError:
            _check_is_damaged_result(paths[-1])
            return None
        state = (result.extra or {}).get("batch")
        if not isinstance(state, dict):
            return None
        if isinstance(version := state.get("format_version"), int) and version > FORMAT_VERSION:
            raise OutputError(f"{paths[-1]}: a newer release wrote it; upgrade, or choose another output folder")
        return result if state.get("stamp") == stamp else None

    def is_written(self, item: Item, result: Alignment) -> bool:
        """Whether the second file is there, and was written from this saved result in the way now asked for."""
        if self.format == "json":
            return True
        return _outputs_of(result).get(self.suffixes[0]) == self._style and os.path.isfile(self._paths(item)[0])

    def save(self, item: Item, stamp: str | None, result: Alignment, audio: formats.Audio = None) -> None:
        """A result that `find` gave keeps its record of the files that earlier runs wrote from it.

        With no stamp, the next run does the item again.
        """
        *others, own = self._paths(item)
        outputs = _outputs_of(result) | ({self.suffixes[0]: self._style} if others else {})
        state = {"format_version": FORMAT_VERSION, "stamp": stamp, "offset": item.offset, "outputs": outputs}
        result = replace(result, extra={**(result.extra or {}), "batch": _given(state)})
        # The old second file goes first and the new one comes last, so that a kill can leave it missing but not stale.
        with ExitStack() as stack:
            for other in others:
                write = stack.enter_context(drafting(other))
                write(formats.render(result, self.format, formats.Request(other, audio, self.subtitles)))
            with drafting(own) as write:
                write(formats.render(result, "json", formats.Request(own)))
                for other in others:
                    _remove(other)

    @cached_property
    def _style(self) -> str:
        return _digest({"format": self.format, **(asdict(self.subtitles) if formats.is_subtitles(self.format) else {})})

    def _paths(self, item: Item) -> list[str]:
        return [self.place_of(item, suffix) for suffix in self.suffixes]

    def place_of(self, item: Item, suffix: str) -> str:
        """The path of one of the item's files. Raises if that is not ours to write."""
        path = os.path.join(self.folder, item.name + suffix)
        real = os.path.realpath(path)
        if not os.path.join(os.path.realpath(os.path.dirname(path)), "").startswith(self._inside):
            raise OutputError(f"{path}: a link on the way leads out of the output folder")
        if real in self.protected or (os.path.exists(real) and any(_same(real, source) for source in item.files)):
            raise OutputError(f"{path}: writing it would replace another file of this job; choose another folder")
        return path

    @cached_property
    def _inside(self) -> str:
        return os.path.join(os.path.realpath(self.folder), "")


def describe(path: str | Path) -> list[Any]:
    """What tells that a large file has changed, without reading it. It survives `mv`, `cp -p` and `rsync -a`."""
    status = os.stat(path)
    return [os.path.basename(path), status.st_size, status.st_mtime_ns]


def marks_of(item: Item) -> list[tuple[int, ...] | None]:
    """Differ after any write to the item's files, even one that is undone or that keeps their size and time."""

    def mark(path: str | Path) -> tuple[int, ...] | None:
        try:
            status = os.stat(path)
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    return [mark(path) for path in item.files]


def starts_as_result(path: str | Path) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return bool(re.match(rb'\s*\{\s*"format_version":\s*[1-%d]\b' % RESULT_VERSION, file.read(100)))
    return False


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}


def _digest(values: dict[str, Any]) -> str:
    """Unset values are left out, so that a release with a new option redoes nothing."""
    return hashlib.sha256(json.dumps(_given(values), sort_keys=True).encode()).hexdigest()[:24]


def _outputs_of(result: Alignment) -> dict[str, str]:
    outputs = (result.extra or {}).get("batch", {}).get("outputs")
    return outputs if isinstance(outputs, dict) else {}


def _check_is_damaged_result(path: str) -> None:
    """Somebody else's JSON, such as a recording's metadata, is never replaced."""
    try:
        stored, _ = json.JSONDecoder().raw_decode(Path(path).read_text("utf-8-sig", "replace").lstrip())
    except OSError as error:
        raise refusal(path, error) from error
    except ValueError:
        return
    except RecursionError:
        stored = {"format_version": RESULT_VERSION} if starts_as_result(path) else None
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if not isinstance(version, int) or version > RESULT_VERSION:
        raise OutputError(f"{path}: it is not a result of this release, so it stays; choose another output folder")


def _same(path: str, other: str | Path) -> bool:
    return os.path.exists(other) and os.path.samefile(path, other)


def _remove(path: str) -> None:
    try:
        with suppress(FileNotFoundError):
            os.unlink(path)
    except OSError as error:
        raise refusal(path, error) from error
