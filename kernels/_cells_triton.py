"""The read-out's layers in Triton. A program takes a run of one token's frames through a whole layer."""

import torch
import triton
import triton.language as tl
from torch import Tensor, nn

from aligner.kernels._dispatch import LAUNCH_OPTIONS

_FRAMES, _WARPS = 128, 2

_kernel = triton.jit(do_not_specialize=["tokens", "frames"])


@triton.jit
def _gelu(x: tl.tensor) -> tl.tensor:
    return 0.5 * x * (1 + tl.erf(x * 0.5**0.5))


@triton.jit
def _place(frames: tl.tensor, FRAMES: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """The program's row, counted across the batch, and its frames as a column."""
    across = tl.cdiv(frames, FRAMES)
    return tl.program_id(0) // across, tl.program_id(0) % across * FRAMES + tl.arange(0, FRAMES)[:, None]


@_kernel
def pair_cells(
    mixed: tl.tensor,
    of_token: tl.tensor,
    of_frame: tl.tensor,
    real: tl.tensor,
    out: tl.tensor,
    tokens: tl.tensor,
    frames: tl.tensor,
    CHANNELS: tl.constexpr,
    FRAMES: tl.constexpr,
) -> None:
    row, frame = _place(frames, FRAMES)
    item, channel, inside = (row // tokens).to(tl.int64), tl.arange(0, CHANNELS)[None, :], frame < frames
    mixed += ((row + item) * frames + frame) * 2 * CHANNELS + channel
    x = tl.load(mixed, inside).to(tl.float32) + tl.load(mixed + (2 * frames + 1) * CHANNELS, inside)
    x += tl.load(of_token + row * CHANNELS + channel)
    x += tl.load(of_frame + (item * frames + frame) * CHANNELS + channel, inside)
    cell = row.to(tl.int64) * frames + frame
    tl.store(out + cell * CHANNELS + channel, _gelu(x) * tl.load(real + cell, inside), inside)


@_kernel
def convolve_cells(
    x: tl.tensor,
    taps: tl.tensor,
    bias: tl.tensor,
    real: "tl.tensor | None",
    out: tl.tensor,
    tokens: tl.tensor,
    frames: tl.tensor,
    DOWN: tl.constexpr,
    ACROSS: tl.constexpr,
    CHANNELS: tl.constexpr,
    OUTPUTS: tl.constexpr,
    DILATION: tl.constexpr,
    FRAMES: tl.constexpr,
) -> None:
    """Each tap is one product on the tensor cores. Its cells are mostly the last tap's, and come from the cache."""
    row, frame = _place(frames, FRAMES)
    channel, inside = tl.arange(0, CHANNELS)[None, :], frame < frames
    first = row.to(tl.int64) * frames
    x += first * CHANNELS + (frame * CHANNELS + channel)
    taps += tl.arange(0, CHANNELS)[:, None] * OUTPUTS + channel
    total = tl.zeros([FRAMES, CHANNELS], tl.float32)
    for i in tl.static_range(DOWN):
        token = row % tokens + (i - DOWN // 2)
        end = tl.where(token < 0, 0, tl.where(token < tokens, frames, 0))
        for j in tl.static_range(ACROSS):
            shift = (j - ACROSS // 2) * DILATION
            there = (frame + shift >= 0) & (frame + shift < end)
            cells = tl.load(x + ((i - DOWN // 2) * frames + shift) * CHANNELS, there, 0.0)
            total = tl.dot(cells, tl.load(taps + (i * ACROSS + j) * CHANNELS * OUTPUTS, channel < OUTPUTS, 0.0), total)
    total += tl.load(bias + channel, channel < OUTPUTS)
    if real is not None:
        total = tl.load(x, inside) + _gelu(total) * tl.load(real + first + frame, inside)
    tl.store(out + first * OUTPUTS + (frame * OUTPUTS + channel), total, inside & (channel < OUTPUTS))


def pair_rows(mixed: Tensor, of_token: Tensor, of_frame: Tensor, real: Tensor) -> Tensor:
    (batch, tokens, channels), frames = of_token.shape, mixed.shape[2]
    inputs = (x.contiguous() for x in (mixed, of_token, of_frame, real.expand(-1, -1, -1, frames)))
    return _launch(pair_cells, (*inputs,), mixed.new_empty(batch, tokens, frames, channels), channels)


def convolve(x: Tensor, layer: nn.Conv2d, real: Tensor | None) -> Tensor:
    """The layer keeps the table's size, is dilated along frames only, and has no more outputs than inputs."""
    (batch, _, tokens, frames), taps = x.shape, layer.weight.permute(2, 3, 1, 0).contiguous()
    out = x.new_empty(batch, tokens, frames, layer.out_channels, dtype=torch.float32 if real is None else x.dtype)
    real = None if real is None else real.expand(-1, -1, -1, frames).contiguous()
    inputs = (x.permute(0, 2, 3, 1).contiguous(), taps, layer.bias, real)
    return _launch(convolve_cells, inputs, out, *taps.shape, layer.dilation[1])


def _launch(kernel: triton.JITFunction, inputs: tuple[Tensor | None, ...], out: Tensor, *constants: int) -> Tensor:
    batch, tokens, frames, _ = out.shape
    with torch.cuda.device_of(out):
        grid = (batch * tokens * -(-frames // _FRAMES),)
        kernel[grid](*inputs, out, tokens, frames, *constants, _FRAMES, num_warps=_WARPS, **LAUNCH_OPTIONS)
    return out.permute(0, 3, 1, 2)
