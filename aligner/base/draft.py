"""A file that is written piece by piece, and gets its name only once it is whole."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from aligner.base.files import encode, refusal
from aligner.errors import OutputError


def draft_of(path: str) -> str:
    """Always the same name, so that the run that redoes a file also clears up after a killed one."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".align-{hashlib.sha256(encode(name)).hexdigest()[:16]}.tmp")


@contextmanager
def drafting(path: str, settle: Callable[[str], str] | None = None) -> Iterator[Callable[[str | bytes], None]]:
    """Gives a function that adds to the file. If the block raises, whatever was at `path` stays.

    `settle` is shown the whole draft, and says which name it gets.
    """
    draft = draft_of(path)
    with _refusing(path):
        if os.path.exists(path) and not os.path.isfile(path):
            raise OutputError(f"{path}: cannot be written: it is not a plain file")
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        stream = open(draft, "ab")  # noqa: SIM115

    def write(data: str | bytes) -> None:
        with _refusing(path):
            stream.write(encode(data))

    if not _lock(stream, draft):
        stream.close()
        raise OutputError(f"{path}: another run is writing it; give each run its own --shard or output folder")
    try:
        with _refusing(path):
            stream.truncate(0)
        yield write
        with _refusing(path):
            stream.flush()
            os.fsync(stream.fileno())
            if sys.platform == "win32":  # where an open file cannot be renamed
                stream.close()
            os.replace(draft, settle(draft) if settle else path)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise
    finally:
        with suppress(OSError):
            stream.close()


@contextmanager
def _refusing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise refusal(path, error) from error


def _lock(stream: BinaryIO, draft: str) -> bool:
    """Whether the draft is ours alone. The lock ends with the process, however that ends."""
    if sys.platform == "win32":
        return True
    import fcntl

    try:
        fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return os.path.samestat(os.fstat(stream.fileno()), os.stat(draft))
    except (BlockingIOError, FileNotFoundError):
        return False
    except OSError:  # some cluster file systems have no locks
        return True
