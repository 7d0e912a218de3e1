"""Median filter along the last axis."""

import torch
from torch import Tensor

from aligner.kernels import _dispatch

__all__ = ["median_filter"]


def median_filter(x: Tensor, width: int, lengths: Tensor | None = None) -> Tensor:
    """The median of each `width` neighbours along the last axis, with reflected edges.

    `lengths` [x.shape[0]] gives each item's valid columns. An item is reflected at its own end, as
    often as it takes if it is short, and its columns past the end come back unchanged. A window that
    holds a NaN gives NaN. The result is a new contiguous tensor, and carries no gradient.
    """
    _dispatch.check_float("x", x)
    if width < 1 or width % 2 == 0:
        raise ValueError(f"width must be odd and positive, not {width}")
    if x.ndim < (1 if lengths is None else 2):
        raise ValueError(
            f"x needs an axis to filter, and a batch axis to go with lengths; its shape is {list(x.shape)}"
        )
    if lengths is not None:
        lengths = _dispatch.integers("lengths", lengths, x.shape[0], x.device)
    if width == 1 or x.numel() == 0:
        return x.detach().clone(memory_format=torch.contiguous_format)
    return _dispatch.run("median", x, lambda kernels: kernels.median_filter(x, width, lengths))
