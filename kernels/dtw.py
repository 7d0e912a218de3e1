"""Dynamic time warping of a ragged batch, in two step patterns."""

import torch
from torch import Tensor

from aligner.kernels import _dispatch

__all__ = ["dtw"]


def dtw(
    cost: Tensor, n_rows: Tensor | None = None, n_steps: Tensor | None = None, skippable: Tensor | None = None
) -> Tensor:
    """The cheapest path through each matrix of `cost` [batch, rows, steps], from corner to corner.

    Returns int32 spans [batch, rows, 2] on `cost`'s device: the first step that the path spends in each
    row, and one past the last. `n_rows` and `n_steps` [batch] give each item's own size.

    Without `skippable`, the path moves down, right or diagonally, so neighbouring rows may share a step.
    With `skippable`, bool [batch, rows], each step belongs to exactly one row, and each row gets at least
    one step unless it is skippable. A skipped row has start == end, at the place where it was passed.

    Costs add up in float32, and a cell that is NaN or infinite is a wall. An item with no path (empty,
    walled off, or with fewer steps than rows that need one) is -1 throughout, as are rows past `n_rows`.
    On a tie a row starts as early as it can, is entered diagonally rather than from above, and is skipped
    rather than used.
    """
    _dispatch.check_float("cost", cost)
    if cost.ndim != 3:
        raise ValueError(f"cost must be [batch, rows, steps], not {list(cost.shape)}")
    batch, rows, _ = cost.shape
    if n_rows is not None:
        n_rows = _dispatch.integers("n_rows", n_rows, batch, cost.device)
    if n_steps is not None:
        n_steps = _dispatch.integers("n_steps", n_steps, batch, cost.device)
    if skippable is not None:
        if skippable.dtype != torch.bool:
            raise TypeError(f"skippable must be bool, not {skippable.dtype}")
        if skippable.shape != (batch, rows):
            raise ValueError(f"skippable must have shape {[batch, rows]}, not {list(skippable.shape)}")
        skippable = skippable.to(cost.device).contiguous()
    if cost.numel() == 0:
        return torch.full((batch, rows, 2), -1, dtype=torch.int32, device=cost.device)
    return _dispatch.run("dtw", cost, lambda kernels: kernels.dtw(cost, n_rows, n_steps, skippable))
