"""Write a file so that it is either whole or untouched, and find out early that it cannot be written.

Each write goes to a draft beside the file, which is synced to the disk and then renamed.
"""

import errno
import hashlib
import os
import re
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from aligner.errors import OutputError

StrPath = str | os.PathLike[str]


def write_atomically(path: StrPath, data: bytes | str) -> None:
    """Write `data`, text as UTF-8. A link is followed, and a pipe or device is written in place."""
    content = encode(data)
    with refusing(path), _open_output(path) as stream:
        stream.write(content)


@contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """Give a new file that takes the place and the mode of the plain file `path`, unless the block raises."""
    with refusing(path):
        target = os.path.realpath(path)
        old = _examine(path)
        _check_replaceable(path)
        stream = open(_temporary_name(target), "xb")  # noqa: SIM115
        with _renamed_when_whole(stream, path, lambda draft: target):
            if old:
                with suppress(OSError):  # FAT and some network shares have no modes
                    os.chmod(stream.name, stat.S_IMODE(old.st_mode))
            yield stream


@contextmanager
def drafting(path: str, settle: Callable[[str], str] | None = None) -> Iterator[Callable[[str | bytes], None]]:
    """Give a function that adds to a file which takes long to write. If the block raises, what was at `path` stays.

    The draft is locked against other runs. `settle` is shown the whole draft, and says which name it gets.
    """
    with refusing(path):
        _check_replaceable(path)
        if not os.path.isdir(folder := os.path.dirname(path) or "."):  # even trying to make it locks its parent
            os.makedirs(folder, exist_ok=True)
        stream = open(draft_of(path), "ab")  # noqa: SIM115
    if not _lock(stream):
        stream.close()
        raise OutputError(f"{path}: another run is writing it; give each run its own --shard or output folder")

    def write(data: str | bytes) -> None:
        with refusing(path):
            stream.write(encode(data))

    with _renamed_when_whole(stream, path, settle or (lambda draft: path)):
        with refusing(path):
            stream.truncate(0)
        yield write


def draft_of(path: str) -> str:
    """Name the draft of `path`. It is fixed, so that the run that redoes a file clears up after a killed one."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".align-{hashlib.sha256(encode(name)).hexdigest()[:16]}.tmp")


def check_writable(path: StrPath, inputs: Iterable[StrPath | None] = ()) -> None:
    """Refuse an output that cannot be written, or that is one of `inputs` under any name."""
    with refusing(path):
        descriptor = _descriptor(path)
        found = _examine(path) if descriptor is None else os.fstat(descriptor)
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


@contextmanager
def refusing(path: StrPath) -> Iterator[None]:
    """Turn the block's OSError into an OutputError that names `path`."""
    try:
        yield
    except OSError as error:
        raise refusal(path, error) from error


def _open_output(path: StrPath) -> AbstractContextManager[BinaryIO]:
    if (descriptor := _descriptor(path)) is not None:
        sys.stdout.flush()
        return open(descriptor, "wb", closefd=False)
    if (found := _examine(path)) and not stat.S_ISREG(found.st_mode):
        return open(path, "wb")
    return replacing(path)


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


def _check_replaceable(path: StrPath) -> None:
    if os.path.exists(path) and not os.path.isfile(path):
        raise OutputError(f"{path}: cannot be written: it is not a plain file")


@contextmanager
def _renamed_when_whole(draft: BinaryIO, path: StrPath, settle: Callable[[str], str]) -> Iterator[None]:
    """Sync the open draft and rename it as `settle` says, or remove it if the block raises. Either way, close it."""
    try:
        yield
        with refusing(path):
            draft.flush()
            os.fsync(draft.fileno())
            _close_on_windows(draft)
            os.replace(draft.name, settle(draft.name))
    except BaseException:
        with suppress(OSError):
            _close_on_windows(draft)
        _remove(draft.name)
        raise
    finally:
        with suppress(OSError):
            draft.close()


def _close_on_windows(draft: BinaryIO) -> None:
    """Close a draft where an open file cannot be renamed or removed. Elsewhere it stays open, to keep its lock."""
    if sys.platform == "win32":
        draft.close()


def _lock(draft: BinaryIO) -> bool:
    """Lock a draft, and tell whether it is ours alone. The lock ends with the process, however that ends."""
    if sys.platform == "win32":
        return True
    import fcntl

    try:
        fcntl.flock(draft, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return os.path.samestat(os.fstat(draft.fileno()), os.stat(draft.name))
    except (BlockingIOError, FileNotFoundError):
        return False
    except OSError:  # some cluster file systems have no locks
        return True


def _temporary_name(target: str) -> str:
    return os.path.join(os.path.dirname(target), f".align-{os.urandom(6).hex()}.tmp")


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)


def adapter_files(adapter: StrPath | None) -> list[Path]:
    """What peft saved in an adapter's folder. Empty for no adapter, and for a Hugging Face name."""
    return sorted(Path(os.path.expanduser(adapter)).glob("adapter_*")) if adapter else []
