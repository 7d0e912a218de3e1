"""Run a batch on Ray Data, with a model for each GPU, share of a GPU or group of cores.

The workers read the audio and write the results themselves, so only names and report rows travel. When a worker dies,
Ray gives its parcel to another, which skips the items that were finished.
"""

import logging
import math
import os
import pickle
import queue
import shutil
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, islice
from logging.handlers import QueueHandler
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aligner.base.files import refusing
from aligner.corpus.items import Item
from aligner.corpus.shards.piece import Piece
from aligner.errors import AlignerError, ModelError, OutputError
from aligner.jobs.batch.outcome import Outcome
from aligner.jobs.batch.session import ray_session
from aligner.jobs.batch.settings import Settings
from aligner.jobs.batch.store import Store
from aligner.jobs.batch.worker import make_worker

if TYPE_CHECKING:
    from aligner.jobs.batch.sharded.pieces import Finished

_log = logging.getLogger("aligner")
_WAVE = 100_000  # items that Ray holds at once; each wave loads the models anew
_MOST_CORES = 4  # for one model: more workers gain more than more threads do
_SHARES = 10_000  # the finest parts in which Ray counts a GPU
_MOST_DEATHS = 2  # of workers, on one parcel or item
_MOST_DEADLY_ITEMS = 8  # in one piece, after which it fails whole
_KEPT_DYING = "its worker kept dying, perhaps for lack of memory"


@dataclass(frozen=True)
class _Crew:
    n_workers: int
    n_cores: int
    gpu_share: float  # of one GPU, for each worker


@dataclass(frozen=True)
class _Reply:
    outcomes: list[Any]
    warnings: list[str]
    error: AlignerError | None


class AlignParcels:
    """Lives in a Ray worker. A row holds a pickled list of items, and comes back as a pickled reply."""

    def __init__(self, settings: Settings, store: Store, scratch: str, gpu_share: float = 0.0) -> None:
        self._worker, self._folder, self._scratch = make_worker(settings, store), store.folder, scratch
        self._records: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
        _log.addHandler(QueueHandler(self._records))
        if 0 < gpu_share < 1:
            _keep_to_share(gpu_share)

    def __call__(self, row: dict[str, Any]) -> dict[str, bytes]:
        outcomes, error = [], None
        try:
            if not os.path.isdir(self._scratch):
                raise OutputError(f"{self._folder}: a Ray worker does not see this folder; use one that all share")
            outcomes = self._answer(row)
        except AlignerError as fatal:
            error = fatal
        warnings = [self._records.get().getMessage() for _ in range(self._records.qsize())]
        return {"reply": pickle.dumps(_Reply(outcomes, warnings, error))}

    def _answer(self, row: dict[str, Any]) -> list[Any]:
        return self._run(row["key"], pickle.loads(row["parcel"]))

    def _count_try(self, key: str) -> int:
        """Note that this work is begun, and give the number of workers that have died of it."""
        with refusing(self._folder):
            with open(tries := os.path.join(self._scratch, key), "ab") as file:
                file.write(b".")
            return os.path.getsize(tries) - 1

    def _run(self, key: str, items: list[Item]) -> list[Outcome]:
        """Ray retries for ever, so a parcel that keeps killing its worker is taken apart to find the item that does."""
        if self._count_try(key) < _MOST_DEATHS:
            outcomes = list(self._worker.run(items))
            with suppress(OSError):
                os.unlink(os.path.join(self._scratch, key))
            return outcomes
        if len(items) == 1:
            return [Outcome.failure(items[0], _KEPT_DYING)]
        return [outcome for i, item in enumerate(items) for outcome in self._run(f"{key}-{i}", [item])]


def _keep_to_share(gpu_share: float) -> None:
    """Cap this process's GPU memory, which Ray leaves to its workers. Batches shrink until they fit."""
    import torch

    with suppress(RuntimeError, AssertionError):  # loading the model says why there is no GPU
        torch.cuda.set_per_process_memory_fraction(gpu_share)


class AlignPieces(AlignParcels):
    """For a sharded corpus. A row names a piece, which is pickled in the scratch folder."""

    def __init__(self, settings: Settings, store: Store, scratch: str, gpu_share: float = 0.0) -> None:
        from aligner.jobs.batch.sharded.rows import RowWorker

        super().__init__(settings, store, scratch, gpu_share)
        self._worker, self._store, self._options = RowWorker(settings, store), store, settings.identity()
        self._has_gpu = gpu_share > 0

    def _answer(self, row: dict[str, Any]) -> list[Any]:
        from aligner.jobs.batch.sharded.pieces import align_pieces

        def one_by_one(items: Iterator[Item]) -> Generator[Outcome, None, None]:
            for i, item in enumerate(items):
                yield from self._run(f"{row['key']}-{i}", [item])

        with refusing(self._folder):
            piece: Piece = pickle.loads(Path(self._scratch, f"{row['key']}.piece").read_bytes())
        n_deaths = self._count_try(row["key"])
        if n_deaths >= _MOST_DEATHS * (2 + _MOST_DEADLY_ITEMS):
            piece = replace(piece, problem=_KEPT_DYING)
        together = partial(self._worker.run, may_start_children=self._has_gpu)
        run = together if n_deaths < _MOST_DEATHS else one_by_one
        return list(align_pieces([piece], run, self._store, self._options, self._has_gpu, lambda finished: [finished]))


