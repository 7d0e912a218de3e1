"""The banded Viterbi path on the CPU, a piece at a time.

After each frame, every place in the band has three totals: `inside` the letter before it, in the `air` at or after
it, and on the `ground`, ready for the next letter. The Triton kernel makes the same sums and comparisons.
"""

import numpy as np
import torch
from numba import njit
from torch import Tensor

ENTERED, TOOK_OFF, FROM_BELOW, LANDED = 1, 2, 4, 8  # the trace's bits
_NEVER = np.float32(-np.inf)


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
    path = np.empty(len(scores), np.int32)
    symbols, costs, middles, extra, sorts = (x.cpu().numpy() for x in (letters, leap_costs, centres, bonuses, kinds))
    for (start, first), (stop, end) in zip(cuts[:-1].tolist(), cuts[1:].tolist(), strict=True):
        n_places = min(band, end - first + 1)
        lows = np.append(0, (middles[start:stop] - first - band // 2).clip(0, end - first + 1 - n_places))
        own, trace = scores[start:stop].to("cpu", torch.float32).numpy(), np.empty((len(lows), n_places), np.uint8)
        lows = np.maximum.accumulate(lows)
        text = np.append(0, symbols[first:end]), np.append(0, sorts[first:end]), costs[first : end + 1]
        _fill(own, extra[start:stop], *text, lows, trace)
        _walk_back(trace, lows, first, end - first, path[start:stop])
    return torch.from_numpy(path).to(scores.device)


@njit(cache=True, nogil=True)
def _fill(
    scores: np.ndarray,
    bonuses: np.ndarray,
    symbols: np.ndarray,
    kinds: np.ndarray,
    costs: np.ndarray,
    lows: np.ndarray,
    trace: np.ndarray,
) -> None:
    """`symbols` and `kinds` are of the letter before each place. Row 0 of `trace` and `lows` is before any frame."""
    n, size = trace.shape[1], len(symbols) + 1
    inside, air, ground = np.full(size, _NEVER), np.full(size, _NEVER), np.full(size, _NEVER)  # ground[p + 1] is p's
    inside[0] = 0
    for row in range(len(lows)):
        low, bits = lows[row], trace[row]
        own, flying, ready, price = inside[low:], air[low:], ground[low:], costs[low:]
        bits[:] = 0
        if row:
            frame, before, top = scores[row - 1], symbols[low:], lows[row - 1] + n - 1
            bonus, kind = bonuses[row - 1], kinds[low:]
            air[top : low + n] = air[top]
            for lane in range(n):
                score = frame[before[lane]]
                stayed, entered = own[lane] + max(score, frame[0]), ready[lane] + (score + bonus[kind[lane]])
                own[lane], bits[lane] = max(stayed, entered), ENTERED * (entered > stayed)
            ready[0] = _NEVER
        best = _NEVER
        for lane in range(n):
            leaving = own[lane] - price[lane]
            here = max(flying[lane], leaving)
            best = max(best, here)
            landing = best - price[lane]
            bits[lane] |= (
                TOOK_OFF * (leaving > flying[lane]) | FROM_BELOW * (best > here) | LANDED * (landing > own[lane])
            )
            flying[lane], ready[lane + 1] = best, max(own[lane], landing)


@njit(cache=True, nogil=True)
def _walk_back(trace: np.ndarray, lows: np.ndarray, first: int, place: int, path: np.ndarray) -> None:
    top, grounded, flying = trace.shape[1] - 1, True, False
    for row in range(len(path), 0, -1):
        lane = place - lows[row]
        flying = flying or lane > top or (grounded and trace[row, lane] & LANDED > 0)
        if flying:
            lane = min(lane, top)
            while trace[row, lane] & FROM_BELOW:
                lane -= 1
            flying, place = trace[row, lane] & TOOK_OFF == 0, lows[row] + lane
        path[row - 1] = -1 if flying or place == 0 else first + place - 1
        grounded = not flying and trace[row, lane] & ENTERED > 0
        place -= grounded
