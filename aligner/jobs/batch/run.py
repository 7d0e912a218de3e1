"""One run of a batch: from a folder or a manifest to results, a report and a merged file."""

import logging
import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from aligner import writers
from aligner.base.digests import file_digest
from aligner.base.files import draft_of, drafting
from aligner.base.progress import track
from aligner.base.strings import one_line
from aligner.corpus import ljspeech
from aligner.corpus.folder import read_folder
from aligner.corpus.items import Item, with_own_names
from aligner.corpus.manifest import read_manifest
from aligner.corpus.suffixes import TRANSCRIPT_SUFFIXES
from aligner.errors import AudioError, OutputError, TranscriptError
from aligner.formats.results.ownership import Ledger, looks_like_result, stays
from aligner.jobs.batch.outcome import Outcome
from aligner.jobs.batch.report import HEADER, Report, is_foreign, report_row
from aligner.jobs.batch.settings import Settings
from aligner.jobs.batch.steps import merged_parts
from aligner.jobs.batch.store import Store
from aligner.jobs.batch.sync import with_subtitles
from aligner.jobs.batch.worker import make_worker

_log = logging.getLogger("aligner")
_REPORT = "report.tsv"
_MOST_NAMED = 100  # bad items on standard error


@dataclass(frozen=True)
class Shard:
    """Every `count`th item. Shards 0 and `count` are the same one, so jobs may be numbered from 0 or from 1."""

    index: int = 0
    count: int = 1

    def pick(self, items: Iterator[Item]) -> Iterator[Item]:
        return islice(items, self.index % self.count, None, self.count)

    def own(self, path: str) -> str:
        stem, suffix = os.path.splitext(path)
        return f"{stem}-{self.index}-of-{self.count}{suffix}" if self.count > 1 else path


@dataclass(frozen=True)
class Tally:
    verdicts: Counter[str]
    n_reused: int
    report: str
    unpronounced: Counter[str]


def run_batch(
    source: str,
    store: Store,
    settings: Settings,
    *,
    shard: Shard | None = None,
    merge: str | None = None,
    on_ray: bool = False,
    workers_per_gpu: int = 1,
) -> Tally:
    shard, source = shard or Shard(), _manifest_in(source, store, settings) or source
    report, merge = shard.own(os.path.join(store.folder, _REPORT)), merge and shard.own(merge)
    _check_places(source, store, report, merge)
    kept = (source, report, merge, settings.reading.get("dictionary"), settings.reading.get("vocabulary"))
    protected = frozenset(os.path.realpath(path) for path in kept if path)
    phones = bool(settings.reading.get("phones") or settings.reading.get("dictionary"))
    store = replace(store, folder=os.path.abspath(store.folder), protected=protected, phones=phones)
    table = Report(report)
    verdicts: Counter[str] = Counter()
    unpronounced: Counter[str] = Counter()
    n_reused = n_noticed = 0
    try:
        items = shard.pick(_find_items(source, store, settings))
        with ExitStack() as stack:
            write_report = stack.enter_context(table.writing(lambda: n_reused < verdicts.total()))
            merged = _open_merged(merge, phones, stack)
            store = replace(store, merged=tuple(merged))
            outcomes = stack.enter_context(closing(_outcomes(items, settings, store, report, on_ray, workers_per_gpu)))
            write_report(HEADER)
            for outcome in track(outcomes, "Items aligned", None):
                write_report(report_row(outcome))
                if merged and not outcome.error:
                    parts = outcome.merged or merged_parts(store, outcome.id)
                    for write, part in zip(merged.values(), parts, strict=True):
                        write(part)
                verdicts[outcome.verdict] += 1
                n_reused += outcome.reused
                unpronounced.update(outcome.unpronounced)
                n_noticed += bool(outcome.notices)
                _mention(outcome, verdicts["failed"] + verdicts["mismatch"], n_noticed)
    except sqlite3.OperationalError as error:
        raise OutputError(f"{source}: listing it needs scratch space, and TMPDIR says where: {error}") from error
    if table.path != report:
        _log.warning("%s", stays(report))
    return Tally(verdicts, n_reused, table.path, unpronounced)


