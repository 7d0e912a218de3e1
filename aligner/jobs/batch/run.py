"""One run of a batch: from a folder, a manifest or a sharded corpus to results, a report and a merged file."""

import logging
import os
import sqlite3
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import islice, tee
from typing import TypeVar

from aligner.base.files import draft_of
from aligner.base.progress import track
from aligner.base.strings import one_line
from aligner.corpus.columns import Columns
from aligner.corpus.items import Item, with_own_names
from aligner.corpus.shards.find import need_pyarrow
from aligner.corpus.suffixes import TABLE_SUFFIXES, TRANSCRIPT_SUFFIXES
from aligner.errors import AudioError, OutputError
from aligner.formats.results.ownership import stays
from aligner.jobs.batch.lines import is_parquet
from aligner.jobs.batch.merged import Merged, merging
from aligner.jobs.batch.outcome import Outcome
from aligner.jobs.batch.report import HEADER, Report, is_foreign, report_row
from aligner.jobs.batch.settings import Settings
from aligner.jobs.batch.source import manifest_in, open_source
from aligner.jobs.batch.steps import merged_parts
from aligner.jobs.batch.store import Store
from aligner.jobs.batch.worker import make_worker

T = TypeVar("T")
_log = logging.getLogger("aligner")
_REPORT = "report.tsv"
_MOST_NAMED = 100  # bad items on standard error


@dataclass(frozen=True)
class Shard:
    """Every `count`th item. Shards 0 and `count` are the same one, so jobs may be numbered from 0 or from 1."""

    index: int = 0
    count: int = 1

    def pick(self, items: Iterator[T]) -> Iterator[T]:
        return islice(items, self.index % self.count, None, self.count)

    def own(self, path: str) -> str:
        stem, suffix = os.path.splitext(path)
        if suffix.lower() == ".gz":
            stem, inner = os.path.splitext(stem)
            suffix = inner + suffix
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
    columns: Columns | None = None,
) -> Tally:
    shard, columns = shard or Shard(), columns or Columns()
    source = manifest_in(source, store, settings) or source
    report, merge = shard.own(os.path.join(store.folder, _REPORT)), merge and shard.own(merge)
    _check_places(source, store, report, merge)
    kept = (source, report, merge, settings.reading.get("dictionary"), settings.reading.get("vocabulary"))
    protected = frozenset(os.path.realpath(path) for path in kept if path)
    phones = bool(settings.reading.get("phones") or settings.reading.get("dictionary"))
    store = replace(store, folder=os.path.abspath(store.folder), protected=protected, phones=phones)
    ray = (os.path.abspath(f"{draft_of(report)}.d"), workers_per_gpu) if on_ray else None
    table = Report(report)
    verdicts: Counter[str] = Counter()
    unpronounced: Counter[str] = Counter()
    n_reused = n_noticed = 0
    try:
        items, shards = open_source(source, store, settings, columns, merge)
        with ExitStack() as stack:
            write_report = stack.enter_context(table.writing(lambda: n_reused < verdicts.total()))
            merged = stack.enter_context(merging(merge, phones))
            if shards:
                from aligner.jobs.batch.sharded.run import outcomes_of_shards

                outcomes = outcomes_of_shards(shards, shard.pick, shard.count, settings, store, merged, ray)
            else:
                named = shard.pick(with_own_names(items, store.suffixes, [_REPORT]))
                outcomes = _outcomes(named, settings, replace(store, merged=merged.paths), merged, ray)
            write_report(HEADER)
            for outcome in stack.enter_context(closing(outcomes)):
                write_report(report_row(outcome))
                verdicts[outcome.verdict] += 1
                n_reused += outcome.reused
                if outcome.unpronounced:
                    unpronounced.update(outcome.unpronounced)
                n_noticed += bool(outcome.notices)
                _mention(outcome, verdicts["failed"] + verdicts["mismatch"], n_noticed)
    except sqlite3.OperationalError as error:
        raise OutputError(f"{source}: listing it needs scratch space, and TMPDIR says where: {error}") from error
    if table.path != report:
        _log.warning("%s", stays(report))
    return Tally(verdicts, n_reused, table.path, unpronounced)


def _check_places(source: str, store: Store, report: str, merge: str | None) -> None:
    if not (os.path.isdir(source) or os.path.isfile(source)):
        cause = "a manifest must be a file, not a pipe" if os.path.exists(source) else "no such folder or manifest"
        raise AudioError(f"{source}: {cause}")
    if os.path.exists(store.folder) and not os.path.isdir(store.folder):
        raise OutputError(f"{store.folder}: it is a file, and -o takes a folder")
    for path in (report, merge):
        if path and os.path.exists(path) and os.path.samefile(path, source):
            raise OutputError(f"{path}: writing it would replace the manifest; choose another name")
    if merge and is_parquet(merge):
        need_pyarrow(merge)
    if os.path.isfile(report) and is_foreign(report):
        raise OutputError(f"{report}: it is not the report of a batch, so it stays; choose another output folder")
    beside_inputs = os.path.realpath(store.folder) == os.path.realpath(source)
    # Tables rank below the transcript that they were written from.
    outranks = store.suffixes[0].lower() in set(TRANSCRIPT_SUFFIXES) - set(TABLE_SUFFIXES)
    if beside_inputs and store.format != "json" and outranks:
        raise OutputError(f"{store.folder}: {store.suffixes[0]} files there are transcripts; choose another folder")


def _outcomes(
    items: Iterator[Item], settings: Settings, store: Store, merged: Merged, ray: tuple[str, int] | None
) -> Generator[Outcome, None, None]:
    """Align items that have files of their own, and add each to the merged files. `ray` are `run_on_ray`'s options."""
    items, again = tee(items)
    if ray:
        from aligner.jobs.batch.cluster import run_on_ray

        outcomes = run_on_ray(items, settings, store, *ray)
    else:
        outcomes = make_worker(settings, store).run(items, may_start_children=True)
    with closing(outcomes):
        for outcome, item in zip(track(outcomes, "Items aligned", None), again, strict=True):
            if outcome.error:
                merged.add_failure(item, outcome.error)
            elif merged.paths:
                merged.add(item, outcome.merged or merged_parts(store, item))
            yield outcome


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
