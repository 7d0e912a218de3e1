"""The residual sum and layer norm in Triton: a row stays in registers from its one read to its two writes."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from aligner.kernels._dispatch import LAUNCH_OPTIONS

_CELLS = 2048  # of a program


@triton.jit(do_not_specialize=["rows", "update_rows"])
def add_norm_rows(
    x: tl.tensor,
    update: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    total: tl.tensor,
    normed: tl.tensor,
    rows: tl.tensor,
    update_rows: tl.tensor,
    eps: tl.tensor,
    WIDTH: tl.constexpr,
    ROWS: tl.constexpr,
    PADDED: tl.constexpr,
) -> None:
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    column = tl.arange(0, PADDED)[None, :]
    cell, inside = row.to(tl.int64) * WIDTH + column, (row < rows) & (column < WIDTH)
    values = tl.load(x + cell, inside, 0.0).to(tl.float32)
    values += tl.load(update + (row % update_rows).to(tl.int64) * WIDTH + column, inside, 0.0).to(tl.float32)
    tl.store(total + cell, values, inside)
    centred = tl.where(inside, values - tl.sum(values, 1, keep_dims=True) / WIDTH, 0.0)
    scaled = centred * tl.rsqrt(tl.sum(centred * centred, 1, keep_dims=True) / WIDTH + eps)
    scaled *= tl.load(weight + column, column < WIDTH).to(tl.float32)
    tl.store(normed + cell, scaled + tl.load(bias + column, column < WIDTH).to(tl.float32), inside)


def add_norm(x: Tensor, update: Tensor, weight: Tensor, bias: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    x, update, width = x.contiguous(), update.contiguous(), x.shape[-1]
    total, normed = torch.empty_like(x), torch.empty_like(x)
    rows, padded = x.numel() // width, 1 << (width - 1).bit_length()
    together = max(_CELLS // padded, 1)
    sizes = (rows, update.numel() // width, eps, width, together, padded)
    with torch.cuda.device_of(x):
        add_norm_rows[(-(-rows // together),)](x, update, weight, bias, total, normed, *sizes, **LAUNCH_OPTIONS)
    return total, normed
