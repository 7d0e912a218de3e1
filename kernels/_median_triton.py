"""The median filter in Triton. Its source is written for each width, so that a window lives in registers."""

import linecache
from functools import cache
from typing import Any

import torch
import triton
from torch import Tensor

from aligner.kernels._dispatch import LAUNCH_OPTIONS
from aligner.kernels._network import median_network

_TILE_ROWS, _TILE_STEPS, _WARPS = 4, 256, 4

# Reflecting an index takes more arithmetic than the median does. So a tile computes only the columns whose
# window lies inside the row, at constant offsets, and the first tile of each row does the two edges as well.
_TEMPLATE = """\
import triton
import triton.language as tl


@triton.jit
def median_of_{width}({wires}):
{network}
    return w{half}


@triton.jit
def load(pointers, mask):
    values = tl.load(pointers, mask)
    return values.to(tl.float64 if values.dtype == tl.float64 else tl.float32)


@triton.jit
def reflect(step, period):
    phase = tl.abs(step) % period
    return tl.minimum(phase, period - phase)


@triton.jit(do_not_specialize=["n_rows", "n_steps", "item_stride", "row_stride"])
def median_filter_{width}(
    x, out, lengths, n_rows, n_steps, item_stride, row_stride, step_stride, ROWS: tl.constexpr, STEPS: tl.constexpr
):
    tiles_across = tl.cdiv(n_steps, STEPS)
    first_step = tl.program_id(0) % tiles_across * STEPS
    strip = tl.program_id(0) // tiles_across
    length = n_steps
    if lengths is not None:
        tiles_down = tl.cdiv(n_rows, ROWS)
        item = (strip // tiles_down).to(tl.int64)
        strip %= tiles_down
        length = tl.minimum(tl.maximum(tl.load(lengths + item), 0), n_steps).to(tl.int32)
        x += item * item_stride
        out += item * n_rows * n_steps
    row = strip * ROWS + tl.arange(0, ROWS)[:, None]
    source = x + row.to(tl.int64) * row_stride
    target = out + row.to(tl.int64) * n_steps

    step = first_step + tl.arange(0, STEPS)[None, :]
    centre = source + step.to(tl.int64) * step_stride
    inside = (row < n_rows) & (step >= {half}) & (step < length - {half})
    median = median_of_{width}({inside_window})
    tl.store(target + step, median, inside)
    if lengths is not None:
        if first_step + STEPS > length:
            past = (row < n_rows) & (step >= length) & (step < n_steps)
            tl.store(target + step, tl.load(centre, past), past)

    if first_step == 0:
        slot = tl.arange(0, {edge_slots})[None, :]
        edge = tl.where(slot < {half}, slot, length - 2 * {half} + slot)
        live = (row < n_rows) & (edge >= 0) & (edge < length)
        period = tl.maximum(2 * length - 2, 1)
        tl.store(target + edge, median_of_{width}({edge_window}), live)
"""


def median_filter(x: Tensor, width: int, lengths: Tensor | None) -> Tensor:
    n_items, n_steps = (1 if lengths is None else len(lengths)), x.shape[-1]
    out = torch.empty_like(x, memory_format=torch.contiguous_format)
    n_rows = x.numel() // (n_items * n_steps)
    if x.is_contiguous():  # spares a call that costs a tenth of a small filter
        strides: tuple[int, ...] = (n_rows * n_steps, n_steps, 1)
    else:
        x = x.reshape(n_items, n_rows, n_steps)
        strides = x.stride()
    n_tiles = n_items * -(-n_rows // _TILE_ROWS) * -(-n_steps // _TILE_STEPS)
    with torch.cuda.device_of(x):
        _kernel(width)[(n_tiles,)](
            x, out, lengths, n_rows, n_steps, *strides, _TILE_ROWS, _TILE_STEPS, num_warps=_WARPS, **LAUNCH_OPTIONS
        )
    return out


def source(width: int) -> str:
    """The Triton module for one odd width of 3 or more."""
    half = width // 2
    shifts = range(-half, half + 1)
    network = []
    for low, high, keeps_low, keeps_high in median_network(width):
        kept = [(low, "minimum")] * keeps_low + [(high, "maximum")] * keeps_high
        targets = ", ".join(f"w{wire}" for wire, _ in kept)
        values = ", ".join(f"tl.{pick}(w{low}, w{high}, tl.PropagateNan.ALL)" for _, pick in kept)
        network.append(f"    {targets} = {values}")
    return _TEMPLATE.format(
        width=width,
        half=half,
        wires=", ".join(f"w{wire}" for wire in range(width)),
        network="\n".join(network),
        inside_window=", ".join(f"load(centre + {shift} * step_stride, inside)" for shift in shifts),
        edge_window=", ".join(
            f"load(source + reflect(edge + {shift}, period).to(tl.int64) * step_stride, live)" for shift in shifts
        ),
        edge_slots=triton.next_power_of_2(2 * half),
    )


@cache
def _kernel(width: int) -> Any:
    text, filename = source(width), f"<median filter of width {width}>"
    # triton.jit reads a function's source through inspect, which looks here. With no mtime the entry never expires.
    linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)
    namespace: dict[str, Any] = {"__name__": __name__}
    exec(compile(text, filename, "exec"), namespace)
    return namespace[f"median_filter_{width}"]
