"""How many windows go through a model at once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import torch

from aligner.errors import ModelError
from aligner.model.load import Model

T = TypeVar("T")
R = TypeVar("R")


def batch_size(model: Model, stepwise: bool = False) -> int:
    """Windows at a time. One window already fills a CPU, except when the decoder adds a token at a step."""
    memory_bytes = 2 * model.dims.n_text_layer * model.dims.n_audio_ctx * model.dims.n_text_state * model.dtype.itemsize
    if model.device.type == "cuda":
        return int(np.clip((2 << 30) // memory_bytes, 1, 64))
    return int(np.clip((512 << 20) // memory_bytes, 1, 8)) if stepwise else 1


def batched(work: Callable[[Sequence[T]], Iterable[R]], items: Sequence[T], size: int) -> Iterator[tuple[T, R]]:
    """Each item with its result. When the GPU runs out of memory, the batch is halved and the work goes on."""
    done = 0
    while done < len(items):
        batch = items[done : done + size]
        try:
            results = list(work(batch))
        except torch.cuda.OutOfMemoryError:
            if len(batch) == 1:
                raise ModelError("the GPU has too little free memory: use a smaller --model, or --device cpu") from None
            size = len(batch) // 2
            continue
        yield from zip(batch, results, strict=True)
        done += len(batch)
