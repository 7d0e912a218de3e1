"""The head mix in Triton: one kernel finds each softmax's denominator, and a second recomputes and mixes.

Both of the second kernel's products run on tensor cores. A program keeps the channels of its tile of cells in
registers while the heads pass through, one to a warp. A product sums over at least 16 terms, so a step's four
heads are stacked with the four quarters of the tile, against weights that keep the quarters apart.
"""

import math
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.language.extra import libdevice
from triton.tools.tensor_descriptor import TensorDescriptor

from aligner.kernels import _tiles
from aligner.kernels._dispatch import LAUNCH_OPTIONS
from aligner.kernels._tiles import dot, fits_descriptor, load_tile

_SUM_TILE = 64  # positions, and frames
# The sums of a tile take half of a thread's registers. Two programs fit a multiprocessor and hide each other's waits.
_HEADS, _POSITIONS, _FRAMES, _CHANNELS = 4, 16, 32, 32
_PARTS = 16 // _HEADS

_kernel = triton.jit(
    do_not_specialize=["heads", "positions", "frames"], do_not_specialize_on_alignment=["n_positions", "n_frames"]
)


@triton.jit
def _size(sizes: "tl.tensor | None", item: tl.tensor, most: tl.tensor) -> tl.tensor:
    if sizes is not None:
        most = tl.minimum(tl.maximum(tl.load(sizes + item), 0), most).to(tl.int32)
    return most


@_kernel
def mix_shifts(
    queries: "tl.tensor | tl.tensor_descriptor",
    query_strides: "tl.tuple | None",
    keys: "tl.tensor | tl.tensor_descriptor",
    key_strides: "tl.tuple | None",
    shifts: tl.tensor,
    n_positions: "tl.tensor | None",
    n_frames: "tl.tensor | None",
    heads: tl.tensor,
    positions: tl.tensor,
    frames: tl.tensor,
    scale: tl.tensor,
    log2_floor: tl.tensor,
    TILE: tl.constexpr,
    WIDTH: tl.constexpr,
    PADDED: tl.constexpr,
    INTERPRETED: tl.constexpr,
) -> None:
    """Writes `shifts` [batch, heads, positions], such that attention / floor is exp2(q·k * scale - shift)."""
    tiles_down = tl.cdiv(positions, TILE)
    first_position = tl.program_id(0) % tiles_down * TILE
    matrix = tl.program_id(0) // tiles_down
    item, head = matrix // heads, matrix % heads
    rows, columns = _size(n_positions, item, positions), _size(n_frames, item, frames)
    if (first_position < rows) & (columns > 0):
        q = load_tile(queries, query_strides, item, head, first_position, heads, rows, (1, TILE, PADDED), WIDTH)
        q = q.reshape(TILE, PADDED)
        peak = tl.full([TILE], -float("inf"), tl.float32)
        total = tl.zeros([TILE], tl.float32)
        for first_frame in range(0, columns, TILE):
            k = load_tile(keys, key_strides, item, head, first_frame, heads, columns, (1, TILE, PADDED), WIDTH)
            logits = dot(q, k.reshape(TILE, PADDED).T, None, INTERPRETED)
            if first_frame + TILE > columns:
                logits = tl.where(tl.arange(0, TILE)[None, :] < columns - first_frame, logits, -float("inf"))
            higher = tl.maximum(peak, tl.max(logits, 1) * scale)
            total = total * tl.exp2(peak - higher) + tl.sum(tl.exp2(logits * scale - higher[:, None]), 1)
            peak = higher
        position = first_position + tl.arange(0, TILE)
        shifts += matrix.to(tl.int64) * positions
        tl.store(shifts + position, peak + tl.log2(total) + log2_floor, position < rows)


