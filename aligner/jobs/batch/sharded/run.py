"""One run over a sharded corpus: this job's share of the pieces is aligned, and their result files are gathered."""

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

from aligner.base import machine
from aligner.base.progress import track
from aligner.corpus.items import Item
from aligner.corpus.shards.piece import Piece, Shard, pieces_of
from aligner.errors import AudioError
from aligner.jobs.batch.merged import Merged
from aligner.jobs.batch.outcome import Outcome
from aligner.jobs.batch.settings import Settings
from aligner.jobs.batch.sharded.gather import gather
from aligner.jobs.batch.sharded.pieces import align_pieces
from aligner.jobs.batch.sharded.results import remove_from
from aligner.jobs.batch.sharded.rows import RowWorker
from aligner.jobs.batch.store import Store

Pick = Callable[[Iterator[Any]], Iterator[Any]]


def outcomes_of_shards(
    shards: list[Shard],
    pick: Pick,
    n_jobs: int,
    settings: Settings,
    store: Store,
    merged: Merged,
    ray: tuple[str, int] | None,
) -> Generator[Outcome, None, None]:
    """Yield an outcome for each item, in order. `pick` takes the share of one of `n_jobs`."""

    def run(items: Iterator[Item]) -> Generator[Outcome, None, None]:
        with closing(RowWorker(settings, store).run(items, may_start_children=True)) as outcomes:
            yield from track(outcomes, "Items aligned", None)

    if ray:  # whose workers start in another folder
        shards = [replace(shard, paths=tuple(map(os.path.abspath, shard.paths))) for shard in shards]
    is_alone = len(shards) == 1
    if len(shards) >= n_jobs:  # then no job opens another's shard
        pieces = _pieces(pick(iter(shards)), store, is_alone)
    else:
        pieces = pick(_pieces(iter(shards), store, is_alone))
    if ray:
        from aligner.jobs.batch.cluster import run_pieces_on_ray

        with closing(run_pieces_on_ray(pieces, settings, store, *ray)) as finished:
            for one in track(finished, "Shards aligned", None):
                yield from gather(one, merged)
        return
    has_gpu = machine.may_use_gpu(str(settings.loading.get("device", "auto")))
    yield from align_pieces(pieces, run, store, settings.identity(), has_gpu, lambda one: list(gather(one, merged)))


def _pieces(shards: Iterator[Shard], store: Store, is_alone: bool) -> Iterator[Piece]:
    """A shard that cannot be opened is one failure among the items, unless it `is_alone`."""
    for shard in shards:
        piece = None
        for piece in pieces_of(shard):
            if is_alone and piece.problem and piece.number == 1:
                raise AudioError(f"{shard.path}: {piece.problem}")
            yield piece
        if is_alone and not piece:
            raise AudioError(f"{shard.path}: there are no items in it")
        if not (piece and piece.problem):
            remove_from(store, shard, piece.number + 1 if piece else 1)
