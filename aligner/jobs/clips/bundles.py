"""Many results that are cut, and resumed, as one: those in a corpus's result file, or those that fill a shard."""

import json
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from aligner.base.digests import digest
from aligner.corpus.columns import SPEAKER, Columns, choose
from aligner.corpus.shards.find import find_shards, need_pyarrow
from aligner.corpus.shards.piece import pieces_of
from aligner.corpus.sound import HeldFile
from aligner.errors import AlignerError, AudioError, ModelError, option
from aligner.formats.results import native
from aligner.formats.results.origin import places_under, recording_for
from aligner.jobs.clips.cutter import Cut, Cutter
from aligner.jobs.clips.layouts import FAILED
from aligner.jobs.clips.reading import Reading, load_reading, reading_of
from aligner.jobs.clips.sources import Source
from aligner.result import Alignment

_log = logging.getLogger("aligner")
_SHARD_BYTES = 3 << 20  # of JSON results, which is about two hours of speech
Make = Callable[[Reading, Path | HeldFile, str], Cutter]  # from a result, its recording and its clips' name


def in_shards(sources: Sequence[Source]) -> list[Source]:
    """Bundle the sources, so that each bundle's clips are worth a shard."""
    bundles: list[list[Source]] = []
    room = 0
    for source in sources:
        if room <= 0 or source.is_table:
            bundles.append([])
            room = _SHARD_BYTES
        bundles[-1].append(source)
        room -= _SHARD_BYTES if source.is_table else os.path.getsize(source.path)
    return [Source(f"train-{number:05}", own[0].path, tuple(own)) for number, own in enumerate(bundles)]


def cut_bundle(bundle: Source, make: Make, moved_to: Path | None) -> Iterator[Cut]:
    """Yield the clips of each result. One that cannot be cut gives a record of that, and the others go on."""

    def of_json(source: Source) -> Iterator[Cut]:
        reading = load_reading(source.path)
        yield from make(reading, recording_for(reading.result, source.path, moved_to), source.name).cut()

    for source in bundle.members or [bundle]:
        yield from _of_table(source, make, moved_to) if source.is_table else _guarded(of_json(source), source.path)


def _guarded(cuts: Iterator[Cut], result: object) -> Iterator[Cut]:
    try:
        for record, sound in cuts:
            yield {"result": str(result)} | record, sound
    except ModelError:
        raise
    except AlignerError as error:
        _log.error("%s", error)
        yield {"result": str(result), "reason": FAILED, "text": str(error)}, None


def _of_table(source: Source, make: Make, moved_to: Path | None) -> Iterator[Cut]:
    """Cut each row of a corpus's result file. An item that failed in the batch has no result, and is passed over."""
    need_pyarrow(str(source.path))
    from aligner.corpus.shards.parquet_file import DAMAGE
    from aligner.corpus.shards.stored import mark_of, stored_tables

    def of_row(row: dict[str, Any], sound: bytes | memoryview | None, origin: str, name: str) -> Iterator[Cut]:
        result = native.parse(row["result"].encode(), source.path, quietly=True)
        audio = recording_for(result, Path(origin), moved_to) if result.audio else _held(result, sound, origin)
        cells, known = json.loads(row["batch"]["cells"] or "null") or row, {"item": row["batch"]["name"]}
        speaker = cells.get(choose(cells, None, SPEAKER) or "")
        if speaker not in (None, "") and len({line.speaker for line in result.lines}) <= 1:
            known["speaker"] = str(speaker)  # which holds across items, as "Speaker 1" does not
        for record, clip in make(reading_of(replace(result, words=()), result.words), audio, name).cut():
            yield record | known, clip

    if "shard" not in (mark := mark_of(str(source.path))):
        cause = "it is a merged file" if mark else "it is damaged, or is not the result file of a shard"
        raise AudioError(f"{source.path}: {cause}; give the output folder of `align batch`")
    sounds = chain(_sounds(mark, source.path, moved_to) if mark["has_sound"] else (), repeat(None))
    tables = stored_tables(str(source.path), without="words")
    try:
        rows = (row for table in tables for row in table.to_pylist())
        for number, (row, sound) in enumerate(zip(rows, sounds, strict=False), 1):
            if row["result"]:
                origin = f"{source.path}: {row['batch']['name']}"
                yield from _guarded(of_row(row, sound, origin, f"{source.name}-{number:05}"), origin)
    except DAMAGE as error:
        raise AudioError(f"{source.path}: it is damaged; deleting it has the batch redo its shard") from error


def _sounds(mark: dict[str, Any], path: Path, moved_to: Path | None) -> Iterator[bytes | memoryview | None]:
    """Yield the sound of each row from the shard that was aligned."""
    places = places_under(moved_to, mark["shard"]) if moved_to else [Path(mark["shard"])]
    shards = find_shards(str(places[0]), Columns(**mark["columns"])) if places and places[0].is_file() else []
    if not shards:
        raise AudioError(f"{path}: needs its shard {mark['shard']}; say where it is with {option('audio')}")
    for piece in pieces_of(shards[0]):
        if piece.problem:
            raise AudioError(f"{piece.shard.path}: {piece.problem}")
        if piece.number == mark["piece"]:
            yield from (item.sound for chunk in piece.chunks() for item in chunk.items)


def _held(result: Alignment, sound: bytes | memoryview | None, origin: str) -> HeldFile:
    if sound is None or digest(sound) != result.identity.recording:
        raise AudioError(f"{origin}: its shard has been changed; run the batch again")
    return HeldFile(sound, origin)