@_kernel
def mix_tiles(
    queries: "tl.tensor | tl.tensor_descriptor",
    query_strides: "tl.tuple | None",
    keys: "tl.tensor | tl.tensor_descriptor",
    key_strides: "tl.tuple | None",
    shifts: tl.tensor,
    n_positions: "tl.tensor | None",
    n_frames: "tl.tensor | None",
    heads: tl.tensor,
    positions: tl.tensor,
    frames: tl.tensor,
    scale: tl.tensor,
    weight: tl.tensor,
    out: "tl.tensor | tl.tensor_descriptor",
    HEADS: tl.constexpr,
    POSITIONS: tl.constexpr,
    FRAMES: tl.constexpr,
    CHANNELS: tl.constexpr,
    ALL_CHANNELS: tl.constexpr,
    WIDTH: tl.constexpr,
    PADDED: tl.constexpr,
    INTERPRETED: tl.constexpr,
) -> None:
    PARTS: tl.constexpr = 16 // HEADS
    CELLS: tl.constexpr = POSITIONS * FRAMES // PARTS
    WEIGHT_ROW: tl.constexpr = (ALL_CHANNELS + CHANNELS - 1) // CHANNELS * CHANNELS
    # Neighbouring programs share their keys, which then come from the L2 cache.
    tiles_down, tiles_across = tl.cdiv(positions, POSITIONS), tl.cdiv(frames, FRAMES)
    first_position = tl.program_id(0) % tiles_down * POSITIONS
    first_frame = tl.program_id(0) // tiles_down % tiles_across * FRAMES
    item = tl.program_id(0) // tiles_down // tiles_across
    first_channel = tl.program_id(1) * CHANNELS
    rows, columns = _size(n_positions, item, positions), _size(n_frames, item, frames)
    position, frame = first_position + tl.arange(0, POSITIONS), first_frame + tl.arange(0, FRAMES)
    live = (position[None, :, None] < rows) & (frame[None, None, :] < columns)
    shifts += item.to(tl.int64) * heads * positions + position[None, :]
    slot = tl.arange(0, PARTS * CHANNELS)[None, :]
    weight += (tl.arange(0, 16)[:, None] * PARTS + slot // CHANNELS) * WEIGHT_ROW + first_channel + slot % CHANNELS

    mixed = tl.zeros([PARTS * CHANNELS, CELLS], tl.float32)
    for first_head in range(0, tl.where((first_position < rows) & (first_frame < columns), heads, 0), HEADS):
        q = load_tile(
            queries, query_strides, item, first_head, first_position, heads, rows, (HEADS, POSITIONS, PADDED), WIDTH
        )
        k = load_tile(keys, key_strides, item, first_head, first_frame, heads, columns, (HEADS, FRAMES, PADDED), WIDTH)
        head = first_head + tl.arange(0, HEADS)[:, None]
        shift = tl.load(shifts + head * positions, (head < heads) & (position[None, :] < rows), 0.0)
        w = tl.load(weight + first_head * PARTS * PARTS * WEIGHT_ROW)
        ratio = 1 + tl.exp2(dot(q, k.permute(0, 2, 1), None, INTERPRETED) * scale - shift[:, :, None])
        # tl.log2 is a long polynomial. The other is one instruction, but the interpreter lacks it.
        features = tl.log2(ratio) if INTERPRETED else libdevice.fast_log2f(ratio)
        features = tl.where(live, features, 0.0).to(w.dtype)
        mixed = dot(w.T, features.reshape(16, CELLS), mixed, INTERPRETED)

    tile = mixed.reshape(PARTS, CHANNELS, CELLS).permute(0, 2, 1).reshape(POSITIONS, FRAMES, CHANNELS)
    if query_strides is None:
        tile = tile.to(out.dtype).reshape(1, POSITIONS, FRAMES, CHANNELS)
        out.store([item, first_position, first_frame, first_channel], tile)
    else:
        channel = first_channel + tl.arange(0, CHANNELS)[None, None, :]
        cell = (item.to(tl.int64) * positions + position[:, None, None]) * frames + frame[None, :, None]
        inside = (position[:, None, None] < positions) & (frame[None, :, None] < frames) & (channel < ALL_CHANNELS)
        tl.store(out + cell * ALL_CHANNELS + channel, tile, inside)


def mix_attention(
    queries: Tensor, keys: Tensor, weight: Tensor, n_frames: Tensor | None, n_positions: Tensor | None, floor: float
) -> Tensor:
    queries, keys = (x if x.stride(3) == 1 else x.contiguous() for x in (queries, keys))
    batch, heads, positions, width = queries.shape
    frames, channels = keys.shape[2], weight.shape[1]
    out = queries.new_empty(batch, positions, frames, channels)
    if out.numel() == 0:  # an empty grid cannot be launched
        return out
    shifts = weight.new_empty(batch, heads, positions)
    bulk = _tiles.uses_tma(queries.device) and all(map(fits_descriptor, (queries, keys, out)))
    padded = max(triton.next_power_of_2(width), 16)

    def source(x: Tensor, *block: int) -> tuple[Any, tuple[int, ...] | None]:
        # Made on the host, a descriptor is an argument of the launch: it needs no allocator and a graph can hold it.
        return (TensorDescriptor.from_tensor(x, [1, *block, padded]), None) if bulk else (x, x.stride()[:3])

    shared = (shifts, n_positions, n_frames, heads, positions, frames, math.log2(math.e) / math.sqrt(width))
    constants = (width, padded, not queries.is_cuda)
    # Rows of more than 128 bytes would not fit three deep in the shared memory of smaller GPUs.
    options = {"num_warps": _HEADS, "num_stages": 3 if padded * queries.itemsize <= 128 else 2, **LAUNCH_OPTIONS}
    with torch.cuda.device_of(queries):
        sources = (*source(queries, 1, _SUM_TILE), *source(keys, 1, _SUM_TILE))
        n_tiles = batch * heads * -(-positions // _SUM_TILE)
        mix_shifts[(n_tiles,)](*sources, *shared, math.log2(floor), _SUM_TILE, *constants, **options)

        sources = (*source(queries, _HEADS, _POSITIONS), *source(keys, _HEADS, _FRAMES))
        spread = _spread(weight, torch.float32 if queries.dtype == torch.float32 else torch.float16)
        tile = (_POSITIONS, _FRAMES, _CHANNELS)
        target = TensorDescriptor.from_tensor(out, [1, *tile]) if bulk else out
        grid = (batch * -(-positions // _POSITIONS) * -(-frames // _FRAMES), -(-channels // _CHANNELS))
        mix_tiles[grid](*sources, *shared, spread, target, _HEADS, *tile, channels, *constants, **options)
    return out


def _spread(weight: Tensor, dtype: torch.dtype) -> Tensor:
    """[heads, parts, parts, channels] in whole tiles: the weights of base-2 logarithms, on the diagonal of parts."""
    heads, channels = weight.shape
    spread = weight.new_zeros(heads + -heads % _HEADS, _PARTS, _PARTS, channels + -channels % _CHANNELS, dtype=dtype)
    diagonal = spread.diagonal(dim1=1, dim2=2)[:heads, :channels]
    torch.mul(weight[..., None].expand_as(diagonal), math.log(2), out=diagonal)
    return spread
