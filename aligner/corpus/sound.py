"""A recording that came out of a shard as bytes."""

import os
import tempfile
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from aligner.audio.file import AudioFile
from aligner.errors import AudioError

T = TypeVar("T")
_Place = tuple[str, Callable[[], object]]  # a file's path, and what removes it
_DESCRIPTORS = threading.Semaphore(256)  # a process may often have only 1,024 files open


class HeldFile(AudioFile):
    """A file's bytes, which can be pickled. The decoders want a path, so on Linux they get that of a file in memory.

    Elsewhere, or with many of them open, it is a temporary file. Either lasts until `release`, or as this object does.
    """

    def __init__(self, content: bytes | memoryview, name: str) -> None:
        self.content = content
        self._findings: dict[str, Any] = {}
        self._open: _Place | None = None
        vars(self).update(name=name, is_copy=True)

    def __reduce__(self) -> tuple[Any, ...]:
        return HeldFile, (bytes(self.content), self.name)

    @property
    def location(self) -> str:  # type: ignore[override]
        if not self._open:
            try:
                place, close = _in_memory() or _on_disk()
                self._open = place, weakref.finalize(self, close)
                with open(place, "wb") as file:
                    file.write(self.content)
            except OSError as error:
                self.release()
                raise AudioError(f"{self.name}: it cannot be opened: {str(error.strerror).lower()}") from error
        return self._open[0]

    def remembered(self, question: str, find: Callable[[], T]) -> T:
        if question not in self._findings:
            self._findings[question] = find()
        return self._findings[question]

    def release(self) -> None:
        """Give up its path. It gets another if it is read again."""
        if self._open:
            self._open[1]()
            self._open = None


def _in_memory() -> _Place | None:
    """Make an empty file in memory, if that can be done."""
    if not (hasattr(os, "memfd_create") and os.path.isdir("/proc/self/fd") and _DESCRIPTORS.acquire(blocking=False)):
        return None
    try:
        descriptor = os.memfd_create("align")
    except OSError:
        _DESCRIPTORS.release()
        return None
    return f"/proc/self/fd/{descriptor}", partial(_close, descriptor)


def _close(descriptor: int) -> None:
    os.close(descriptor)
    _DESCRIPTORS.release()


def _on_disk() -> _Place:
    descriptor, path = tempfile.mkstemp(prefix="align-")
    os.close(descriptor)
    return path, partial(_remove, path)


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
