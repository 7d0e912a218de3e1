"""The median filter in Triton. Its source is written for each width, so that a window lives in registers.

A thread computes a run of neighbouring medians. Where rows are aligned, a run is four steps: the thread
reads whole vectors, and its four windows share most of their values. Otherwise a run is one step.
"""

import linecache
from functools import cache
from typing import Any

import torch
import triton
from torch import Tensor

from aligner.kernels._dispatch import LAUNCH_OPTIONS
from aligner.kernels._network import median_network

_TILE_STEPS = 256
_TILE_ROWS = {4: 2, 1: 4}  # by the length of a run

# Reflecting an index takes more arithmetic than the median does. So a tile computes only the runs whose
# windows lie inside the row, at constant offsets, and the first tile of each row does the two edges as well.
# Sizes and strides arrive counted in runs, which is how the compiler learns that they are aligned.
_TEMPLATE = """\
import triton
import triton.language as tl


@triton.jit
def median({wires}):
{network}
    return w{half}


@triton.jit
def load(pointers, mask):
    values = tl.load(pointers, mask)
    return values.to(tl.float64 if values.dtype == tl.float64 else tl.float32)


@triton.jit
def unpack(runs):
    if runs.shape[2] == 1:
        steps = (runs.reshape(runs.shape[0], runs.shape[1]),)
    else:
        even, odd = tl.split(runs.reshape(runs.shape[0], runs.shape[1], 2, 2))
        first, third = tl.split(even)
        second, fourth = tl.split(odd)
        steps = (first, second, third, fourth)
    return steps


@triton.jit
def pack(steps):
    runs = steps[0]
    if len(steps) == 4:
        runs = tl.join(tl.join(steps[0], steps[2]), tl.join(steps[1], steps[3]))
    return runs.reshape(runs.shape[0], runs.shape[1], len(steps))


@triton.jit
def reflect(step, period):
    phase = tl.abs(step) % period
    return tl.minimum(phase, period - phase)


@triton.jit(do_not_specialize=["n_rows", "n_runs", "item_stride", "row_stride"])
def median_filter_{width}(
    x, out, lengths, n_rows, n_runs, item_stride, row_stride, step_stride, ROWS: tl.constexpr, RUNS: tl.constexpr
):
    tiles_across = tl.cdiv(n_runs, RUNS)
    first_run = tl.program_id(0) % tiles_across * RUNS
    tile_down = tl.program_id(0) // tiles_across
    length = n_runs * {run}
    if lengths is not None:
        tiles_down = tl.cdiv(n_rows, ROWS)
        item = (tile_down // tiles_down).to(tl.int64)
        tile_down %= tiles_down
        length = tl.minimum(tl.maximum(tl.load(lengths + item), 0), length).to(tl.int32)
        x += item * item_stride * {run}
        out += item * n_rows * n_runs * {run}
    row = tile_down * ROWS + tl.arange(0, ROWS)[:, None, None]
    source = x + row.to(tl.int64) * row_stride * {run}
    target = out + row.to(tl.int64) * n_runs * {run}

    run = first_run + tl.arange(0, RUNS)[None, :, None]
    step = run * {run} + tl.arange(0, {run})[None, None, :]
    centre = source + step.to(tl.int64) * step_stride
    inside = (row < n_rows) & (run >= {reach}) & (run < length // {run} - {reach})
    near = {near}
    tl.store(target + step, pack(({medians},)), inside)
    if lengths is not None:
        if (first_run + RUNS) * {run} > length:
            past = (row < n_rows) & (run >= tl.cdiv(length, {run})) & (run < n_runs)
            tl.store(target + step, tl.load(centre, past), past)

    if first_run == 0:
        slot = tl.arange(0, {edge_slots})[None, None, :]
        edge = tl.where(slot < {reach} * {run}, slot, (length // {run} - 2 * {reach}) * {run} + slot)
        live = (row < n_rows) & (edge >= 0) & (edge < tl.cdiv(length, {run}) * {run})
        period = tl.maximum(2 * length - 2, 1)
        tl.store(target + edge, median({edge_window}), live)
"""


def median_filter(x: Tensor, width: int, lengths: Tensor | None) -> Tensor:
    n_items, n_steps = (1 if lengths is None else len(lengths)), x.shape[-1]
    out = torch.empty_like(x, memory_format=torch.contiguous_format)
    n_rows = x.numel() // (n_items * n_steps)
    item_stride, row_stride, step_stride = n_rows * n_steps, n_steps, 1
    if not x.is_contiguous():
        x = x.reshape(n_items, n_rows, n_steps)
        item_stride, row_stride, step_stride = x.stride()
    run = 4 if step_stride == 1 and (n_steps | item_stride | row_stride) % 4 == 0 and x.data_ptr() % 16 == 0 else 1
    sizes = (n_rows, n_steps // run, item_stride // run, row_stride // run, step_stride)
    tile = (_TILE_ROWS[run], _TILE_STEPS // run)
    n_tiles = n_items * -(-n_rows // _TILE_ROWS[run]) * -(-n_steps // _TILE_STEPS)
    with torch.cuda.device_of(x):
        _kernel(width, run)[(n_tiles,)](x, out, lengths, *sizes, *tile, **LAUNCH_OPTIONS)
    return out


def source(width: int, run: int) -> str:
    """The Triton module for an odd width of 3 or more, and runs of 1 or 4 steps."""
    half = width // 2
    reach = -(-half // run)  # runs that a window reaches into on each side
    shifts = range(-half, half + 1)
    network = []
    for low, high, keeps_low, keeps_high in median_network(width):
        kept = [(low, "minimum")] * keeps_low + [(high, "maximum")] * keeps_high
        targets = ", ".join(f"w{wire}" for wire, _ in kept)
        values = ", ".join(f"tl.{pick}(w{low}, w{high}, tl.PropagateNan.ALL)" for _, pick in kept)
        network.append(f"    {targets} = {values}")
    loads = [f"unpack(load(centre + {away * run} * step_stride, inside))" for away in range(-reach, reach + 1)]
    windows = [", ".join(f"near[{reach * run + step + shift}]" for shift in shifts) for step in range(run)]
    # An edge that ends inside a run also copies the rest of that run, as medians of one repeated value.
    edge_steps = [f"tl.where(edge < length, reflect(edge + {shift}, period), edge)" for shift in shifts]
    return _TEMPLATE.format(
        width=width,
        half=half,
        run=run,
        reach=reach,
        wires=", ".join(f"w{wire}" for wire in range(width)),
        network="\n".join(network),
        near=" + ".join(loads),
        medians=", ".join(f"median({window})" for window in windows),
        edge_slots=triton.next_power_of_2(2 * reach * run + (run if run > 1 else 0)),
        edge_window=", ".join(f"load(source + {step}.to(tl.int64) * step_stride, live)" for step in edge_steps),
    )


@cache
def _kernel(width: int, run: int) -> Any:
    text, filename = source(width, run), f"<median filter of width {width} in runs of {run}>"
    # triton.jit reads a function's source through inspect, which looks here. With no mtime the entry never expires.
    linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)
    namespace: dict[str, Any] = {"__name__": __name__}
    exec(compile(text, filename, "exec"), namespace)
    return namespace[f"median_filter_{width}"]
