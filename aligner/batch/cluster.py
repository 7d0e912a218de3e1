"""Run a batch on Ray Data, with one model for each GPU or group of cores.

The workers read the audio and write the results themselves, so only names and report rows travel. When a worker dies,
Ray gives its parcel to another, which skips the items that were finished.
"""

import logging
import math
import os
import pickle
import queue
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from logging.handlers import QueueHandler
from typing import Any

from aligner.batch.items import Item, Outcome
from aligner.batch.session import ray_session
from aligner.batch.store import Store
from aligner.batch.worker import Settings, Worker
from aligner.errors import AlignerError, ModelError, OutputError

_log = logging.getLogger("aligner")
_WAVE = 100_000  # items that Ray holds at once; each wave loads the models anew
_MOST_CORES = 4  # for one model: more workers gain more than more threads do
_RETRIES = 5  # for a parcel whose worker died


@dataclass(frozen=True)
class _Crew:
    n_workers: int
    n_cores: int
    n_gpus: int


@dataclass(frozen=True)
class _Reply:
    outcomes: list[Outcome]
    warnings: list[str]
    error: AlignerError | None


class AlignParcels:
    """Lives in a Ray worker. A row is a pickled list of items, and comes back as a pickled reply."""

    def __init__(self, settings: Settings, store: Store, witness: str) -> None:
        self._worker, self._folder, self._witness = Worker(settings, store), store.folder, witness
        self._records: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
        logging.getLogger("aligner").addHandler(QueueHandler(self._records))

    def __call__(self, row: dict[str, Any]) -> dict[str, bytes]:
        outcomes, error = [], None
        try:
            if not os.path.exists(self._witness):
                raise OutputError(f"{self._folder}: a Ray worker does not see this folder; use one that all share")
            outcomes = list(self._worker.run(pickle.loads(row["parcel"])))
        except AlignerError as fatal:
            error = fatal
        warnings = [self._records.get().getMessage() for _ in range(self._records.qsize())]
        return {"reply": pickle.dumps(_Reply(outcomes, warnings, error))}


def run_on_ray(items: Iterator[Item], settings: Settings, store: Store, witness: str) -> Iterator[Outcome]:
    """An outcome for each item, in order. `witness` is a file that a worker sees if it shares the output folder."""
    with ray_session():
        import ray

        _configure()
        crew = _crew(ray.cluster_resources(), settings.loading.get("device", "auto"))
        settings = replace(settings, loading=settings.loading | {"device": "cuda" if crew.n_gpus else "cpu"})
        while wave := list(islice(items, _WAVE)):
            size = min(256 if crew.n_gpus else 32, math.ceil(len(wave) / (4 * crew.n_workers)))
            parcels = [{"parcel": pickle.dumps(wave[at : at + size])} for at in range(0, len(wave), size)]
            replies = ray.data.from_items(parcels, override_num_blocks=len(parcels)).map(
                AlignParcels,
                fn_constructor_args=(settings, store, witness),
                compute=ray.data.ActorPoolStrategy(size=min(crew.n_workers, len(parcels))),
                num_cpus=crew.n_cores,
                num_gpus=crew.n_gpus,
                max_task_retries=_RETRIES,
            )
            try:
                for row in replies.iter_rows():
                    yield from _unpack(pickle.loads(row["reply"]))
            except ray.exceptions.RayError as error:
                cause = str(error).strip().splitlines()[0]
                raise ModelError(f"Ray gave up: {cause}; the finished items are kept") from error


def _unpack(reply: _Reply) -> list[Outcome]:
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


def _crew(resources: dict[str, float], device: str) -> _Crew:
    n_cores, n_gpus = max(1, int(resources.get("CPU", 0))), int(resources.get("GPU", 0))
    if device == "cuda" and not n_gpus:
        raise ModelError("device cuda: Ray finds no GPU; use --device cpu")
    if n_gpus and device != "cpu":
        return _Crew(n_gpus, min(_MOST_CORES, n_cores // n_gpus), 1)
    asked = os.environ.get("OMP_NUM_THREADS", "")
    each = max(1, min(int(asked), n_cores) if asked.isdecimal() else min(_MOST_CORES, n_cores // 2))
    return _Crew(n_cores // each, each, 0)
