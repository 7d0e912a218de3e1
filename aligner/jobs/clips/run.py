"""One run of `align clips`: cut the results that are not done yet, then write the manifests and the report."""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path

from aligner.base.digests import describe
from aligner.base.progress import track
from aligner.base.strings import count, some
from aligner.corpus.shards.find import need_pyarrow
from aligner.corpus.sound import HeldFile
from aligner.errors import AlignerError, AudioError
from aligner.formats.results.origin import places_under, recording_for
from aligner.formats.results.ownership import stays
from aligner.jobs.clips.bundles import cut_bundle, in_shards
from aligner.jobs.clips.cutter import Cutter
from aligner.jobs.clips.layouts import LAYOUTS
from aligner.jobs.clips.lists import Lists, Report
from aligner.jobs.clips.plan import Limits
from aligner.jobs.clips.reading import Reading, load_reading
from aligner.jobs.clips.shard_store import ShardStore
from aligner.jobs.clips.sources import Source, find_sources
from aligner.jobs.clips.speller import Speller
from aligner.jobs.clips.store import InTheWay, Store

_log = logging.getLogger("aligner")
_MOST_NAMED = 100  # failed results on standard error


@dataclass(frozen=True)
class Settings:
    """`audio` is where the recordings are, if they have moved. With a `speller`, numerals are spelt out."""

    limits: Limits
    sample_rate: int | None = None
    audio: Path | None = None
    speller: Speller | None = None

    def cutter(self, reading: Reading, audio: Path | HeldFile, name: str) -> Cutter:
        return Cutter(reading, audio, name, self.limits, self.sample_rate, self.speller)


def cut_dataset(paths: Sequence[Path], store: Store, settings: Settings) -> Report:
    """A result that cannot be cut is reported, and the others go on."""
    sources = find_sources(paths)
    if settings.audio and not os.path.exists(settings.audio):
        raise AudioError(f"{settings.audio}: no such file or folder")
    if settings.audio and not settings.audio.is_dir() and len(sources) > 1:
        raise AudioError(f"{settings.audio}: one recording cannot be that of {len(sources)} results; give a folder")
    if store.layout.pack:
        if store.layout is LAYOUTS["parquet"]:
            need_pyarrow(str(store.folder))
        store, sources = ShardStore(store.folder, store.layout), in_shards(sources)
    lists, report, failures = Lists(store), Report(), dict[str, str]()
    cut_before = store.names()
    unnamed = sorted(cut_before - {source.name for source in sources})
    if isinstance(store, ShardStore):  # readers take every shard in the folder
        for name in unnamed:
            if changed := store.changed_sound(name):
                _log.warning("%s", stays(changed))
            else:
                store.remove(name)
    elif unnamed:
        earlier = f"{count(len(unnamed), 'result')} that an earlier run cut ({some(unnamed)})"
        _log.warning("%s: the lists leave out %s; name all results in one command", store.folder, earlier)
    kept: dict[Path, list[str]] = {}  # by the file whose corrections would not fit new clips
    for source in track(sources, "Results" if len(sources) > 1 else None, len(sources)):
        if _is_done(source, store, settings):
            report.n_reused += len(source.members) or 1
        elif source.name in cut_before and (changed := lists.corrected or store.changed_sound(source.name)):
            kept.setdefault(changed, []).append(str(source.path))
        elif problem := _cut(source, store, settings):
            failures[source.name] = problem
            if len(failures) <= _MOST_NAMED:
                _log.error("%s", problem)
    for changed, names in islice(kept.items(), _MOST_NAMED):
        _log.warning(
            "%s was changed, so the clips of %s stay as they are; move it away to cut again", changed, some(names)
        )
    report.path = lists.write(sources, failures, report)
    return report


def _stamp(source: Source, audio: Path | None, settings: Settings) -> list[object]:
    """All that a result's clips depend on. It holds no folder's name, since folders move.

    A bundle has no one `audio`. Its results know their recordings, and no others are taken for those.
    """
    files = (
        [describe(source.path), describe(audio)]
        if audio
        else [[one.name, *describe(one.path)] for one in source.members or [source]]
    )
    spelling = [settings.speller.loading.get("model")] if settings.speller else []
    return [*files, asdict(settings.limits), settings.sample_rate, *spelling]


def _is_done(source: Source, store: Store, settings: Settings) -> bool:
    with suppress(OSError, AlignerError):
        if old := store.origin(source.name):
            if source.members or source.is_table:
                return _stamp(source, None, settings) == old["stamp"]
            places = places_under(settings.audio, old["audio"]) if settings.audio else [Path(old["audio"])]
            if not (places and places[0].is_file()):
                places = [recording_for(load_reading(source.path).result, source.path, settings.audio)]
            return any(_stamp(source, audio, settings) == old["stamp"] for audio in places)
    return False


def _cut(source: Source, store: Store, settings: Settings) -> str | None:
    """What is wrong with the result or its recording, if anything. An output that cannot be written stops the run."""
    if source.members or source.is_table:
        origin = {"format_version": 1, "stamp": _stamp(source, None, settings)}
        cuts = cut_bundle(source, settings.cutter, settings.audio)
    else:
        try:
            reading = load_reading(source.path)
            audio = recording_for(reading.result, source.path, settings.audio)
        except AlignerError as error:
            return str(error)
        origin = {"format_version": 1, "stamp": _stamp(source, audio, settings), "audio": os.path.abspath(audio)}
        cuts = settings.cutter(reading, audio, source.name).cut()
    try:
        store.save(source.name, origin, cuts)
    except (AudioError, InTheWay) as error:
        return str(error)
    return None
