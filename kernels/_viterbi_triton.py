"""The banded Viterbi path in Triton: a program for each piece, and a lane for each place in the band.

The totals stay in registers, and slide down as the band moves up. `_viterbi_cpu` says what they mean.
"""

import numpy as np
import torch
import triton
import triton.language as tl
from torch import Tensor

from aligner.kernels._dispatch import LAUNCH_OPTIONS

_ENTERED, _TOOK_OFF, _FROM_BELOW, _LANDED = map(tl.constexpr, (1, 2, 4, 8))
_TRACE_BYTES = 1 << 28  # of the pieces in one launch, unless one alone needs more


def viterbi(
    scores: Tensor,
    letters: Tensor,
    leap_costs: Tensor,
    cuts: Tensor,
    centres: Tensor,
    band: int,
    bonuses: Tensor,
    kinds: Tensor,
) -> Tensor:
    path = scores.new_empty(len(scores), dtype=torch.int32)
    n_frames, n_letters = np.diff(cuts.numpy(), axis=0).T
    widths = np.minimum(band, n_letters + 1)
    sizes = (n_frames + 1) * widths
    launches = np.flatnonzero(np.diff(sizes.cumsum() // _TRACE_BYTES)) + 1
    with torch.cuda.device_of(scores):
        for some in np.split(np.arange(len(sizes)), launches):
            table = np.column_stack([cuts.numpy()[some], n_frames[some], n_letters[some], sizes[some].cumsum()])
            trace = scores.new_empty(int(table[-1, -1]), dtype=torch.int8)
            lanes = 16 << 3 * -(-max(0, int(widths[some].max() - 1).bit_length() - 4) // 3)  # few sizes to compile
            pieces = torch.from_numpy(table).to(scores.device)
            solve_pieces[(len(some),)](
                *(scores, bonuses, letters, kinds, leap_costs, centres, pieces, trace, path),
                *(scores.shape[1], bonuses.shape[1], band, lanes),
                num_warps=1 if lanes <= 128 else 8,
                **LAUNCH_OPTIONS,
            )
    return path


@triton.jit
def _larger(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.maximum(a, b)


@triton.jit(do_not_specialize=["n_symbols", "n_kinds", "band"])
def solve_pieces(
    scores: tl.tensor,
    bonuses: tl.tensor,
    letters: tl.tensor,
    kinds: tl.tensor,
    costs: tl.tensor,
    centres: tl.tensor,
    pieces: tl.tensor,
    trace: tl.tensor,
    path: tl.tensor,
    n_symbols: tl.tensor,
    n_kinds: tl.tensor,
    band: tl.tensor,
    LANES: tl.constexpr,
) -> None:
    piece = pieces + 5 * tl.program_id(0)
    start, first = tl.load(piece), tl.load(piece + 1)
    n_frames, n_letters = tl.load(piece + 2).to(tl.int32), tl.load(piece + 3).to(tl.int32)
    width = tl.minimum(band, n_letters + 1)
    trace += tl.load(piece + 4) - (n_frames + 1).to(tl.int64) * width
    scores, centres, path = scores + start * n_symbols, centres + start, path + start
    bonuses, letters, kinds, costs = bonuses + start * n_kinds, letters + first, kinds + first, costs + first

    lane, never = tl.arange(0, LANES), float("-inf")
    real = lane < width
    inside, air = tl.where(lane == 0, 0.0, never), tl.full((LANES,), never, tl.float32)
    ground, low, row = air, n_frames * 0, n_frames * 0
    while row <= n_frames:
        bits = tl.zeros((LANES,), tl.int32)
        if row > 0:
            wanted = (tl.load(centres + row - 1) - first).to(tl.int32) - band // 2
            shift = tl.maximum(tl.minimum(wanted, n_letters + 1 - width) - low, 0)
            low, old = low + shift, lane + shift
            tl.store(path + row - 1, low)  # kept there for the walk back
            if shift > 0:
                inside = tl.where(old < width, tl.gather(inside, tl.minimum(old, width - 1), 0), never)
                air = tl.gather(air, tl.minimum(old, width - 1), 0)
            ready = tl.gather(ground, tl.minimum(tl.maximum(old - 1, 0), width - 1), 0)
            ready = tl.where((old > 0) & (old <= width), ready, never)
            frame = scores + (row - 1).to(tl.int64) * n_symbols
            letter, is_letter = low + lane - 1, real & (low + lane > 0)
            score = tl.load(frame + tl.load(letters + letter, is_letter, 0)).to(tl.float32)
            bonus = tl.load(bonuses + (row - 1).to(tl.int64) * n_kinds + tl.load(kinds + letter, is_letter, 0))
            stayed, entered = inside + tl.maximum(score, tl.load(frame).to(tl.float32)), ready + (score + bonus)
            inside, bits = tl.maximum(stayed, entered), tl.where(entered > stayed, _ENTERED, 0)
        price = tl.load(costs + low + lane, real, 0.0)
        leaving = inside - price
        here = tl.maximum(air, leaving)
        bits |= tl.where(leaving > air, _TOOK_OFF, 0)
        air = tl.associative_scan(here, 0, _larger)
        landing = air - price
        bits |= tl.where(air > here, _FROM_BELOW, 0) | tl.where(landing > inside, _LANDED, 0)
        ground = tl.maximum(inside, landing)
        tl.store(trace + row.to(tl.int64) * width + lane, bits.to(tl.int8), real)
        row += 1

    tl.debug_barrier()
    place, grounded, flying, row = n_letters, n_frames >= 0, n_frames < 0, n_frames
    while row > 0:
        low, own = tl.load(path + row - 1), trace + row.to(tl.int64) * width
        at = tl.minimum(place - low, width - 1)
        found = tl.load(own + at)
        flying = flying | (place - low >= width) | (grounded & ((found & _LANDED) != 0))
        while flying & ((found & _FROM_BELOW) != 0):
            at -= 1
            found = tl.load(own + at)
        flying, place = flying & ((found & _TOOK_OFF) == 0), low + at
        tl.debug_barrier()  # every thread has read this frame's low
        tl.store(path + row - 1, tl.where(flying | (place == 0), -1, first + place - 1).to(tl.int32))
        grounded = (flying == 0) & ((found & _ENTERED) != 0)
        place -= grounded.to(tl.int32)
        row -= 1