def _open_merged(merge: str | None, phones: bool, stack: ExitStack) -> dict[str, Callable[[str], None]]:
    """By path, what adds to the merged file, and to the CTM of phones that goes with one of words."""
    if not merge:
        return {}
    adders: dict[str, Callable[[str], None]] = {merge: stack.enter_context(drafting(merge))}
    if phones and writers.named_by(merge) == "ctm":
        ledger, path = Ledger(merge), writers.phones_beside(merge)

        def settle(draft: str) -> str:
            if (place := ledger.place_for(path)) != path:
                _log.warning("%s", stays(path))
            ledger.record(place, file_digest(draft))
            return place

        adders[path] = stack.enter_context(drafting(path, settle))
    return adders


def _manifest_in(folder: str, store: Store, settings: Settings) -> str | None:
    """A corpus's own manifest, if none of its recordings has a transcript beside it."""
    if not os.path.isfile(path := os.path.join(folder, ljspeech.FILE_NAME)):
        return None
    try:
        next(read_manifest(path, settings.reading.get("encoding")))
        transcripts = (item.transcript for item in read_folder(folder, skip=store.folder))
        return None if any(one and not _is_result(one) for one in transcripts) else path
    except (TranscriptError, sqlite3.OperationalError):
        return None


def _is_result(transcript: Path | str) -> bool:
    return str(transcript).endswith(".json") and looks_like_result(transcript)


def _check_places(source: str, store: Store, report: str, merge: str | None) -> None:
    if not (os.path.isdir(source) or os.path.isfile(source)):
        cause = "a manifest must be a file, not a pipe" if os.path.exists(source) else "no such folder or manifest"
        raise AudioError(f"{source}: {cause}")
    if os.path.exists(store.folder) and not os.path.isdir(store.folder):
        raise OutputError(f"{store.folder}: it is a file, and -o takes a folder")
    for path in (report, merge):
        if path and os.path.exists(path) and os.path.samefile(path, source):
            raise OutputError(f"{path}: writing it would replace the manifest; choose another name")
    if os.path.isfile(report) and is_foreign(report):
        raise OutputError(f"{report}: it is not the report of a batch, so it stays; choose another output folder")
    beside_inputs = os.path.realpath(store.folder) == os.path.realpath(source)
    if beside_inputs and store.format != "json" and store.suffixes[0].lower() in TRANSCRIPT_SUFFIXES:
        raise OutputError(f"{store.folder}: {store.suffixes[0]} files there are transcripts; choose another folder")


def _find_items(source: str, store: Store, settings: Settings) -> Iterator[Item]:
    """Reads as far as the first item at once, so that a wrong source is refused before anything is written."""
    if os.path.isdir(source):
        items = read_folder(source, skip=store.folder, prefer_textgrid=bool(settings.reading.get("tier")))
        items = with_subtitles(items) if settings.sync else items
    else:
        items = read_manifest(source, settings.reading.get("encoding"))
    if (first := next(items, None)) is None:
        raise AudioError(f"{source}: there are no recordings in it")
    return with_own_names(chain([first], items), store.suffixes, [_REPORT])


def _outcomes(
    items: Iterator[Item], settings: Settings, store: Store, report: str, on_ray: bool, workers_per_gpu: int
) -> Generator[Outcome, None, None]:
    if on_ray:
        from aligner.jobs.batch.cluster import run_on_ray

        yield from run_on_ray(items, settings, store, os.path.abspath(f"{draft_of(report)}.d"), workers_per_gpu)
    else:
        yield from make_worker(settings, store).run(items, may_start_children=True)


def _mention(outcome: Outcome, n_bad: int, n_noticed: int) -> None:
    if outcome.notices and n_noticed == _MOST_NAMED + 1:
        _log.warning("further items with edits are named in the report only")
    for notice in outcome.notices if n_noticed <= _MOST_NAMED else ():
        _log.warning("%s", one_line(notice))
    if outcome.verdict not in ("failed", "mismatch"):
        return
    if n_bad <= _MOST_NAMED:
        _log.warning("%s", one_line(outcome.error or outcome.mismatch))
    elif n_bad == _MOST_NAMED + 1:
        _log.warning("further bad items are named in the report only")
