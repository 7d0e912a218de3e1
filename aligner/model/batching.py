"""How many windows go through a model at once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import TypeVar

import numpy as np
import torch

from aligner.errors import ModelError, option
from aligner.heap import trimming
from aligner.model.load import Model

T = TypeVar("T")
R = TypeVar("R")
_MOST_WINDOWS = 2048


def batch_size(model: Model, frames: int = 1500, stepwise: bool = False) -> int:
    """Windows of so many frames at a time. One fills a CPU, except when the decoder adds a token at a step."""
    d = model.dims
    memory_bytes = 2 * d.n_text_layer * frames * d.n_text_state * model.dtype.itemsize
    if model.device.type != "cuda":
        return int(np.clip((512 << 20) // memory_bytes, 1, 8)) if stepwise else 1
    working_bytes = frames * (frames * 50 + d.n_audio_state * 40)  # the read-out's tables, and the encoder's
    return int(np.clip(room_of(model.device) // 2 // (2 * memory_bytes + working_bytes), 1, _MOST_WINDOWS))


@cache
def room_of(device: torch.device) -> int:
    """Bytes that were free on a GPU at first use. If others take them later, `batched` makes do with less."""
    return torch.cuda.mem_get_info(device)[0]


def in_batches(work: Callable[[Sequence[T]], R], items: Sequence[T], size: int) -> Iterator[tuple[Sequence[T], R]]:
    """Each batch with its result. When the GPU runs out of memory, the batch is halved and the work goes on."""
    done = 0
    while done < len(items):
        batch = items[done : done + size]
        try:
            result = work(batch)
        except torch.cuda.OutOfMemoryError:
            if len(batch) == 1:
                way = f"use a smaller {option('model')}, or {option('device', 'cpu')}"
                raise ModelError(f"the GPU has too little free memory: {way}") from None
            size = len(batch) // 2
            continue
        yield batch, result
        done += len(batch)


def batched(work: Callable[[Sequence[T]], Iterable[R]], items: Sequence[T], size: int) -> Iterator[tuple[T, R]]:
    """As `in_batches`, with a result for each item."""
    done = trimming(in_batches(work, items, size))
    return chain.from_iterable(zip(batch, results, strict=True) for batch, results in done)
