"""Opening a ZIP archive, as a .docx, .odt or .epub is, without unpacking more than a stated limit."""

import zipfile
import zlib
from collections.abc import Callable
from typing import IO

from aligner.base.files import StrPath
from aligner.errors import TranscriptError

SIGNATURE = b"PK\x03\x04"
MAX_UNPACKED_BYTES = 1_000_000_000  # all members, pictures and sound included
MAX_MEMBER_BYTES = 100_000_000  # one that is read into memory to be parsed

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError)


def open_archive(source: StrPath | IO[bytes], name: str) -> zipfile.ZipFile:
    """Open an archive, or refuse it quickly by its table of contents. `name` is what an error calls the file."""
    try:
        archive = zipfile.ZipFile(source)
    except _DAMAGE:
        raise TranscriptError(f"{name}: this ZIP archive is damaged or cut short") from None
    except OSError as error:
        raise TranscriptError(f"{name}: cannot be read: {(error.strerror or str(error)).lower()}") from None
    if problem := _problem(archive.infolist()):
        archive.close()
        raise TranscriptError(f"{name}: {problem}")
    rename_members(archive, _as_utf8)
    return archive


def rename_members(archive: zipfile.ZipFile, rename: Callable[[str], str]) -> None:
    """Change the names under which an open archive's members are listed and found. The file is not touched."""
    for member in archive.infolist():
        member.filename = rename(member.filename)
    archive.NameToInfo = {member.filename: member for member in archive.infolist()}


def read_member(archive: zipfile.ZipFile, member: str, name: str, limit: int = MAX_MEMBER_BYTES) -> bytes:
    """Unpack a member, and no more of it than the size in the table of contents, which may be false."""
    try:
        size = archive.getinfo(member).file_size
        if size > limit:
            raise TranscriptError(f"{name}: its part {member!r} unpacks to more than the limit of {limit // 10**6} MB")
        with archive.open(member) as file:
            return file.read(size + 1)
    except KeyError:
        raise TranscriptError(f"{name}: it lacks its part {member!r}") from None
    except (*_DAMAGE, OSError):
        raise TranscriptError(f"{name}: its part {member!r} is damaged") from None


def _as_utf8(name: str) -> str:
    """Mend a name that was written in UTF-8 without ZIP's flag for it, which zipfile reads as code page 437."""
    try:
        return name.encode("cp437").decode("utf-8")
    except UnicodeError:
        return name


def _problem(members: list[zipfile.ZipInfo]) -> str | None:
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        return f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**6:,} MB"
    if any(member.flag_bits & 1 for member in members):
        return "it is protected by a password; save it without one"
    # Python unpacks the other methods with no bound, and no document uses them.
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        return "it is compressed by a method that documents do not use; save it again"
    return None
