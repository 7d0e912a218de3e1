"""The float8 product in Triton: one kernel narrows the input's rows, and a second multiplies on the tensor cores."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from aligner.kernels._dispatch import LAUNCH_OPTIONS

# Rows, outputs and inputs of a tile, warps and stages. Both fit the 99 KB of shared memory of the smallest GPUs.
_MANY_ROWS = (128, 128, 128, 4, 3)
_FEW_ROWS = (64, 64, 128, 4, 6)  # a decoding step waits for the weight, so many programs read it at once
_FEW = 512
_NARROWED_CELLS = 4096

_kernel = triton.jit(do_not_specialize=["rows"])


@triton.jit
def _narrow(x: tl.tensor, INTERPRETED: tl.constexpr) -> tl.tensor:
    if INTERPRETED:  # the interpreter's cast rounds wrongly
        bits = tl.abs(x).to(tl.int32, bitcast=True)
        normal = (bits + 0x7FFFF + (bits >> 20 & 1) >> 20) - (120 << 3)
        subnormal = (tl.abs(x) + 2.0**14).to(tl.int32, bitcast=True) & 0xF
        code = tl.where(tl.abs(x) < 2.0**-6, subnormal, normal) + tl.where(x < 0, 0x80, 0)
        narrow = code.to(tl.uint8).to(tl.float8e4nv, bitcast=True)
    else:
        narrow = x.to(tl.float8e4nv)
    return narrow


@_kernel
def narrow_rows(
    x: tl.tensor,
    narrow: tl.tensor,
    scales: tl.tensor,
    rows: tl.tensor,
    INPUTS: tl.constexpr,
    ROWS: tl.constexpr,
    PADDED: tl.constexpr,
    INTERPRETED: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    column = tl.arange(0, PADDED)[None, :]
    cell, inside = row[:, None] * INPUTS + column, (row[:, None] < rows) & (column < INPUTS)
    values = tl.load(x + cell, inside, 0.0).to(tl.float32)
    peak = tl.maximum(tl.max(tl.abs(values), 1), 1e-30)
    tl.store(narrow + cell, _narrow(values * tl.div_rn(448.0, peak)[:, None], INTERPRETED), inside)
    tl.store(scales + row, peak / 448, row < rows)


@_kernel
def multiply_tiles(
    x: tl.tensor,
    x_scales: tl.tensor,
    weight: tl.tensor,
    weight_scales: tl.tensor,
    bias: "tl.tensor | None",
    out: tl.tensor,
    rows: tl.tensor,
    outputs: tl.tensor,
    INPUTS: tl.constexpr,
    ROWS: tl.constexpr,
    OUTPUTS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    # Neighbouring programs share rows of the input. The weight is small enough to stay in the L2 cache.
    across = tl.cdiv(outputs, OUTPUTS)
    row = (tl.program_id(0) // across).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    output = tl.program_id(0) % across * OUTPUTS + tl.arange(0, OUTPUTS)
    # A tile that overhangs reads the last row again, which spares the loop its masks.
    read_row, read_output = tl.minimum(row, rows - 1), tl.minimum(output, outputs - 1)
    k = tl.arange(0, DEPTH)
    x += read_row[:, None] * INPUTS + k[None, :]
    weight += read_output[None, :].to(tl.int64) * INPUTS + k[:, None]
    total = tl.zeros([ROWS, OUTPUTS], tl.float32)
    for first in range(0, INPUTS, DEPTH):
        if INPUTS % DEPTH == 0:
            left, right = tl.load(x + first), tl.load(weight + first)
        else:
            left = tl.load(x + first, k[None, :] < INPUTS - first, 0.0)
            right = tl.load(weight + first, k[:, None] < INPUTS - first, 0.0)
        total = tl.dot(left, right, total)
    total *= tl.load(x_scales + read_row)[:, None] * tl.load(weight_scales + read_output)[None, :]
    if bias is not None:
        total += tl.load(bias + read_output).to(tl.float32)[None, :]
    inside = (row[:, None] < rows) & (output[None, :] < outputs)
    tl.store(out + row[:, None] * outputs + output[None, :], total, inside)


def fp8_linear(x: Tensor, weight: Tensor, row_scales: Tensor, bias: Tensor | None) -> Tensor:
    outputs, inputs = weight.shape
    rows = x.numel() // inputs
    narrow, scales = weight.new_empty(rows, inputs), row_scales.new_empty(rows)
    out = x.new_empty(*x.shape[:-1], outputs)
    padded = 1 << (inputs - 1).bit_length()
    together = max(_NARROWED_CELLS // padded, 1)
    *tile, warps, stages = _FEW_ROWS if rows <= _FEW else _MANY_ROWS
    with torch.cuda.device_of(x):
        narrow_rows[(-(-rows // together),)](
            x.contiguous(), narrow, scales, rows, inputs, together, padded, not x.is_cuda, **LAUNCH_OPTIONS
        )
        grid = (-(-rows // tile[0]) * -(-outputs // tile[1]),)
        options = {"num_warps": warps, "num_stages": stages, **LAUNCH_OPTIONS}
        multiply_tiles[grid](narrow, scales, weight, row_scales, bias, out, rows, outputs, inputs, *tile, **options)
    return out
