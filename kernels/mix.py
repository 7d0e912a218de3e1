"""Cross-attention's logarithm, mixed over heads into a few channels."""

import math

import torch
from torch import Tensor

from aligner.kernels import _dispatch

__all__ = ["mix_attention"]

_DTYPES = (torch.float16, torch.bfloat16, torch.float32)
_MAX_WIDTH = 128  # a tile of wider heads would not fit in shared memory


def mix_attention(
    queries: Tensor,
    keys: Tensor,
    weight: Tensor,
    n_frames: Tensor | None = None,
    n_positions: Tensor | None = None,
    *,
    floor: float = 1e-4,
) -> Tensor:
    """The sum over heads of `weight * log(1 + attention / floor)`, as [batch, positions, frames, channels].

    `queries` is [batch, heads, positions, width], `keys` [batch, heads, frames, width] and `weight`
    [heads, channels]. Attention is the softmax of `q·k / sqrt(width)` over an item's own frames. Cells past
    `n_frames` or `n_positions` [batch] are 0. The result is float32 on the CPU and has the inputs' dtype on
    CUDA. It carries no gradient.
    """
    _check(queries, keys, weight, floor)
    batch, device = len(queries), queries.device
    if n_frames is not None:
        n_frames = _dispatch.integers("n_frames", n_frames, batch, device)
    if n_positions is not None:
        n_positions = _dispatch.integers("n_positions", n_positions, batch, device)
    queries, keys, weight = queries.detach(), keys.detach(), weight.detach().to(device, torch.float32)
    arguments = (queries, keys, weight, n_frames, n_positions, floor)
    suits = _dispatch.multiplies_fast(queries)
    return _dispatch.run("mix", queries, lambda kernels: kernels.mix_attention(*arguments), suits_triton=suits)


def _check(queries: Tensor, keys: Tensor, weight: Tensor, floor: float) -> None:
    if queries.dtype not in _DTYPES or keys.dtype != queries.dtype:
        raise TypeError(
            f"queries and keys must both be float16, bfloat16 or float32, not {queries.dtype} and {keys.dtype}"
        )
    _dispatch.check_float("weight", weight)
    if keys.device != queries.device:
        raise ValueError(f"queries and keys must be on one device, not {queries.device} and {keys.device}")
    if (
        queries.ndim != 4
        or keys.ndim != 4
        or (*keys.shape[:2], keys.shape[3]) != (*queries.shape[:2], queries.shape[3])
    ):
        raise ValueError(
            "queries and keys must have shapes [batch, heads, positions, width] and [batch, heads, frames, width], "
            f"not {list(queries.shape)} and {list(keys.shape)}"
        )
    if queries.shape[1] == 0 or not 0 < queries.shape[3] <= _MAX_WIDTH:
        raise ValueError(f"queries need a head, and a width of 1 to {_MAX_WIDTH}; their shape is {list(queries.shape)}")
    if weight.ndim != 2 or len(weight) != queries.shape[1]:
        raise ValueError(f"weight must have shape [{queries.shape[1]}, channels], not {list(weight.shape)}")
    if not 0 < floor < math.inf:
        raise ValueError(f"floor must be positive and finite, not {floor}")
