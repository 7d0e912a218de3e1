"""Dynamic time warping in Triton: an anti-diagonal wavefront, one program for each matrix.

A lane owns a row and advances a strip of four steps in each wave, one strip behind the lane above it. A
strip is one 16-byte load, and it takes a quarter as many exchanges between lanes as single cells would.
Rows hand on offers as in `_dtw_cpu`. Lane 0 owns no row: it replays the offers of the row above its band,
from `edges`, so a matrix taller than a program is done one band after another.

The trace holds one int32 for each lane and four waves. Its low half has a bit for each cell where the path
entered the row. Its high half marks where the cell above beat the diagonal one, or where a row was passed.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from aligner.kernels._dispatch import LAUNCH_OPTIONS

_MIN_LANES, _MAX_LANES = 32, 512
_INF = tl.constexpr(float("inf"))


def dtw(cost: Tensor, n_rows: Tensor | None, n_steps: Tensor | None, skippable: Tensor | None) -> Tensor:
    batch, rows, steps = cost.shape
    cost = _in_whole_strips(cost.detach())
    strips = cost.shape[2] // 4
    lanes = min(max(1 << rows.bit_length(), _MIN_LANES), _MAX_LANES)
    bands = -(-rows // (lanes - 1))
    words = (min(rows, lanes - 1) + strips) // 4 + 1
    edges = cost.new_empty((batch, bands + 1, strips + 1, 4))
    trace = cost.new_empty((batch, bands, words, lanes), dtype=torch.int32)
    spans = cost.new_empty((batch, rows, 2), dtype=torch.int32)
    sizes = (rows, steps, words, cost.stride(0) // 4, cost.stride(1) // 4)
    with torch.cuda.device_of(cost):
        dtw_wavefront[(batch,)](
            cost,
            n_rows,
            n_steps,
            skippable,
            edges,
            trace,
            spans,
            *sizes,
            lanes,
            num_warps=lanes // 32,
            **LAUNCH_OPTIONS,
        )
    return spans


def _in_whole_strips(cost: Tensor) -> Tensor:
    """`cost` in float32, with every row a whole number of aligned strips. It is copied only if it is not so."""
    batch, rows, steps = cost.shape
    misaligned = cost.data_ptr() % 16 or steps % 4 or cost.stride(0) % 4 or cost.stride(1) % 4
    if cost.dtype == torch.float32 and cost.stride(2) == 1 and not misaligned:
        return cost
    padded = cost.new_empty((batch, rows, -(-steps // 4) * 4), dtype=torch.float32)
    padded[:, :, :steps] = cost
    return padded


@triton.jit(do_not_specialize=["rows", "steps", "words", "item_strips", "row_strips"])
def dtw_wavefront(
    cost: tl.tensor,
    n_rows: tl.tensor,
    n_steps: tl.tensor,
    skippable: tl.tensor,
    edges: tl.tensor,
    trace: tl.tensor,
    spans: tl.tensor,
    rows: tl.tensor,
    steps: tl.tensor,
    words: tl.tensor,
    item_strips: tl.tensor,
    row_strips: tl.tensor,
    LANES: tl.constexpr,
) -> None:
    SHARES: tl.constexpr = skippable is None
    item = tl.program_id(0).to(tl.int64)
    own_rows, own_steps = _own_size(n_rows, item, rows), _own_size(n_steps, item, steps)
    bands, edge_size = tl.cdiv(rows, LANES - 1), (tl.cdiv(steps, 4) + 1) * 4
    cost += item * item_strips * 4
    edges += item * (bands + 1) * edge_size + 4  # step 0 follows the strip in which paths begin, at step -1
    trace += item * bands * words * LANES
    spans += item * rows * 2

    lane = tl.arange(0, LANES)
    for first in range(-4, edge_size - 4, LANES):
        tl.store(edges + first + lane, tl.where(first + lane == -1, 0.0, _INF), first + lane < edge_size - 4)
    for first in range(0, 2 * rows, LANES):
        tl.store(spans + first + lane, -1, first + lane < 2 * rows)
    tl.debug_barrier()

    for band in range(tl.cdiv(own_rows, LANES - 1)):
        last_lane = tl.minimum(own_rows - band * (LANES - 1), LANES - 1)
        row = band * (LANES - 1) + lane - 1
        may_skip = lane < 0
        if not SHARES:
            may_skip = tl.load(skippable + item * rows + row, (lane > 0) & (lane <= last_lane), other=0) != 0
        source = tl.where(lane == 0, edges + lane * 0, cost + row.to(tl.int64) * row_strips * 4)
        source = tl.multiple_of(source, 16)
        edges += edge_size
        own_trace = trace + band * words * LANES
        _sweep(source, may_skip, edges, own_trace, last_lane, tl.cdiv(own_steps, 4), SHARES, LANES)
        tl.debug_barrier()

    total = tl.load(edges + own_steps - 1)
    if (own_steps > 0) & (tl.abs(total) < _INF):
        _walk_back(trace, spans, own_rows, own_steps, words, SHARES, LANES)


@triton.jit
def _own_size(sizes: tl.tensor, item: tl.tensor, most: tl.tensor) -> tl.tensor:
    size = most
    if sizes is not None:
        size = tl.minimum(tl.maximum(tl.load(sizes + item), 0), most).to(tl.int32)
    return size


@triton.jit
def _sweep(
    source: tl.tensor,
    may_skip: tl.tensor,
    edge: tl.tensor,
    trace: tl.tensor,
    last_lane: tl.tensor,
    n_strips: tl.tensor,
    SHARES: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    """Fills one band's trace, and leaves the offers of its last row in `edge`."""
    lane = tl.arange(0, LANES)
    cell = tl.arange(0, 4)[None, :]
    strip = -1 - lane[:, None]
    first_strip = tl.where(lane == 0, -1, tl.where(lane <= last_lane, 0, n_strips))[:, None]
    source = source[:, None] + cell

    offers = tl.full((LANES, 4), _INF, tl.float32)
    left = tl.full((LANES,), _INF, tl.float32)
    diagonal = left
    upcoming = _load_strips(source, strip, first_strip, n_strips)
    for word in range((last_lane + n_strips) // 4 + 1):
        # Memory is several waves away, so each word's costs are asked for while the word before is worked on.
        costs = upcoming
        upcoming = _load_strips(source, strip + 4, first_strip, n_strips)
        entered = tl.zeros((LANES,), tl.int32)
        vertical = entered
        for wave in tl.static_range(4):
            above = _columns(_from_lane_above(offers, LANES))
            own = _columns(costs[wave])
            offered = ()
            for step in tl.static_range(4):
                best = diagonal
                diagonal = above[step]
                if SHARES:
                    vertical |= tl.where(above[step] < best, 1 << (4 * wave + step), 0)
                    best = tl.minimum(best, above[step])
                entered |= tl.where(best < left, 1 << (4 * wave + step), 0)
                left = tl.minimum(best, left) + tl.where(own[step] > -_INF, own[step], _INF)
                offer = left
                if not SHARES:
                    passed = may_skip & (above[step] <= left)
                    vertical |= tl.where(passed, 1 << (4 * wave + step), 0)
                    offer = tl.where(passed, above[step], left)
                offered = offered + (tl.where(lane == 0, own[step], offer),)  # noqa: RUF005
            offers = tl.join(tl.join(offered[0], offered[2]), tl.join(offered[1], offered[3])).reshape(LANES, 4)
            tl.store(edge + strip * 4 + cell, offers, (lane[:, None] == last_lane) & (strip >= -1) & (strip < n_strips))
            strip += 1
        tl.store(trace + word * LANES + lane, entered | (vertical << 16), lane <= last_lane)


@triton.jit
def _load_strips(source: tl.tensor, strip: tl.tensor, first_strip: tl.tensor, n_strips: tl.tensor) -> tl.tuple:
    strips = ()
    for ahead in tl.static_range(4):
        live = (strip >= first_strip - ahead) & (strip < n_strips - ahead)
        strips = strips + (tl.load(source + strip * 4 + ahead * 4, live, other=_INF),)  # noqa: RUF005
    return strips


@triton.jit
def _from_lane_above(strips: tl.tensor, LANES: tl.constexpr) -> tl.tensor:
    """One gather costs one pair of barriers. Transposed, its reads of shared memory meet no bank conflict."""
    shifted = tl.gather(strips.T.reshape(4 * LANES), tl.maximum(tl.arange(0, 4 * LANES) - 1, 0), 0)
    return shifted.reshape(4, LANES).T


@triton.jit
def _columns(strips: tl.tensor) -> tl.tuple:
    even, odd = tl.split(strips.reshape(strips.shape[0], 2, 2))
    first, third = tl.split(even)
    second, fourth = tl.split(odd)
    return first, second, third, fourth


@triton.jit
def _walk_back(
    trace: tl.tensor,
    spans: tl.tensor,
    n_rows: tl.tensor,
    end: tl.tensor,
    words: tl.tensor,
    SHARES: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    """Crosses a row 16 steps at a time, by looking for the last bit at which the path entered it."""
    for done in range(n_rows):
        row = n_rows - 1 - done
        lane = row % (LANES - 1) + 1
        own = trace + row // (LANES - 1) * words * LANES + lane
        lag = 4 * lane + 4
        word, bit = (end - 1 + lag) >> 4, (end - 1 + lag) & 15
        bits = tl.load(own + word * LANES)
        entered = bits & ((2 << bit) - 1)
        if not SHARES:
            passed = (bits >> (16 + bit)) & 1
            entered |= passed
        while (entered == 0) & (word > 0):
            word -= 1
            bits = tl.load(own + word * LANES)
            entered = bits & 0xFFFF
        bit = ((entered | 1).to(tl.float32).to(tl.int32, bitcast=True) >> 23) - 127  # the highest set bit
        start = tl.maximum(16 * word + bit - lag, 0)
        if not SHARES:
            start = tl.where(passed == 1, end, start)
        tl.store(spans + 2 * row, start)
        tl.store(spans + 2 * row + 1, end)
        end = start
        if SHARES:
            end += (bits >> (16 + bit)) & 1
