"""lhotse's cuts, or its recordings with supervisions, with an item for each supervision.

Their JSON is read here: the library imports PyTorch, stops at a damaged line, and runs a source that is a command.
"""

import gzip
import json
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from typing import IO, Any

import ijson

from aligner.base.strings import excerpt
from aligner.corpus.items import Item, scratch_database
from aligner.corpus.paths import path_problem
from aligner.corpus.shards.piece import Chunk, Shard, Unreadable, cut_list, locate

Record = dict[str, Any]
_DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, ijson.JSONError)
_MALFORMED = (KeyError, TypeError, ValueError, AttributeError, IndexError)
_LONGEST_LINE = 1 << 24  # bytes, of a file that may be no manifest
_SOURCES = {
    "command": "its recording is a command, and none is ever run; save its output as a file",
    "url": "its recording is a URL; download it first",
    "shar": "its recording is in lhotse's Shar format, which is not read; export the cuts with their audio as files",
}


class _BadRecord(Exception):
    pass


def kind_of(path: str) -> str | None:
    """Tell by its first records whether a file has `cuts`, `recordings` or `supervisions`."""
    try:
        for _, record in zip(range(3), _records(path), strict=False):
            if record and str(record.get("type")).endswith("Cut"):
                return "cuts"
            if record and {"sources", "sampling_rate"} <= record.keys():
                return "recordings"
            if record and {"recording_id", "start", "duration"} <= record.keys():
                return "supervisions"
    except (OSError, Unreadable):
        pass
    return None


def cut_cuts(shard: Shard) -> Iterator[Callable[[], Iterator[Chunk]]]:
    return cut_list(_each(shard, _of_cut))


def cut_recordings(shard: Shard) -> Iterator[Callable[[], Iterator[Chunk]]]:
    """Cut recordings that have no supervisions, and so are to be transcribed."""
    return cut_list(_each(shard, lambda shard, record: [_item(shard, _whole(record, record), record)]))


def cut_supervisions(shard: Shard) -> Iterator[Callable[[], Iterator[Chunk]]]:
    """The shard's second file has the recordings."""
    with scratch_database() as database:
        database.execute("CREATE TABLE recordings (id TEXT PRIMARY KEY, record TEXT) WITHOUT ROWID")
        rows = ((ascii(one.get("id")), json.dumps(one)) for one in _until_damage(shard.paths[1]) if one)
        database.executemany("INSERT OR IGNORE INTO recordings VALUES (?, ?)", rows)
        yield from cut_list(_each(shard, lambda shard, one: [_item(shard, one, _recording_of(one, database))]))


def _recording_of(supervision: Record, database: sqlite3.Connection) -> Record | None:
    row = database.execute(
        "SELECT record FROM recordings WHERE id = ?", [ascii(supervision["recording_id"])]
    ).fetchone()
    return row and json.loads(row[0])


def _until_damage(path: str) -> Iterator[Record | None]:
    """The supervisions of any recordings that are lost say so."""
    try:
        yield from _records(path)
    except Unreadable:
        return


def _records(path: str) -> Iterator[Record | None]:
    """Yield each line's object, or each of one array. None stands for one that is damaged."""
    try:
        with open(path, "rb") as raw:
            file: IO[bytes] = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw  # type: ignore[assignment]
            is_array = file.read(64).lstrip().startswith(b"[")
            file.seek(0)
            lines = filter(bytes.strip, iter(lambda: file.readline(_LONGEST_LINE), b""))
            for value in ijson.items(file, "item", use_float=True) if is_array else map(_parsed, lines):
                yield value if isinstance(value, dict) else None
    except _DAMAGE:
        raise Unreadable("it is cut short or damaged, and any further items are lost") from None


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _each(shard: Shard, items_of: Callable[[Shard, Record], list[Item]]) -> Iterator[Item]:
    numbers = count(1)
    try:
        for record in _records(shard.path):
            number = next(numbers)
            name = str((record or {}).get("id") or f"{shard.name}:{number}")
            try:
                if record is None:
                    raise _BadRecord("it is not a whole JSON object")
                yield from items_of(shard, record)
            except (_BadRecord, *_MALFORMED) as error:
                problem = str(error) if isinstance(error, _BadRecord) else f"it is not as lhotse writes it: {error!r}"
                yield Item(name, f"{shard.path}: line {number}", problem=problem)
    except Unreadable as error:
        yield Item(shard.name, shard.path, problem=str(error))


def _of_cut(shard: Shard, cut: Record) -> list[Item]:
    """A cut's supervisions count from its start. As items, they count from the recording's, as on their own."""
    if cut["type"] not in ("MonoCut", "MultiCut", "Cut"):
        raise _BadRecord(f"a {cut['type']} is not read; save its sound with `CutSet.save_audios`")
    if not cut.get("recording"):
        raise _BadRecord("the cut has no recording")
    items = []
    for own in cut.get("supervisions") or [_whole(cut, cut["recording"])]:
        placed = {"start": round(cut["start"] + own["start"], 8), "cut_id": cut["id"]}
        custom = (cut.get("custom") or {}) | (own.get("custom") or {})
        items.append(_item(shard, own | placed | ({"custom": custom} if custom else {}), cut["recording"]))
    return items


def _whole(record: Record, recording: Record) -> Record:
    """Make a supervision with no text, of a whole cut or recording."""
    channels = record.get("channel", recording["sources"][0]["channels"])
    channel = channels[0] if isinstance(channels, list) and len(channels) == 1 else channels
    span = {"start": 0.0, "duration": record["duration"], "channel": channel}
    return {"id": record["id"], "recording_id": recording["id"], **span}


def _item(shard: Shard, supervision: Record, recording: Record | None) -> Item:
    named, custom = shard.columns, supervision.get("custom") or {}
    text = (custom | supervision).get(named.text or "text")
    text = text.strip() if isinstance(text, str) else None
    name, language = str((custom | supervision).get(named.id) or supervision["id"]), supervision.get("language")
    item = Item(
        name,
        f"{shard.path}: {name}",
        transcript=text or None,
        locale=language if isinstance(language, str) else None,
        offset=float(supervision["start"]),
        duration=float(supervision["duration"]),
        problem=None if text else named.without_text(f"it has no transcript under `{named.text or 'text'}`"),
        cells=supervision,
    )
    try:
        if not recording:
            raise _BadRecord(f"its recording {excerpt(str(supervision['recording_id']))} is not in {shard.paths[-1]}")
        path, channel = _file_of(recording, supervision.get("channel", 0))
    except _BadRecord as error:
        return replace(item, problem=str(error))
    return replace(item, audio=locate(path, shard.paths[-1]), channel=channel)


def _file_of(recording: Record, channels: int | list[int]) -> tuple[str, int | None]:
    """Give the file with these channels, and the one to use of it, from 1, unless they are to be mixed."""
    if changes := {one["name"] for one in recording.get("transforms") or ()} - {"Resample", "Volume"}:
        raise _BadRecord(f"its recording is changed by {min(changes)}; save its sound with `CutSet.save_audios`")
    wanted = channels if isinstance(channels, list) else [channels]
    source = next((one for one in recording["sources"] if wanted[0] in one["channels"]), None)
    if source is None:
        raise _BadRecord(f"its recording has no channel {wanted[0]}")
    if source["type"] != "file":
        raise _BadRecord(_SOURCES.get(source["type"], f"a recording of the type {source['type']} is not read"))
    if problem := path_problem(source["source"]):
        raise _BadRecord(problem)
    is_mixed = set(source["channels"]) <= set(wanted)
    return source["source"], None if is_mixed else source["channels"].index(wanted[0]) + 1
