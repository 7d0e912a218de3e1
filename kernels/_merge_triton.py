"""The merge in Triton: a program reads a tile of codes, makes its part of the product, and writes the codes back.

Weights are read and written as integers (see `_merge_formats`), so the GPU needs no float8 or bfloat16 hardware.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from aligner.kernels._dispatch import LAUNCH_OPTIONS
from aligner.kernels._merge_formats import Format

_ROWS, _COLUMNS, _RANKS = map(tl.constexpr, (64, 32, 32))
_OPTIONS = {"num_stages": 2, **LAUNCH_OPTIONS}


@triton.jit
def _scramble(h: tl.tensor) -> tl.tensor:
    """MurmurHash3's finaliser. Unlike `tl.rand`, it gives the CPU path's numbers."""
    h = h.to(tl.uint32)
    h = (h ^ h >> 16) * 0x85EBCA6B
    h = (h ^ h >> 13) * 0xC2B2AE35
    return h ^ h >> 16


@triton.jit(do_not_specialize=["rows", "row_key", "column_key"])
def merge_tiles(
    codes: tl.tensor,
    b: tl.tensor,
    a: tl.tensor,
    row_scales: "tl.tensor | None",
    scale: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    row_key: tl.tensor,
    column_key: tl.tensor,
    RANK: tl.constexpr,
    FORM: tl.constexpr,
) -> None:
    SIGN: tl.constexpr = FORM[0]
    DROPPED: tl.constexpr = FORM[1]
    LARGEST: tl.constexpr = FORM[2]
    GROWTH: tl.constexpr = FORM[3]
    across = tl.cdiv(columns, _COLUMNS)
    row = tl.program_id(0) // across * _ROWS + tl.arange(0, _ROWS)[:, None]
    column = tl.program_id(0) % across * _COLUMNS + tl.arange(0, _COLUMNS)[None, :]
    inside = (row < rows) & (column < columns)
    codes += row.to(tl.int64) * columns + column
    code = tl.load(codes, inside, 0).to(tl.int32)

    update = tl.zeros([_ROWS, _COLUMNS], tl.float32)
    for first in range(0, RANK, _RANKS):
        k = first + tl.arange(0, _RANKS)
        left = tl.load(b + row.to(tl.int64) * RANK + k[None, :], (row < rows) & (k[None, :] < RANK), 0.0)
        right = tl.load(a + k[:, None].to(tl.int64) * columns + column, (k[:, None] < RANK) & (column < columns), 0.0)
        update = tl.dot(left, right, update, input_precision="tf32x3")
    if row_scales is None:
        update *= scale
    else:
        update *= tl.div_rn(scale, tl.load(row_scales + row, row < rows, 1.0))

    old = code & SIGN - 1
    size = (old << DROPPED).to(tl.float32, bitcast=True) * GROWTH
    total = tl.where(code < 0, -size, size) + update
    noise = _scramble(_scramble(row ^ row_key) + _scramble(column ^ column_key)) >> 32 - DROPPED
    new = (tl.abs(total) * (1 / GROWTH)).to(tl.int32, bitcast=True) + noise.to(tl.int32) >> DROPPED
    new = tl.where(total == total, tl.minimum(new, LARGEST) - tl.where(total < 0, SIGN, 0), SIGN - 1)
    tl.store(codes, tl.where((update == 0) | (old > LARGEST), code, new).to(codes.dtype.element_ty), inside)


def merge(
    codes: Tensor,
    b: Tensor,
    a: Tensor,
    scale: float,
    row_scales: Tensor | None,
    row_key: int,
    column_key: int,
    form: Format,
) -> None:
    rows, columns = codes.shape
    grid = (-(-rows // _ROWS.value) * -(-columns // _COLUMNS.value),)
    constants = (a.shape[0], form[1:])
    with torch.cuda.device_of(codes):
        merge_tiles[grid](codes, b, a, row_scales, scale, rows, columns, row_key, column_key, *constants, **_OPTIONS)
