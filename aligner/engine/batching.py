"""Do work in batches that fit the device."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

import numpy as np
import torch

from aligner.engine import team
from aligner.errors import ModelError, option

R = TypeVar("R")
_MOST_SIDE_BY_SIDE = 4  # batches, each of which takes memory
is_wanted: ContextVar[Callable[[], bool]] = ContextVar("is_wanted", default=lambda: True)  # asked before each batch


class Abandoned(Exception):
    """Nobody waits for the result any longer."""


@cache
def room_of(device: torch.device) -> int:
    """Bytes that were free on a GPU at first use, within the share that this process is held to.

    If others take them later, `in_batches` makes do with less.
    """
    free, total = torch.cuda.mem_get_info(device)
    share = getattr(torch.cuda, "get_per_process_memory_fraction", lambda device: 1.0)(device)  # from PyTorch 2.6 on
    return min(free, int(share * total) - torch.cuda.memory_reserved(device))


def in_batches(work: Callable[[np.ndarray], R], rows: np.ndarray, size: int) -> Iterator[tuple[np.ndarray, R]]:
    """Each batch of the rows with its result. When the GPU runs out of memory, the batch is halved."""
    done = 0
    while done < len(rows):
        if not is_wanted.get()():
            raise Abandoned
        batch = rows[done : done + size]
        try:
            result = work(batch)
        except torch.cuda.OutOfMemoryError:
            if len(batch) == 1:
                instead = f"a smaller {option('model')}, or {option('device', 'cpu')}"
                raise ModelError(f"the GPU has too little free memory: use {instead}") from None
            size = len(batch) // 2
            continue
        yield batch, result
        done += len(batch)


def side_by_side(
    work: Callable[[np.ndarray], R], rows: np.ndarray, size: int, advance: Callable[[int], object]
) -> list[tuple[np.ndarray, R]]:
    """Have each of a few cores take batches of its own, so that none waits for another. Give each with its result.

    The last batches, too few for each core to have one, are left undone. Only the caller's thread calls `advance`.
    """
    n_threads, asked, caller = team.n_threads(), is_wanted.get(), threading.get_ident()
    if not (1 < n_threads <= _MOST_SIDE_BY_SIDE and team.has_openmp()):
        return []
    is_inference, has_gradients = torch.is_inference_mode_enabled(), torch.is_grad_enabled()
    batches = [rows[first : first + size] for first in range(0, len(rows), size)]
    del batches[len(batches) - len(batches) % n_threads :]
    results: dict[int, R] = {}
    unreported: deque[int] = deque()

    def report() -> None:
        while unreported:
            advance(unreported.popleft())

    def run(number: int) -> None:
        if not asked():
            raise Abandoned
        with torch.inference_mode(is_inference), torch.set_grad_enabled(has_gradients):  # each thread has its own
            results[number] = work(batches[number])
        unreported.append(len(batches[number]))
        if threading.get_ident() == caller:
            report()

    team.run_each(run, range(len(batches)))
    report()
    return [(batch, results[number]) for number, batch in enumerate(batches)]
