"""The file that the decoders read: the caller's own, or a temporary copy of bytes, a file object or a pipe.

A recording is read more than once, and an MP4 keeps its index at its end, so a stream cannot be decoded as it arrives.
"""

import io
import os
import shutil
import stat
import sys
import tempfile
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

from aligner.errors import AudioError

T = TypeVar("T")
STDIN = "-"
_BYTES = bytes | bytearray | memoryview


@dataclass(frozen=True)
class AudioFile:
    """`name` is what a message calls it. A copy is deleted with this object, so whatever reads it holds on to it."""

    location: str
    name: str
    is_copy: bool = False

    @property
    def path(self) -> str | None:
        """What a result records."""
        return None if self.is_copy else self.name

    def remembered(self, question: str, find: Callable[[], T]) -> T:
        """What it takes a pass over the whole file to find. A batch may read thousands of parts of one file."""
        try:
            status = os.stat(self.location)
        except OSError as error:
            raise AudioError(f"{self.name}: {str(error.strerror).lower()}") from None
        findings = _findings(self.location, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if question not in findings:
            findings[question] = find()
        return findings[question]


@lru_cache(maxsize=256)
def _findings(*version: str | int) -> dict[str, Any]:
    return {}


def as_file(audio: Any) -> AudioFile | None:
    """None for samples."""
    if isinstance(audio, AudioFile):
        return audio
    if isinstance(audio, str) and audio == STDIN:
        if sys.stdin is None or sys.stdin.isatty():
            raise AudioError("standard input: no recording is piped in")
        return _copy(getattr(sys.stdin, "buffer", sys.stdin), "standard input")
    if isinstance(audio, str | os.PathLike):
        return _at_path(os.fsdecode(audio))
    if isinstance(audio, _BYTES):
        return _copy(io.BytesIO(audio), "the audio bytes")
    if hasattr(audio, "read"):
        name = getattr(audio, "name", None)
        return _copy(audio, name if name and isinstance(name, str) else "the audio file object")
    return None


def _at_path(path: str) -> AudioFile:
    try:
        mode = os.stat(path).st_mode
        if stat.S_ISFIFO(mode):
            with open(path, "rb") as pipe:
                return _copy(pipe, path)
    except (OSError, ValueError) as error:
        if "\n" in path or len(path) > 1000 or (len(path.split()) > 3 and not os.path.splitext(path)[1][1:].isalnum()):
            raise AudioError(f"{path[:40]!r}: no such file; are the arguments swapped? The audio comes first") from None
        if "://" in path:
            raise AudioError(f"{path}: no such file; download the recording first") from None
        cause = "no such file" if isinstance(error, FileNotFoundError | ValueError) else str(error.strerror).lower()
        raise AudioError(f"{path}: {cause}") from None
    if stat.S_ISDIR(mode):
        raise AudioError(f"{path}: this is a folder, not a recording; `align batch` takes a folder")
    if not stat.S_ISREG(mode):
        raise AudioError(f"{path}: audio cannot be read from a device; save it to a file first")
    return AudioFile(os.path.abspath(path), path)


def _copy(stream: Any, name: str) -> AudioFile:
    if isinstance(stream, io.TextIOBase):
        raise AudioError(f'{name}: it is open as text; open it with the mode "rb"')
    try:
        descriptor, location = tempfile.mkstemp(prefix="align-")
        file = AudioFile(location, name, is_copy=True)
        weakref.finalize(file, _remove, location, os.getpid())
        with open(descriptor, "wb") as copy:
            shutil.copyfileobj(stream, copy)
            # One that stands at its end has just been written, or was read by an earlier call.
            if not copy.tell() and hasattr(stream, "seekable") and stream.seekable():
                stream.seek(0)
                shutil.copyfileobj(stream, copy)
    except (OSError, ValueError, TypeError, EOFError) as error:
        cause = (getattr(error, "strerror", None) or str(error)).lower()
        raise AudioError(f"{name}: it cannot be copied to a temporary file: {cause}") from error
    return file


def _remove(location: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked process must leave its parent's copy.
        with suppress(OSError):
            os.unlink(location)
