"""Find the recordings in a folder tree, and pair each with its transcript."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress
from os.path import splitext
from pathlib import Path

from aligner.audio.sniff import HEAD_BYTES, is_text
from aligner.corpus.items import Item, fold, scratch_database
from aligner.corpus.suffixes import AUDIO_SUFFIXES, SHARED_SUFFIXES, TRANSCRIPT_SUFFIXES

_AUDIO, _TRANSCRIPT, _FOLDER = range(3)
_OF_KIND = "FROM files WHERE folder = :folder AND kind ="
_TRANSCRIPTS = f"SELECT CAST(group_concat(name, '/') AS BLOB) {_OF_KIND} {_TRANSCRIPT} AND stem ="
# Each one's name, how many share its stem, and the transcripts that are named after its whole name or else its stem.
_RECORDINGS = f"""
    SELECT name, (SELECT count(*) {_OF_KIND} {_AUDIO} AND stem = own.stem),
        coalesce(({_TRANSCRIPTS} own.folded), ({_TRANSCRIPTS} own.stem))
    FROM files AS own WHERE folder = :folder AND kind = {_AUDIO} ORDER BY stem, name
"""
_SUBFOLDERS = f"SELECT name {_OF_KIND} {_FOLDER} ORDER BY stem, name"


def read_folder(folder: str, *, skip: str | None = None, prefer_textgrid: bool = False) -> Iterator[Item]:
    """Each folder's recordings in order of name, then its subfolders, but for hidden ones and `skip`.

    One with no transcript has None for that, and a problem.
    """
    order = (".textgrid", ".eaf", *TRANSCRIPT_SUFFIXES) if prefer_textgrid else TRANSCRIPT_SUFFIXES
    with scratch_database() as database:  # one folder may hold millions of files
        database.execute(
            "CREATE TABLE files (folder BLOB, kind INTEGER, stem BLOB, name BLOB, folded BLOB,"
            " PRIMARY KEY (folder, kind, stem, name)) WITHOUT ROWID"
        )
        barred = {os.path.realpath(path) for path in (folder, skip) if path}
        yield from _walk(database, os.path.abspath(folder), "", barred, order)


def _walk(
    database: sqlite3.Connection, folder: str, prefix: str, barred: set[str], order: Sequence[str]
) -> Iterator[Item]:
    """Yield the items in and below a folder. `barred` holds those above it, so that links cannot lead in a circle."""
    key = os.fsencode(folder)
    try:
        database.executemany(
            "INSERT OR IGNORE INTO files VALUES (?, ?, ?, ?, ?)", ((key, *e) for e in _entries(folder))
        )
    except OSError as error:
        yield Item("", folder, problem=f"the folder cannot be read: {str(error.strerror).lower()}")
        return

    base = Path(folder)
    for encoded, n_alike, transcripts in database.execute(_RECORDINGS, {"folder": key}):
        name = os.fsdecode(encoded)
        stem, audio = splitext(name)[0], os.path.join(folder, name)
        own = prefix + (name if n_alike > 1 else stem)
        if transcripts:
            yield Item(own, audio, audio, base / _best(transcripts.split(b"/"), stem, order))
        else:
            yield Item(own, audio, audio, None, problem=f"it has no transcript, such as {stem}.txt")
    for (encoded,) in database.execute(_SUBFOLDERS, {"folder": key}):
        name = os.fsdecode(encoded)
        path = os.path.join(folder, name)
        if (real := os.path.realpath(path)) not in barred:
            yield from _walk(database, path, f"{prefix}{name}/", barred | {real}, order)


def _best(transcripts: list[bytes], stem: str, order: Sequence[str]) -> str:
    """Choose among a recording's transcripts: by the very same stem, and then by extension."""
    if len(transcripts) == 1:
        return os.fsdecode(transcripts[0])
    names = map(os.fsdecode, sorted(transcripts))
    return min(names, key=lambda name: (splitext(name)[0] != stem, order.index(splitext(name)[1].lower())))


def _entries(folder: str) -> Iterator[tuple[int, bytes, bytes, bytes | None]]:
    """Yield the kind, folded stem and name of each entry that matters, and a recording's folded name."""
    with os.scandir(folder) as entries:
        for entry in entries:
            stem, suffix = splitext(entry.name)
            if entry.name.startswith("."):
                continue
            if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
                yield _FOLDER, fold(entry.name), os.fsencode(entry.name), None
            elif suffix.lower() in SHARED_SUFFIXES and _is_text(entry):
                continue
            elif suffix.lower() in AUDIO_SUFFIXES:
                yield _AUDIO, fold(stem), os.fsencode(entry.name), fold(entry.name)
            elif suffix.lower() in TRANSCRIPT_SUFFIXES:
                yield _TRANSCRIPT, fold(stem), os.fsencode(entry.name), None


def _is_text(entry: os.DirEntry[str]) -> bool:
    with suppress(OSError):
        if entry.is_file():
            with open(entry, "rb") as file:
                return bool(head := file.read(HEAD_BYTES)) and is_text(head)
    return False
