"""Do work in batches that fit the device."""

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

import numpy as np
import torch

from aligner.errors import ModelError, option

R = TypeVar("R")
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
