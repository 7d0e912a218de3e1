"""Dynamic time warping on the CPU, a row at a time.

Each row hands the next an offer: for every step, the cost of the cheapest path that has dealt with all
rows so far. A skippable row passes on the offer it received where that is no worse than its own total,
so no row looks further up than its neighbour. The Triton kernel makes the same sums and comparisons.
"""

import numpy as np
import torch
from numba import njit
from torch import Tensor

_INF = np.float32(np.inf)
_ENTERED = 1  # the path to this cell came from another row
_VERTICAL = 2  # the cell above beat the diagonal one, or, with skippable rows, this row was passed


def dtw(cost: Tensor, n_rows: Tensor | None, n_steps: Tensor | None, skippable: Tensor | None) -> Tensor:
    batch, rows, steps = cost.shape
    spans = np.full((batch, rows, 2), -1, np.int32)
    _solve(
        cost.detach().to("cpu", torch.float32).contiguous().numpy(),
        np.full(batch, rows) if n_rows is None else n_rows.cpu().numpy().clip(0, rows),
        np.full(batch, steps) if n_steps is None else n_steps.cpu().numpy().clip(0, steps),
        np.zeros((batch, rows), bool) if skippable is None else skippable.cpu().numpy(),
        skippable is None,
        spans,
    )
    return torch.from_numpy(spans).to(cost.device)


@njit(cache=True, nogil=True)
def _solve(
    cost: np.ndarray, n_rows: np.ndarray, n_steps: np.ndarray, skippable: np.ndarray, shares: bool, spans: np.ndarray
) -> None:
    """`shares` selects Whisper's pattern. Offers and the trace have a column for step -1, where paths begin."""
    trace = np.empty((n_rows.max(), n_steps.max() + 1), np.uint8)
    for item in range(len(cost)):
        rows, steps = n_rows[item], n_steps[item]
        if rows == 0 or steps == 0:
            continue
        above, offer = np.full(steps + 1, _INF), np.empty(steps + 1, np.float32)
        above[0] = 0
        for row in range(rows):
            _fill_row(cost[item, row, :steps], above, shares, offer, trace[row])
            if skippable[item, row]:
                _pass_through(above, offer, trace[row])
            above, offer = offer, above
        if np.isfinite(above[steps]):
            _walk_back(trace, steps, shares, spans[item, :rows])


@njit(cache=True, nogil=True)
def _fill_row(cost: np.ndarray, above: np.ndarray, shares: bool, offer: np.ndarray, trace: np.ndarray) -> None:
    # Only the running total depends on the step before. The loops around it vectorise.
    offer[0] = total = _INF
    trace[0] = 0
    if shares:
        for step in range(len(cost)):
            trace[step + 1] = _VERTICAL * (above[step + 1] < above[step])
        for step in range(len(cost)):
            above[step] = above[step + 1] if above[step + 1] < above[step] else above[step]
    else:
        trace[:] = 0
    for step in range(len(cost)):
        offer[step + 1] = cost[step] if cost[step] > -_INF else _INF
    for step in range(len(cost)):
        total = (above[step] if above[step] < total else total) + offer[step + 1]
        offer[step + 1] = total
    for step in range(len(cost)):
        trace[step + 1] |= _ENTERED * (above[step] < offer[step])


@njit(cache=True, nogil=True)
def _pass_through(above: np.ndarray, offer: np.ndarray, trace: np.ndarray) -> None:
    for column in range(len(offer)):
        passed = above[column] <= offer[column]
        offer[column] = above[column] if passed else offer[column]
        trace[column] |= _VERTICAL * passed


@njit(cache=True, nogil=True)
def _walk_back(trace: np.ndarray, end: int, shares: bool, spans: np.ndarray) -> None:
    for row in range(len(spans) - 1, -1, -1):
        spans[row, 1] = end
        if not shares and trace[row, end] & _VERTICAL:
            spans[row, 0] = end
            continue
        column = end
        while column > 1 and not trace[row, column] & _ENTERED:
            column -= 1
        spans[row, 0] = column - 1
        end = column if shares and trace[row, column] & _VERTICAL else max(column - 1, 0)
