"""One run of `align clips`: cut the results that are not done yet, then write the manifests and the report."""

import gzip
import logging
import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from aligner.batch.store import describe
from aligner.clips.cutter import Cutter
from aligner.clips.layouts import Layout
from aligner.clips.plan import Limits
from aligner.clips.reading import load_reading
from aligner.clips.report import COLUMNS, FAILED, Report
from aligner.clips.sources import Source, find_sources, recording_for
from aligner.clips.store import REPORT, Store
from aligner.errors import AlignerError, AudioError
from aligner.formats.plain import count, some
from aligner.runtime.files import encode, refusal, replacing
from aligner.runtime.progress import track

_log = logging.getLogger("aligner")
_MOST_NAMED = 100  # failed results on standard error


@dataclass(frozen=True)
class Settings:
    """`audio` is where the recordings are, if they have moved."""

    limits: Limits
    sample_rate: int | None = None
    audio: Path | None = None
    progress: bool = False


def cut_dataset(paths: Sequence[Path], store: Store, settings: Settings) -> Report:
    """A result that cannot be cut is reported, and the others go on."""
    sources = find_sources(paths)
    if settings.audio and not os.path.exists(settings.audio):
        raise AudioError(f"{settings.audio}: no such file or folder")
    if settings.audio and not settings.audio.is_dir() and len(sources) > 1:
        raise AudioError(f"{settings.audio}: one recording cannot be that of {len(sources)} results; give a folder")
    layouts, report, failures = store.prepare(), Report(), dict[str, str]()
    if unnamed := sorted(store.names() - {source.name for source in sources}):
        earlier = f"{count(len(unnamed), 'result')} that an earlier run cut ({some(unnamed)})"
        _log.warning("%s: the lists leave out %s; name all results in one command", store.folder, earlier)
    for source in track(sources, "Results", settings.progress and len(sources) > 1):
        if _is_done(source, store, settings):
            report.n_reused += 1
        elif problem := _cut(source, store, settings):
            failures[source.name] = problem
            if len(failures) <= _MOST_NAMED:
                _log.error("%s", problem)
    _write_lists(sources, failures, store, layouts, report, settings.progress)
    return report


def _stamp(source: Source, audio: Path, settings: Settings) -> list[object]:
    """All that a result's clips depend on. It holds no folder's name, since folders move."""
    return [describe(source.path), describe(audio), asdict(settings.limits), settings.sample_rate]


def _is_done(source: Source, store: Store, settings: Settings) -> bool:
    with suppress(OSError, AudioError):
        if old := store.origin(source.name):
            audio = recording_for(old["audio"], source.path, settings.audio)
            return _stamp(source, audio, settings) == old["stamp"]
    return False


def _cut(source: Source, store: Store, settings: Settings) -> str | None:
    """What is wrong with the result or its recording, if anything. An output that cannot be written stops the run."""
    try:
        reading = load_reading(source.path)
        audio = recording_for(reading.result.audio, source.path, settings.audio)
    except AlignerError as error:
        return str(error)
    cutter = Cutter(reading, audio, source.name, settings.limits, settings.sample_rate, settings.progress)
    origin = {"format_version": 1, "stamp": _stamp(source, audio, settings), "audio": os.path.abspath(audio)}
    try:
        store.save(source.name, origin, cutter.cut())
    except AudioError as error:
        return str(error)
    return None


def _write_lists(
    sources: Iterable[Source],
    failures: dict[str, str],
    store: Store,
    layouts: Iterable[Layout],
    report: Report,
    progress: bool,
) -> None:
    try:
        with ExitStack() as stack:
            table = stack.enter_context(replacing(store.folder / REPORT))
            table.write(encode("\t".join(COLUMNS) + "\n"))
            manifests: list[tuple[Any, Any]] = []
            for name, row in (pair for layout in layouts for pair in layout.manifests.items()):
                file = stack.enter_context(replacing(store.folder / name))
                if name.endswith(".gz"):  # with no name or time inside, so that every run writes the same bytes
                    manifests.append((stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0)), row))
                else:
                    manifests.append((file, row))
            for source in track(sources, "Listing", progress):
                failure = [{"reason": FAILED, "text": failures[source.name]}] if source.name in failures else None
                for record in failure or store.records(source.name):
                    table.write(encode(report.add(str(source.path), record)))
                    if "id" not in record:  # it was left out
                        continue
                    for manifest, row in manifests:
                        manifest.write(encode(row(record, store.sound(record).absolute())))
    except OSError as error:
        raise refusal(store.folder, error) from error
