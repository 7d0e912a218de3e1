"""The results that are served. A request gives a name, and this is the only place where one becomes a path."""

import hashlib
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count
from pathlib import Path, PurePosixPath
from typing import IO

from starlette.exceptions import HTTPException

from aligner.base.files import encode, refusal, write_atomically
from aligner.editor.paths import with_paths_of, without_paths
from aligner.errors import AudioError, OutputError
from aligner.formats.results import native
from aligner.formats.results.origin import find_recording, identified, places_of
from aligner.formats.results.ownership import sealed
from aligner.jobs.batch.follow import following
from aligner.result import Alignment

_DROPPED = "dropped"


@dataclass(frozen=True)
class Opened:
    """`version` is a digest of the file."""

    path: Path
    version: str
    result: Alignment


class Folder:
    """A folder, one result or nothing. In the last two cases, dropped recordings go to a temporary folder."""

    def __init__(self, served: Path | None) -> None:
        self.single = served if served and not served.is_dir() else None
        if self.single:
            Alignment.load(self.single)
        self._temporary = None if served and not self.single else tempfile.TemporaryDirectory(prefix="align-")
        self._root = Path(self._temporary.name if self._temporary else str(served)).resolve()
        self.title = served.resolve().name if served else ""
        self._writing = threading.Lock()

    def close(self) -> None:
        if self._temporary:
            self._temporary.cleanup()

    def is_lasting(self, name: str = "") -> bool:
        """Whether this result, or else a dropped one, will outlive the server."""
        return not self._temporary or (self.single is not None and name == self.single.name)

    def paths(self) -> Iterator[tuple[str, Path]]:
        """Each JSON file, by its name."""
        if self.single:
            yield self.single.name, self.single
        for folder, subfolders, files in os.walk(self._root):
            subfolders[:] = [each for each in subfolders if not each.startswith(".")]
            for name in (Path(folder, file).relative_to(self._root).as_posix() for file in files):
                with suppress(HTTPException):
                    yield name, self.path_of(name)

    def path_of(self, name: str) -> Path:
        """Every refusal is the same, so that none tells what exists elsewhere."""
        if self.single and name == self.single.name:
            return self.single
        given = PurePosixPath(name)
        is_plain = not given.is_absolute() and not any(part.startswith(".") for part in given.parts)
        with suppress(OSError, ValueError, RuntimeError):  # a name that no file can have, or a loop of links
            if (
                is_plain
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
            if result.audio not in (opened.result.audio, without_paths(opened.result).audio):
                raise HTTPException(400, "audio: a saved result cannot name another recording")
            result = with_paths_of(sealed(opened.result), result)
            with following(opened.path, opened.result, result):
                write_atomically(opened.path, written := encode(result.render("json")))
        return _version_of(written)

    def add(self, result: Alignment, recording: IO[bytes]) -> str:
        """Keeps a dropped recording and its result, under names that no file has. Returns the result's name."""
        given, folder = Path((result.audio or "").lstrip(".") or "audio"), self._root / _DROPPED
        suffix = ".audio" if given.suffix.lower() == ".json" else given.suffix
        if folder.is_symlink():
            raise OutputError(f"{_DROPPED}: it is a link, and nothing is written outside the served folder")
        stems = (given.stem + (f"~{n}" if n > 1 else "") for n in count(1))
        with self._writing:
            pairs = ((folder / f"{stem}{suffix}", folder / f"{stem}.json") for stem in stems)
            sound, path = next(pair for pair in pairs if not any(map(os.path.lexists, pair)))
            try:
                folder.mkdir(exist_ok=True)
                with sound.open("xb") as file:
                    shutil.copyfileobj(recording, file)
                identified(replace(result, audio=sound.name), folder).save(path)
            except (OSError, OutputError) as error:
                with suppress(OSError):
                    sound.unlink()
                raise (refusal(sound, error) if isinstance(error, OSError) else error) from None
        return f"{_DROPPED}/{path.name}"


def _version_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


@lru_cache(maxsize=4)
def _loaded(path: Path, version: str) -> Alignment:
    """A page asks for its result with each clip of its sound."""
    return Alignment.load(path)