def run_on_ray(
    items: Iterator[Item], settings: Settings, store: Store, scratch: str, workers_per_gpu: int = 1
) -> Generator[Outcome, None, None]:
    """An outcome for each item, in order. `scratch` is a name in the output folder that is this run's alone."""

    def waves(crew: _Crew) -> Iterator[list[dict[str, Any]]]:
        keys = map(str, count())
        while wave := list(islice(items, _WAVE)):
            size = min(256 if crew.gpu_share else 32, math.ceil(len(wave) / (4 * crew.n_workers)))
            yield [{"key": next(keys), "parcel": pickle.dumps(wave[i : i + size])} for i in range(0, len(wave), size)]

    return _replies(AlignParcels, waves, settings, store, scratch, workers_per_gpu)


def run_pieces_on_ray(
    pieces: Iterator[Piece], settings: Settings, store: Store, scratch: str, workers_per_gpu: int = 1
) -> "Generator[Finished, None, None]":
    """As `run_on_ray`, but a worker takes a whole piece, which it alone reads."""

    def waves(crew: _Crew) -> Iterator[list[dict[str, Any]]]:
        rows = []
        for key, piece in enumerate(pieces):
            with refusing(scratch):
                Path(scratch, f"{key}.piece").write_bytes(pickle.dumps(piece))
            rows.append({"key": str(key)})
        yield from filter(None, [rows])

    return _replies(AlignPieces, waves, settings, store, scratch, workers_per_gpu)


def _replies(
    actor: type[AlignParcels],
    waves: Callable[[_Crew], Iterator[list[dict[str, Any]]]],
    settings: Settings,
    store: Store,
    scratch: str,
    workers_per_gpu: int,
) -> Generator[Any, None, None]:
    """Give each wave's rows to the actors, and yield what they answer, in order."""
    with ray_session(), _fresh_folder(scratch):
        import ray

        _configure()
        crew = _crew(ray.cluster_resources(), settings.loading.get("device", "auto"), workers_per_gpu)
        settings, store = settings.from_anywhere(), replace(store, merged=())
        settings = settings if crew.gpu_share else replace(settings, loading=settings.loading | {"device": "cpu"})
        for rows in waves(crew):
            replies = ray.data.from_items(rows, override_num_blocks=len(rows)).map(
                actor,
                fn_constructor_args=(settings, store, scratch, crew.gpu_share),
                compute=ray.data.ActorPoolStrategy(size=min(crew.n_workers, len(rows))),
                num_cpus=crew.n_cores,
                num_gpus=crew.gpu_share,
            )
            try:
                for row in replies.iter_rows():
                    yield from _unpack(pickle.loads(row["reply"]))
            except ray.exceptions.RayError as error:
                cause = str(error).strip().partition("\n")[0]
                raise ModelError(f"Ray gave up: {cause}; the finished items are kept") from error


@contextmanager
def _fresh_folder(path: str) -> Iterator[None]:
    shutil.rmtree(path, ignore_errors=True)
    with refusing(path):
        os.mkdir(path)
    try:
        yield
    finally:
        shutil.rmtree(path, ignore_errors=True)


def _unpack(reply: _Reply) -> list[Any]:
    for warning in reply.warnings:
        _log.warning("%s", warning)
    if reply.error:
        raise reply.error
    return reply.outcomes


def _configure() -> None:
    import ray.data

    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = context.print_on_execution_start = False
    context.execution_no_progress_timeout_s = -1  # one recording may take hours
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)


def _crew(resources: dict[str, float], device: str, workers_per_gpu: int = 1) -> _Crew:
    n_cores, n_gpus = max(1, int(resources.get("CPU", 0))), int(resources.get("GPU", 0))
    if device == "cuda" and not n_gpus:
        raise ModelError("device cuda: Ray finds no GPU; use --device cpu")
    if n_gpus and device != "cpu":
        n_workers = n_gpus * workers_per_gpu
        share = math.floor(_SHARES / workers_per_gpu) / _SHARES
        return _Crew(n_workers, min(_MOST_CORES, n_cores // n_workers), share)
    asked = os.environ.get("OMP_NUM_THREADS", "")
    each = max(1, min(int(asked), n_cores) if asked.isdecimal() else min(_MOST_CORES, n_cores // 2))
    return _Crew(n_cores // each, each, 0)
