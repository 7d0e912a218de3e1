"""Short digests, which tell whether a file or a value is still the same."""

import hashlib
import os
import stat

from aligner.base.files import StrPath

_LENGTH = 24  # hexadecimal digits
_N_BLOCKS, _BLOCK_BYTES = 16, 4096


def digest(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()[:_LENGTH]


def file_digest(path: StrPath) -> str:
    """The `digest` of a file's content. Raises OSError."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_LENGTH]


def sampled_digest(path: StrPath) -> str | None:
    """A digest of a file's size and of blocks spread over it, which is quick at any size. None for no plain file."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return None
        blocks = [str(status.st_size).encode()]
        with open(path, "rb", buffering=0) as file:
            for start in range(0, status.st_size, max(status.st_size // _N_BLOCKS, _BLOCK_BYTES)):
                file.seek(start)
                blocks.append(file.read(_BLOCK_BYTES))
    except (OSError, ValueError):
        return None
    return digest(b"".join(blocks))


def file_version(path: StrPath) -> tuple[int, int, int]:
    """Give a key for what was read from a file, which changes when that is written or replaced. Raises OSError."""
    status = os.stat(path)
    return status.st_ino, status.st_mtime_ns, status.st_size


def describe(path: StrPath) -> list[str | int]:
    """Give a file's name, size and time, which show a change without reading it. `cp -p` keeps them."""
    status = os.stat(path)
    return [os.path.basename(path), status.st_size, status.st_mtime_ns]
