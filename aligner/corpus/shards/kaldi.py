"""Kaldi's data folders: `wav.scp`, and any `text`, `segments` and `utt2spk` beside it."""

import math
import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from aligner.base.encoding import open_text
from aligner.base.strings import excerpt
from aligner.corpus.items import Item, scratch_database
from aligner.corpus.paths import path_problem
from aligner.corpus.shards.piece import Chunk, Shard, Unreadable, cut_list, locate
from aligner.errors import TranscriptError

RECORDINGS = "wav.scp"
_OTHERS = ("segments", "text", "utt2spk", "utt2lang")
# A key that a file gives two values is left with none.
_ADD_ROW = """INSERT INTO rows VALUES (?, ?, ?)
    ON CONFLICT (file, key) DO UPDATE SET value = NULL WHERE value != excluded.value"""


class _Repeated(Exception):
    pass


def files_in(folder: str, text: str | None = None) -> tuple[str, ...]:
    """List the files that the items depend on. `text` names another file of transcripts."""
    others = (os.path.join(folder, name) for name in dict.fromkeys((*_OTHERS, text or "text")))
    return os.path.join(folder, RECORDINGS), *filter(os.path.isfile, others)


def cut_kaldi(shard: Shard) -> Iterator[Callable[[], Iterator[Chunk]]]:
    """The files are joined by key, in any order, and the items come in that of `segments` or else `wav.scp`."""
    paths = {os.path.basename(path): path for path in shard.paths}
    text = os.path.basename(shard.columns.text or "text")
    if text not in paths and (problem := shard.columns.without_text(f"there is no file `{text}` beside it")):
        raise Unreadable(problem)
    with scratch_database() as database:
        database.execute("CREATE TABLE rows (file TEXT, key BLOB, value BLOB, PRIMARY KEY (file, key)) WITHOUT ROWID")
        for name in paths.keys() - {"segments"}:
            rows = ((name, _stored(key), _stored(value)) for key, value in _rows(paths[name]))
            database.executemany(_ADD_ROW, rows)
        listed = paths.get("segments", shard.path)
        yield from cut_list(_item(shard, listed, key, value, text, database) for key, value in _rows(listed))


def _stored(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _rows(path: str) -> Iterator[tuple[str, str]]:
    try:
        with open_text(path) as file:
            for line in file:
                if cells := line.lstrip("\ufeff").split(maxsplit=1):
                    yield cells[0], "".join(cells[1:]).strip()
    except (TranscriptError, UnicodeError):
        raise Unreadable(f"{path} cannot be decoded; save it again as UTF-8") from None


def _item(shard: Shard, listed: str, key: str, value: str, texts: str, database: sqlite3.Connection) -> Item:
    try:
        return _joined(shard, listed, key, value, texts, database)
    except _Repeated as error:
        return Item(key, f"{listed}: {key}", problem=str(error))


def _joined(shard: Shard, listed: str, key: str, value: str, texts: str, database: sqlite3.Connection) -> Item:
    """Make the item of a row of `listed`, with what the other files say of it. `texts` is the file of transcripts."""

    def find(file: str, key: str) -> str | None:
        row = database.execute("SELECT value FROM rows WHERE file = ? AND key = ?", [file, _stored(key)]).fetchone()
        if not row:
            return None
        if row[0] is None:
            raise _Repeated(f"`{file}` has rows for {excerpt(key)} that differ; keep one")
        return row[0].decode(errors="replace" if file == texts else "surrogateescape") or None

    text, language = find(texts, key), find("utt2lang", key)
    found = {"text": text, "speaker": find("utt2spk", key), "language": language}
    cells: dict[str, Any] = {"id": key, "recording_id": key} | {name: cell for name, cell in found.items() if cell}
    item, path = Item(key, f"{listed}: {key}", transcript=text, locale=language, cells=cells), value
    if listed != shard.path:
        try:
            recording, start_s, duration_s, channel = _segment(value)
        except ValueError:
            return replace(item, problem=f"{excerpt(value)} is not a recording, a start and a later end in seconds")
        cells |= {"recording_id": recording, "start": start_s, "duration": duration_s}
        cells |= {"channel": channel - 1} if channel else {}
        item = replace(item, offset=start_s, duration=duration_s, channel=channel)
        path = find(RECORDINGS, recording) or ""
    if problem := _refusal(path, cells["recording_id"]):
        return replace(item, problem=problem)
    problem = None if text else shard.columns.without_text(f"it has no transcript in `{texts}`")
    return replace(item, audio=locate(path, shard.path), problem=problem)


def _segment(value: str) -> tuple[str, float, float | None, int | None]:
    """Give its recording, start, duration and channel, from 1. An end of -1 is the recording's. Raises ValueError."""
    recording, start, end, *channel = value.split()
    start_s, end_s = float(start), float(end)
    if not (0 <= start_s < math.inf and (end_s == -1 or start_s < end_s < math.inf)):
        raise ValueError
    return (
        recording,
        start_s,
        None if end_s == -1 else round(end_s - start_s, 8),
        int(channel[0]) + 1 if channel else None,
    )


def _refusal(path: str, recording: str) -> str | None:
    if not path:
        return f"{RECORDINGS} names no file for {excerpt(recording)}"
    if path.endswith("|") or path.startswith("|") or path == "-":
        return f"{RECORDINGS} has the command {excerpt(path)}, and none is ever run; put the recording's path there"
    if re.search(r"\.ark:\d+$", path):
        return f"{path}: Kaldi's archives are not read; put the recording's path in {RECORDINGS}"
    return path_problem(path)
