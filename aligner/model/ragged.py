"""Batches whose items differ in length."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor


def padded(rows: Sequence[Sequence[int] | np.ndarray], value: int, device: torch.device) -> Tensor:
    """[rows, longest] integers, sent to the device in one copy."""
    lengths = np.array([len(row) for row in rows])
    table = np.full((len(rows), lengths.max()), value, np.int64)
    table[np.arange(table.shape[1]) < lengths[:, None]] = np.concatenate(rows)
    return torch.from_numpy(table).to(device, non_blocking=True)


def sizes(lengths: Sequence[int], device: torch.device) -> Tensor:
    return torch.tensor(lengths).to(device, non_blocking=True)


def within(lengths: Tensor, size: int) -> Tensor:
    """[items, size]: true where an item has an entry."""
    return torch.arange(size, device=lengths.device) < lengths[:, None]


def stacked(items: Sequence[Tensor], device: torch.device) -> Tensor:
    """Tensors that differ in their first axis alone, padded with zeros."""
    lengths = [len(item) for item in items]
    if min(lengths) == max(lengths):
        return torch.stack([item.to(device) for item in items]) if len(items) > 1 else items[0][None].to(device)
    joined = torch.cat([*(item.to(device) for item in items), items[0].new_zeros(items[0][:1].shape, device=device)])
    counts = sizes(lengths, device)
    places = (counts.cumsum(0) - counts)[:, None] + torch.arange(max(lengths), device=device)
    return joined[torch.where(within(counts, max(lengths)), places, -1)]
