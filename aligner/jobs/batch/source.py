"""Tell what a batch's source is: a folder of recordings, a manifest or a sharded corpus."""

import os
import sqlite3
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from aligner.corpus import ljspeech
from aligner.corpus.columns import Columns
from aligner.corpus.folder import read_folder
from aligner.corpus.items import Item
from aligner.corpus.manifest import read_manifest
from aligner.corpus.shards.find import find_shards, need_pyarrow, refuse_other_formats
from aligner.corpus.shards.piece import RESULT_SUFFIX, Shard
from aligner.errors import AudioError, OutputError, TranscriptError
from aligner.formats.results.ownership import looks_like_result
from aligner.jobs.batch.settings import Settings
from aligner.jobs.batch.store import Store
from aligner.jobs.batch.sync import with_subtitles


def manifest_in(folder: str, store: Store, settings: Settings) -> str | None:
    """A corpus's own manifest, if none of its recordings has a transcript beside it."""
    if not os.path.isfile(path := os.path.join(folder, ljspeech.FILE_NAME)):
        return None
    try:
        next(read_manifest(path, settings.reading.get("encoding")))
        return None if _has_transcripts(folder, store) else path
    except (TranscriptError, sqlite3.OperationalError):
        return None


def open_source(
    source: str, store: Store, settings: Settings, columns: Columns, merge: str | None
) -> tuple[Iterator[Item], list[Shard]]:
    """Give its items, or else its shards. A wrong source is refused here, before anything is written."""
    if os.path.isdir(source):
        items = read_folder(source, skip=store.folder, prefer_textgrid=bool(settings.reading.get("tier")))
        first = next(items, None)
        is_plain = settings.sync or (first and _is_transcript(first.transcript))
        shards = [] if is_plain else find_shards(source, columns, {os.path.realpath(store.folder)})
        if shards and first and _has_transcripts(source, store):
            shards = []
        if not (first or shards):
            refuse_other_formats(source)
            raise AudioError(f"{source}: there are no recordings in it")
        items = chain([first] if first else [], items)
        if settings.sync:
            items = with_subtitles(items)
        elif columns.transcribe:
            items = (
                replace(item, transcript=None, problem=None) if _has_no_text(item, store) else item for item in items
            )
    elif not (shards := find_shards(source, columns)):
        refuse_other_formats(source)
        items = read_manifest(source, settings.reading.get("encoding"), columns)
        items = chain([next(items)], items)
    if not shards:
        return items, []
    _check(source, shards, store, settings, merge)
    return iter(()), shards


def _has_no_text(item: Item, store: Store) -> bool:
    """Its own result, where an earlier run has put that beside it, is no transcript."""
    is_its_result = item.transcript == Path(store.path_of(item.name)) and not _is_transcript(item.transcript)
    return item.transcript is None or is_its_result


def _has_transcripts(folder: str, store: Store) -> bool:
    return any(_is_transcript(item.transcript) for item in read_folder(folder, skip=store.folder))


def _is_transcript(found: Path | str | None) -> bool:
    return bool(found and not (str(found).endswith(".json") and looks_like_result(found)))


def _check(source: str, shards: list[Shard], store: Store, settings: Settings, merge: str | None) -> None:
    need_pyarrow(source)
    if settings.sync or store.format != "json":
        flag = "--sync" if settings.sync else "--format"
        raise OutputError(f"{source}: {flag} writes a file for each item, which a corpus does not get; see --merge")
    if merge and merge.endswith(RESULT_SUFFIX):
        raise OutputError(f"{merge}: names that end in {RESULT_SUFFIX} are for the shards' results; choose another")
    inputs = (path for shard in shards for path in shard.paths if os.path.exists(path))
    if merge and os.path.exists(merge) and any(os.path.samefile(merge, path) for path in inputs):
        raise OutputError(f"{merge}: writing it would replace a part of the corpus; choose another name")
