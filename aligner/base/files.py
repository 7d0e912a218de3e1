"""Writing a file so that it is either whole or untouched, and finding out early that it cannot be written."""

import contextlib
import errno
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from aligner.errors import OutputError

StrPath = str | os.PathLike[str]


def write_atomically(path: StrPath, data: bytes | str) -> None:
    """Write `data`, text as UTF-8. A link is followed, and a pipe or device is written in place."""
    content = encode(data)
    try:
        if (descriptor := _descriptor(path)) is not None:
            sys.stdout.flush()
            with open(descriptor, "wb", closefd=False) as stream:
                stream.write(content)
        elif (found := _examine(path)) and not stat.S_ISREG(found.st_mode):
            with open(path, "wb") as stream:
                stream.write(content)
        else:
            with replacing(path) as file:
                file.write(content)
    except OSError as error:
        raise refusal(path, error) from error


def check_writable(path: StrPath, inputs: Iterable[StrPath | None] = ()) -> None:
    """Refuse an output that cannot be written, or that is one of `inputs` under any name."""
    try:
        if (descriptor := _descriptor(path)) is not None:
            found: os.stat_result | None = os.fstat(descriptor)
        else:
            found = _examine(path)
        if found and not stat.S_ISREG(found.st_mode):
            return
        for source in inputs:
            if found and source is not None and os.path.exists(source) and os.path.samestat(found, os.stat(source)):
                raise OutputError(f"{path}: writing it would replace the input {source}; choose another name")
        if descriptor is None:
            # Only trying tells: permissions say nothing of read-only mounts or a full disk.
            probe = _temporary_name(os.path.realpath(path))
            try:
                with open(probe, "xb") as stream:
                    stream.write(b"\0")
            finally:
                _remove(probe)
    except OSError as error:
        raise refusal(path, error) from error


def is_plain_file(path: StrPath) -> bool:
    """Whether writing there makes a plain file, as against feeding a pipe, a device or an open descriptor."""
    return _descriptor(path) is None and (os.path.isfile(path) or not os.path.exists(path))


def encode(data: bytes | str) -> bytes:
    # A file name that is not valid UTF-8 reaches us with lone surrogates; their escapes are valid JSON too.
    return data.encode("utf-8", "backslashreplace") if isinstance(data, str) else data


def refusal(path: StrPath, error: OSError) -> OutputError:
    cause = {
        errno.ENOENT: "its folder does not exist",
        errno.EISDIR: "it is a folder",
        errno.ENOSPC: "the disk is full",
    }.get(error.errno or 0, (error.strerror or str(error)).lower())
    return OutputError(f"{path}: cannot be written: {cause}")


def _descriptor(path: StrPath) -> int | None:
    """The open descriptor that `path` stands for. Opening it anew would truncate a file that the shell appends to."""
    name = os.path.abspath(path)
    if numbered := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", name):
        return int(numbered[1])
    return {"/dev/stdout": 1, "/dev/stderr": 2}.get(name)


def _examine(path: StrPath) -> os.stat_result | None:
    """What is at `path` now, if anything. Raises if that is not ours to replace."""
    if os.fspath(path).endswith(("/", os.sep)) or os.path.isdir(os.fspath(path) or "."):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
    try:
        found = os.stat(path)
    except FileNotFoundError:
        return None
    if not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    return found


@contextlib.contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """A new file that takes the place of the plain file `path`, unless the block raises. Raises OSError."""
    target, old = os.path.realpath(path), _examine(path)
    if old and not stat.S_ISREG(old.st_mode):
        raise OutputError(f"{path}: cannot be written: it is not a plain file")
    temporary = _temporary_name(target)
    try:
        with open(temporary, "xb") as stream:
            if old:
                with contextlib.suppress(OSError):  # FAT and some network shares have no modes
                    os.chmod(temporary, stat.S_IMODE(old.st_mode))
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(temporary, target)
    except BaseException:
        _remove(temporary)
        raise


def _temporary_name(target: str) -> str:
    return os.path.join(os.path.dirname(target), f".align-{os.urandom(6).hex()}.tmp")


def _remove(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)


def adapter_files(adapter: StrPath | None) -> list[Path]:
    """What peft saved in an adapter's folder. Empty for no adapter, and for a Hugging Face name."""
    return sorted(Path(os.path.expanduser(adapter)).glob("adapter_*")) if adapter else []
