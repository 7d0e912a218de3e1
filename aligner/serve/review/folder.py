"""The results that are served. A request gives a name, and this is the only place where one becomes a path."""

import hashlib
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count
from pathlib import Path, PurePosixPath
from typing import IO

from platformdirs import user_data_path
from starlette.exceptions import HTTPException

from aligner.base.digests import file_version
from aligner.base.files import StrPath, encode, refusal, write_atomically
from aligner.editor.paths import with_paths_of, without_paths
from aligner.errors import AudioError, OutputError
from aligner.formats.results import native
from aligner.formats.results.origin import find_recording, identified, places_of
from aligner.formats.results.ownership import sealed
from aligner.jobs.batch.follow import following
from aligner.result import Alignment

_APPLICATION = "wavefront-aligner"
_DROPPED = "dropped"
_Version = tuple[int, int, int]  # as `file_version` gives it


@dataclass(frozen=True)
class Opened:
    """`version` is a digest of the file."""

    path: Path
    version: str
    result: Alignment

    def edited_as(self, result: Alignment) -> Alignment:
        """Complete what a page made of this result with what it was not told, such as where the recording is."""
        if result.audio not in (self.result.audio, without_paths(self.result).audio):
            raise HTTPException(400, "audio: an edited result cannot name another recording")
        return with_paths_of(sealed(self.result), result)


class Folder:
    """A folder, one result or nothing. In the last two cases, dropped recordings go to the user's data folder.

    What earlier servers left there is served only by one that `is_private`, and that was given nothing else.
    """

    def __init__(self, served: Path | None, is_private: bool = False) -> None:
        self.single = served if served and not served.is_dir() else None
        if self.single:
            Alignment.load(self.single)
        self.is_given = served is not None and not self.single
        self._root = (served if served and self.is_given else user_data_path(_APPLICATION, appauthor=False)).resolve()
        self.dropped = self._root / _DROPPED
        self.title = served.resolve().name if served else ""
        self._serves_all = self.is_given or (is_private and not self.single)
        self._added: set[str] = set()
        self._writing = threading.Lock()

    def files(self) -> Iterator[tuple[str, str, _Version]]:
        """Yield the name, the real path and the version of each JSON file."""
        if self._serves_all:
            yield from self._files_under(str(self._root), "")
        else:
            for name in [self.single.name, *self._added] if self.single else [*self._added]:
                yield from self._checked(name)

    def _files_under(self, folder: str, prefix: str) -> Iterator[tuple[str, str, _Version]]:
        """Only a link can lead out of the folder, so other files are spared the cost of `path_of`."""
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith("."):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    yield from self._files_under(entry.path, f"{prefix}{entry.name}/")
                elif entry.is_symlink():
                    yield from self._checked(prefix + entry.name)
                elif entry.name.lower().endswith(".json") and entry.is_file():
                    with suppress(OSError):  # a batch that is running may take it away
                        yield prefix + entry.name, entry.path, file_version(entry.path)

    def _checked(self, name: str) -> Iterator[tuple[str, str, _Version]]:
        with suppress(HTTPException, OSError):
            path = self.path_of(name).resolve()
            yield name, str(path), file_version(path)

    def path_of(self, name: str) -> Path:
        """Every refusal is the same, so that none tells what exists elsewhere."""
        if self.single and name == self.single.name:
            return self.single
        given = PurePosixPath(name)
        is_plain = not given.is_absolute() and not any(part.startswith(".") for part in given.parts)
        with suppress(OSError, ValueError, RuntimeError):  # a name that no file can have, or a loop of links
            if (
                is_plain
                and (self._serves_all or name in self._added)
                and given.suffix.lower() == ".json"
                and (joined := self._root / name).is_relative_to(self._root)
            ):
                path = joined.resolve()
                if path.is_relative_to(self._root) and path.is_file():
                    return path
        raise HTTPException(404, f"there is no result {name[:200]!r} in the served folder")

    def open(self, name: str) -> Opened:
        path = self.path_of(name)
        try:
            # The version comes first: if the file changes before it is loaded, a save is refused and nothing is lost.
            version = _version_of(path.read_bytes())
            return Opened(path, version, _loaded(path, version))
        except (OSError, OutputError) as error:
            raise HTTPException(422, str(error).replace(str(path), name)) from None

    def recording_of(self, opened: Opened) -> str:
        """The stored result names it, and no request can change that."""
        try:
            return find_recording(opened.result)
        except AudioError as cause:
            # The file in its own place may have new tags, and whoever edits hears what it is.
            if place := next(places_of(opened.result, near_us=False), None):
                return place
            message = f"There is no sound, because it needs the recording, and {cause}; put it beside the result."
            raise HTTPException(404, message) from None

    def save(self, name: str, content: bytes, replacing: str) -> str:
        """Writes over that version of the file and no other, and has its batch follow. Returns the new version."""
        result = native.parse(content, "the request")
        with self._writing:
            opened = self.open(name)
            if opened.version != replacing:
                message = f"{name} has changed since it was opened"
                raise HTTPException(412, message, {"ETag": f'"{opened.version}"'})
            result = opened.edited_as(result)
            with following(opened.path, opened.result, result):
                write_atomically(opened.path, written := encode(result.render("json")))
        return _version_of(written)

    def add(self, result: Alignment, recording: IO[bytes]) -> str:
        """Keeps a dropped recording and its result, under names that no file has. Returns the result's name."""
        given, folder = Path((result.audio or "").lstrip(".") or "audio"), self.dropped
        suffix = ".audio" if given.suffix.lower() == ".json" else given.suffix
        if folder.is_symlink():
            raise OutputError(f"{_DROPPED}: it is a link, and nothing is written outside the served folder")
        stems = (given.stem + (f"~{n}" if n > 1 else "") for n in count(1))
        with self._writing:
            pairs = ((folder / f"{stem}{suffix}", folder / f"{stem}.json") for stem in stems)
            sound, path = next(pair for pair in pairs if not any(map(os.path.lexists, pair)))
            try:
                self._root.mkdir(0o700, parents=True, exist_ok=True)
                folder.mkdir(exist_ok=True)
                with sound.open("xb") as file:
                    shutil.copyfileobj(recording, file)
                identified(replace(result, audio=sound.name), folder).save(path)
            except (OSError, OutputError) as error:
                with suppress(OSError):
                    sound.unlink()
                raise (refusal(sound, error) if isinstance(error, OSError) else error) from None
        self._added.add(name := f"{_DROPPED}/{path.name}")
        return name


def draft_id(real_path: StrPath) -> str:
    """Name a result for the browser, which keeps its draft under that."""
    return hashlib.sha256(os.fsencode(real_path)).hexdigest()[:16]


def _version_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


@lru_cache(maxsize=4)
def _loaded(path: Path, version: str) -> Alignment:
    """A page asks for its result with each clip of its sound."""
    return Alignment.load(path)
