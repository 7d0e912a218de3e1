"""Load and multiply tiles of attention heads, by the tensor memory accelerator (TMA) or by plain loads."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from aligner.kernels._dispatch import is_hopper


@triton.jit
def load_tile(
    source: "tl.tensor | tl.tensor_descriptor",
    strides: "tl.tuple | None",
    item: tl.tensor,
    first_head: tl.tensor,
    first_row: tl.tensor,
    heads: tl.tensor,
    rows: tl.tensor,
    SHAPE: tl.constexpr,
    WIDTH: tl.constexpr,
) -> tl.tensor:
    """A tile [heads, rows, width], from a descriptor if there are no strides. Rows past `rows` may hold anything."""
    if strides is None:
        tile = source.load([item, first_head, first_row, 0]).reshape(SHAPE)
    else:
        head = first_head + tl.arange(0, SHAPE[0])[:, None, None]
        row = first_row + tl.arange(0, SHAPE[1])[None, :, None]
        column = tl.arange(0, SHAPE[2])[None, None, :]
        source += item.to(tl.int64) * strides[0] + head.to(tl.int64) * strides[1] + row.to(tl.int64) * strides[2]
        tile = tl.load(source + column, (head < heads) & (row < rows) & (column < WIDTH), 0.0)
    return tile


@triton.jit
def dot(a: tl.tensor, b: tl.tensor, total: "tl.tensor | None", INTERPRETED: tl.constexpr) -> tl.tensor:
    if INTERPRETED:  # the interpreter multiplies bfloat16 wrongly
        a, b = a.to(tl.float32), b.to(tl.float32)
    return tl.dot(a, b, total, input_precision="tf32x3")


def uses_tma(device: torch.device) -> bool:
    """The one place that picks the form, so that tests and the benchmark can ask for either."""
    return is_hopper(device)


def fits_descriptor(x: Tensor) -> bool:
    return x.data_ptr() % 16 == 0 and all(stride > 0 and stride * x.itemsize % 16 == 0 for stride in x.stride()[:3])
