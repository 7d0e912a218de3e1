"""Dynamic time warping in Triton: an anti-diagonal wavefront, one program for each matrix.

A lane owns DEPTH neighbouring rows. In each wave it advances them by a strip of four steps, one strip behind
the lane above it. A strip is one 16-byte load, and lanes exchange values once a wave, not once a cell.
Rows hand on offers as in `_dtw_cpu`. Lane 0 owns no rows: it replays the offers of the row above its band,
from `edges`, so a matrix taller than a program is done one band after another.

The trace holds one int32 word for each row and four waves. Its low half has a bit for each cell where the path
entered the row. Its high half marks where the cell above beat the diagonal one, or where a row was passed.
"""

# ruff: noqa: RUF005 - Triton builds tuples with +, and has no * in them

import torch
import triton
import triton.language as tl
from torch import Tensor

from aligner.kernels._dispatch import LAUNCH_OPTIONS

_SHAPES = ((32, 1), (128, 1), (256, 1), (256, 2))  # lanes and depth; the first that holds every row is used
_INF = tl.constexpr(float("inf"))


def dtw(cost: Tensor, n_rows: Tensor | None, n_steps: Tensor | None, skippable: Tensor | None) -> Tensor:
    batch, rows, steps = cost.shape
    cost = _in_whole_strips(cost.detach())
    strips = cost.shape[2] // 4
    lanes, depth = next(((lanes, depth) for lanes, depth in _SHAPES if (lanes - 1) * depth >= rows), _SHAPES[-1])
    bands = -(-rows // ((lanes - 1) * depth))
    words = (lanes - 1 + strips) // 4 + 1
    edges = cost.new_empty((batch, bands + 1, strips + 1, 4))
    trace = cost.new_empty((batch, words, rows), dtype=torch.int32)
    spans = cost.new_empty((batch, rows, 2), dtype=torch.int32)
    sizes = (rows, steps, words, cost.stride(0) // 4, cost.stride(1) // 4, lanes, depth)
    with torch.cuda.device_of(cost):
        dtw_wavefront[(batch,)](
            cost, n_rows, n_steps, skippable, edges, trace, spans, *sizes, num_warps=lanes // 32, **LAUNCH_OPTIONS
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
    DEPTH: tl.constexpr,
) -> None:
    SHARES: tl.constexpr = skippable is None
    BAND: tl.constexpr = (LANES - 1) * DEPTH
    item = tl.program_id(0).to(tl.int64)
    own_rows, own_steps = _own_size(n_rows, item, rows), _own_size(n_steps, item, steps)
    edge_size = (tl.cdiv(steps, 4) + 1) * 4
    cost += item * item_strips * 4
    edges += item * (tl.cdiv(rows, BAND) + 1) * edge_size + 4  # paths begin at step -1, in a strip of its own
    trace += item * words * rows
    spans += item * rows * 2

    lane = tl.arange(0, LANES)
    for first in range(-4, edge_size - 4, LANES):
        tl.store(edges + first + lane, tl.where(first + lane == -1, 0.0, _INF), first + lane < edge_size - 4)
    for first in range(0, 2 * rows, LANES):
        tl.store(spans + first + lane, -1, first + lane < 2 * rows)
    tl.debug_barrier()

    for top in range(0, own_rows, BAND):
        height = tl.minimum(own_rows - top, BAND)
        sources: tl.tuple = ()
        may_skip: tl.tuple = ()
        for level in tl.static_range(DEPTH):
            # Levels past the band's end repeat its last row, so that one mask serves all of a lane's loads.
            row = top + tl.minimum(tl.maximum(lane - 1, 0) * DEPTH + level, height - 1)
            source = tl.where(lane == 0, edges + lane * 0, cost + row.to(tl.int64) * row_strips * 4)
            sources = sources + (tl.multiple_of(source, 16),)
            if not SHARES:
                may_skip = may_skip + (tl.load(skippable + item * rows + row) != 0,)
        edges += edge_size
        _sweep(sources, may_skip, edges, trace + top, rows, height, tl.cdiv(own_steps, 4), SHARES, LANES, DEPTH)
        tl.debug_barrier()

    total = tl.load(edges + own_steps - 1)
    if (own_steps > 0) & (tl.abs(total) < _INF):
        _walk_back(trace, spans, rows, own_rows, own_steps, SHARES, BAND, DEPTH)


@triton.jit
def _own_size(sizes: tl.tensor, item: tl.tensor, most: tl.tensor) -> tl.tensor:
    size = most
    if sizes is not None:
        size = tl.minimum(tl.maximum(tl.load(sizes + item), 0), most).to(tl.int32)
    return size


@triton.jit
def _sweep(
    sources: tl.tuple,
    may_skip: tl.tuple,
    edge: tl.tensor,
    trace: tl.tensor,
    trace_stride: tl.tensor,
    height: tl.tensor,
    n_strips: tl.tensor,
    SHARES: tl.constexpr,
    LANES: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """Fills the trace of a band of `height` rows, and leaves the offers of its last row in `edge`."""
    lane = tl.arange(0, LANES)
    last_lane = tl.cdiv(height, DEPTH)
    first_row = (lane - 1) * DEPTH
    strip = -1 - lane[:, None]
    first_strip = tl.where(lane == 0, -1, tl.where(lane <= last_lane, 0, n_strips))[:, None]

    walls = tl.full((LANES,), _INF, tl.float32)
    offers = (walls, walls, walls, walls)
    lefts: tl.tuple = ()
    diagonals: tl.tuple = ()
    costs: tl.tuple = ()
    for _ in tl.static_range(DEPTH):
        lefts, diagonals = lefts + (walls,), diagonals + (walls,)
    for ahead in tl.static_range(4):
        costs = costs + (_load_strips(sources, strip, ahead, first_strip, n_strips),)

    for word in range((last_lane + n_strips) // 4 + 1):
        # Memory is several waves away, so the next word's costs are asked for before this word is worked on.
        for ahead in tl.static_range(4, 8):
            costs = costs + (_load_strips(sources, strip, ahead, first_strip, n_strips),)
        marks: tl.tuple = ()
        for _ in tl.static_range(DEPTH):
            marks = marks + (tl.zeros((LANES,), tl.int32),)
        for wave in tl.static_range(4):
            offers = _from_lane_above(offers, LANES)
            in_edge = (strip >= -1) & (strip < n_strips)
            for level in tl.static_range(DEPTH):
                own = _unpack(costs[0][level])
                skips = None if SHARES else may_skip[level]
                corner = offers[3]
                offers, left, bits = _advance(own, offers, diagonals[0], lefts[0], marks[0], skips, 4 * wave)
                # Triton cannot assign into a tuple, so each one is a queue that turns once a wave.
                lefts, diagonals, marks = _turn(lefts, left), _turn(diagonals, corner), _turn(marks, bits)
                is_last = (first_row + level == height - 1)[:, None]
                tl.store(edge + strip * 4 + tl.arange(0, 4)[None, :], _pack(offers), is_last & in_edge)
            replayed: tl.tuple = ()
            for step in tl.static_range(4):
                replayed = replayed + (tl.where(lane == 0, own[step], offers[step]),)
            offers = replayed
            costs = costs[1:]
            strip += 1
        for level in tl.static_range(DEPTH):
            row = first_row + level
            tl.store(trace + word * trace_stride + row, marks[level], (row >= 0) & (row < height))


@triton.jit
def _advance(
    costs: tl.tuple,
    above: tl.tuple,
    diagonal: tl.tensor,
    left: tl.tensor,
    marks: tl.tensor,
    may_skip: tl.tensor,
    FIRST_BIT: tl.constexpr,
) -> tl.tuple:
    """Takes one row of each lane through a strip. Returns its offers, its running total and its trace word."""
    offers: tl.tuple = ()
    for step in tl.static_range(4):
        best = diagonal
        diagonal = above[step]
        if may_skip is None:
            vertical = above[step] < best
            best = tl.minimum(best, above[step])
        marks = tl.where(best < left, marks | (1 << (FIRST_BIT + step)), marks)
        left = tl.minimum(best, left) + tl.where(costs[step] > -_INF, costs[step], _INF)
        offer = left
        if may_skip is not None:
            vertical = may_skip & (above[step] <= left)
            offer = tl.where(vertical, above[step], left)
        marks = tl.where(vertical, marks | (tl.full((), 1 << 16, tl.int32) << (FIRST_BIT + step)), marks)
        offers = offers + (offer,)
    return offers, left, marks


@triton.jit
def _load_strips(
    sources: tl.tuple, strip: tl.tensor, AHEAD: tl.constexpr, first_strip: tl.tensor, n_strips: tl.tensor
) -> tl.tuple:
    live = (strip + AHEAD >= first_strip) & (strip + AHEAD < n_strips)
    steps = (strip + AHEAD) * 4 + tl.arange(0, 4)[None, :]
    strips: tl.tuple = ()
    for level in tl.static_range(len(sources)):
        strips = strips + (tl.load(sources[level][:, None] + steps, live, other=_INF),)
    return strips


@triton.jit
def _from_lane_above(steps: tl.tuple, LANES: tl.constexpr) -> tl.tuple:
    """One gather costs one pair of barriers. Transposed, its reads of shared memory meet no bank conflict."""
    shifted = tl.gather(_pack(steps).T.reshape(4 * LANES), tl.maximum(tl.arange(0, 4 * LANES) - 1, 0), 0)
    return _unpack(shifted.reshape(4, LANES).T)


@triton.jit
def _turn(queue: tl.tuple, newest: tl.tensor) -> tl.tuple:
    return queue[1:] + (newest,)


@triton.jit
def _pack(steps: tl.tuple) -> tl.tensor:
    return tl.join(tl.join(steps[0], steps[2]), tl.join(steps[1], steps[3])).reshape(steps[0].shape[0], 4)


@triton.jit
def _unpack(strips: tl.tensor) -> tl.tuple:
    even, odd = tl.split(strips.reshape(strips.shape[0], 2, 2))
    first, third = tl.split(even)
    second, fourth = tl.split(odd)
    return first, second, third, fourth


@triton.jit
def _walk_back(
    trace: tl.tensor,
    spans: tl.tensor,
    trace_stride: tl.tensor,
    n_rows: tl.tensor,
    end: tl.tensor,
    SHARES: tl.constexpr,
    BAND: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """Crosses a row 16 steps at a time, by looking for the last bit at which the path entered it."""
    in_band = (n_rows - 1) % BAND
    for done in range(n_rows):
        row = n_rows - 1 - done
        lag = in_band // DEPTH * 4 + 8  # how many steps the row's lane is behind the first wave
        in_band = tl.where(in_band == 0, BAND - 1, in_band - 1)
        word, bit = (end - 1 + lag) >> 4, (end - 1 + lag) & 15
        bits = tl.load(trace + row + word * trace_stride)
        entered = bits & ((2 << bit) - 1)
        if not SHARES:
            passed = (bits >> (16 + bit)) & 1
            entered |= passed
        while (entered == 0) & (word > 0):
            word -= 1
            bits = tl.load(trace + row + word * trace_stride)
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
