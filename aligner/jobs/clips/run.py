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
from aligner.errors import AlignerError, AudioError
from aligner.formats.results.origin import places_under, recording_for
from aligner.jobs.clips.cutter import Cutter
from aligner.jobs.clips.lists import Lists, Report
from aligner.jobs.clips.plan import Limits
from aligner.jobs.clips.reading import load_reading
from aligner.jobs.clips.sources import Source, find_sources
from aligner.jobs.clips.store import InTheWay, Store

_log = logging.getLogger("aligner")
_MOST_NAMED = 100  # failed results on standard error


@dataclass(frozen=True)
class Settings:
    """`audio` is where the recordings are, if they have moved."""

    limits: Limits
    sample_rate: int | None = None
    audio: Path | None = None


def cut_dataset(paths: Sequence[Path], store: Store, settings: Settings) -> Report:
    """A result that cannot be cut is reported, and the others go on."""
    sources = find_sources(paths)
    if settings.audio and not os.path.exists(settings.audio):
        raise AudioError(f"{settings.audio}: no such file or folder")
    if settings.audio and not settings.audio.is_dir() and len(sources) > 1:
        raise AudioError(f"{settings.audio}: one recording cannot be that of {len(sources)} results; give a folder")
    lists, report, failures = Lists(store), Report(), dict[str, str]()
    cut_before = store.names()
    if unnamed := sorted(cut_before - {source.name for source in sources}):
        earlier = f"{count(len(unnamed), 'result')} that an earlier run cut ({some(unnamed)})"
        _log.warning("%s: the lists leave out %s; name all results in one command", store.folder, earlier)
    kept: dict[Path, list[str]] = {}  # by the file whose corrections would not fit new clips
    for source in track(sources, "Results" if len(sources) > 1 else None, len(sources)):
        if _is_done(source, store, settings):
            report.n_reused += 1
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


def _stamp(source: Source, audio: Path, settings: Settings) -> list[object]:
    """All that a result's clips depend on. It holds no folder's name, since folders move."""
    return [describe(source.path), describe(audio), asdict(settings.limits), settings.sample_rate]


def _is_done(source: Source, store: Store, settings: Settings) -> bool:
    with suppress(OSError, AlignerError):
        if old := store.origin(source.name):
            places = places_under(settings.audio, old["audio"]) if settings.audio else [Path(old["audio"])]
            if not (places and places[0].is_file()):
                places = [recording_for(load_reading(source.path).result, source.path, settings.audio)]
            return any(_stamp(source, audio, settings) == old["stamp"] for audio in places)
    return False


def _cut(source: Source, store: Store, settings: Settings) -> str | None:
    """What is wrong with the result or its recording, if anything. An output that cannot be written stops the run."""
    try:
        reading = load_reading(source.path)
        audio = recording_for(reading.result, source.path, settings.audio)
    except AlignerError as error:
        return str(error)
    cutter = Cutter(reading, audio, source.name, settings.limits, settings.sample_rate)
    origin = {"format_version": 1, "stamp": _stamp(source, audio, settings), "audio": os.path.abspath(audio)}
    try:
        store.save(source.name, origin, cutter.cut())
    except (AudioError, InTheWay) as error:
        return str(error)
    return None
