"""Add a low-rank update to a narrow weight, rounding stochastically."""

import hashlib
import operator

import torch
from torch import Tensor

from aligner.kernels import _dispatch
from aligner.kernels._merge_formats import FORMATS

__all__ = ["merge_low_rank"]


def merge_low_rank(
    weight: Tensor, b: Tensor, a: Tensor, scale: float = 1.0, *, seed: int, row_scales: Tensor | None = None
) -> Tensor:
    """Adds `scale * b @ a` to `weight` in place, and returns it.

    `weight` [rows, columns] is float8_e4m3fn, float16 or bfloat16, and stands for `weight * row_scales[:, None]`
    if those are given. `b` is [rows, rank] and `a` [rank, columns]. Each float32 sum goes to one of its two
    neighbours in the weight's format, with the odds that make its mean exact. A sum beyond the format's range
    becomes the largest finite value. The random numbers depend only on the seed, the row and the column.
    """
    _check(weight, b, a, row_scales)
    digest = hashlib.sha256(str(operator.index(seed)).encode()).digest()
    row_key, column_key = (int.from_bytes(digest[first : first + 4]) >> 1 for first in (0, 4))
    if weight.numel() == 0 or a.shape[0] == 0:
        return weight
    form, dense, device = FORMATS[weight.dtype], weight.contiguous(), weight.device
    b, a = _float32(b, device), _float32(a, device)
    row_scales = None if row_scales is None else _float32(row_scales, device)
    arguments = (dense.view(form.codes), b, a, float(scale), row_scales, row_key, column_key, form)
    _dispatch.run("merge", weight, lambda kernels: kernels.merge(*arguments))
    if dense is not weight:
        weight.detach().copy_(dense.detach())
    return weight


def _float32(x: Tensor, device: torch.device) -> Tensor:
    """Even a cast that does nothing counts, since a layer's merge takes less time on a GPU than in Python."""
    return (x if x.dtype == torch.float32 and x.device == device else x.to(device, torch.float32)).contiguous()


def _check(weight: Tensor, b: Tensor, a: Tensor, row_scales: Tensor | None) -> None:
    if weight.dtype not in FORMATS:
        raise TypeError(f"weight must be float8_e4m3fn, float16 or bfloat16, not {weight.dtype}")
    _dispatch.check_float("b", b)
    _dispatch.check_float("a", a)
    if b.ndim != 2 or a.ndim != 2 or b.shape[1] != a.shape[0] or weight.shape != (b.shape[0], a.shape[1]):
        raise ValueError(
            "weight, b and a must have shapes [rows, columns], [rows, rank] and [rank, columns], "
            f"not {list(weight.shape)}, {list(b.shape)} and {list(a.shape)}"
        )
    if row_scales is not None:
        _dispatch.check_float("row_scales", row_scales)
        if row_scales.shape != weight.shape[:1]:
            raise ValueError(f"row_scales must have shape [{len(weight)}], not {list(row_scales.shape)}")
