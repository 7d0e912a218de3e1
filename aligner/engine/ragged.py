"""Batches whose items differ in length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from torch import Tensor

_STAGED_BYTES = 1 << 16  # a larger copy from ordinary memory makes the host wait for the GPU


@dataclass(frozen=True)
class Ragged:
    """`values` is [items, longest, width]. What lies past an item's length is finite, and means nothing."""

    values: Tensor
    lengths: Sequence[int]

    @classmethod
    def of(cls, item: Tensor) -> "Ragged":
        return cls(item[None], [len(item)])

    def __iter__(self) -> Iterator[Tensor]:
        return (item[:length] for item, length in zip(self.values, self.lengths, strict=True))


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """Copy an array to the device, without waiting for the work that it has queued."""
    tensor = torch.from_numpy(array)
    if device.type == "cuda" and array.nbytes > _STAGED_BYTES:
        tensor = torch.empty_like(tensor, pin_memory=True)
        tensor.numpy()[...] = array  # torch's own copy would first wake its threads
    return tensor.to(device, non_blocking=True)


def sizes(lengths: Sequence[int], device: torch.device) -> Tensor:
    return to_device(np.array(lengths, np.int64), device)


def padded(rows: Sequence[Sequence[int]], value: int, device: torch.device) -> Tensor:
    """[rows, longest] integers, sent to the device in one copy."""
    lengths = np.fromiter(map(len, rows), int)
    table = np.full((len(rows), lengths.max()), value, np.int64)
    table[np.arange(table.shape[1]) < lengths[:, None]] = np.fromiter(chain.from_iterable(rows), np.int64)
    return to_device(table, device)


def within(lengths: Tensor, size: int) -> Tensor:
    """[items, size]: true where an item has an entry."""
    return torch.arange(size, device=lengths.device) < lengths[:, None]
