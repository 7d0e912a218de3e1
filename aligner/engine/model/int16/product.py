"""Round matrices to int16, and multiply them.

Each row is scaled to a length just under 2^15. By Cauchy-Schwarz, no sum then overflows 32 bits, and a row of 512
values is rounded about as finely as in float16. A row's result depends on no other row.
"""

from typing import NamedTuple

import numba
import numpy as np

from aligner.engine.model.int16.tile import COLUMNS, ROWS, multiply_tile

LENGTH = 32_700
_BLOCK_TILES, _BLOCK_CELLS = 32, 100_000  # the most that are rounded together, and then kept in the processor's cache
_LEAST = np.float32(1e-30)  # added to a squared length, so that a row of zeros has a scale


class Packed(NamedTuple):
    """A product's right-hand side, with zeros up to a whole number of panels."""

    panels: np.ndarray  # int16 [columns / COLUMNS, depth / 2, COLUMNS, 2]
    scales: np.ndarray  # [columns]


@numba.njit(cache=True, nogil=True, fastmath=True)
def pack(weight: np.ndarray) -> Packed:
    """Round a float32 `weight` [columns, depth], and lay it out in the order in which the product reads it."""
    n_panels, n_pairs = -(-len(weight) // COLUMNS), -(-weight.shape[1] // 2)
    pairs, scales = np.empty((n_panels, n_pairs, COLUMNS), np.int32), np.empty(n_panels * COLUMNS, np.float32)
    for panel in range(n_panels):
        first = panel * COLUMNS
        integers, own_scales = rounded(weight[first : first + COLUMNS], COLUMNS)
        own_pairs = integers.view(np.int32)
        for column in range(COLUMNS):
            scales[first + column] = own_scales[column]
        for pair in range(n_pairs):
            for column in range(COLUMNS):
                pairs[panel, pair, column] = own_pairs[column, pair]
    return Packed(pairs.view(np.int16).reshape(n_panels, n_pairs, COLUMNS, 2), scales)


@numba.njit(cache=True, nogil=True, fastmath=True)
def multiply(x: np.ndarray, weight: Packed, bias: np.ndarray, out: np.ndarray, first: int, end: int) -> None:
    """Write `x @ weight.T + bias` to the columns of `out` that the panels from `first` to `end` stand for.

    `out` needs room for whole tiles, and `bias` for whole panels.
    """
    n_together = ROWS * max(1, min(_BLOCK_TILES, _BLOCK_CELLS // (ROWS * x.shape[1])))
    for start in range(0, len(x), n_together):
        block = x[start : start + n_together]
        integers, scales = rounded(block, -(-len(block) // ROWS) * ROWS)
        multiply_rounded(integers, scales, weight, bias, out[start:], first, end)


@numba.njit(cache=True, nogil=True, fastmath=True)
def multiply_rounded(
    integers: np.ndarray, scales: np.ndarray, weight: Packed, bias: np.ndarray, out: np.ndarray, first: int, end: int
) -> None:
    """As `multiply`, for whole tiles of rows that are `rounded` already."""
    for number in range(first, end):
        at = number * COLUMNS
        panel, own_scales, own_bias = weight.panels[number], weight.scales[at:], bias[at:]
        for row in range(0, len(integers), ROWS):
            multiply_tile(integers[row:], scales[row:], panel, own_scales, own_bias, out[row:, at:])  # type: ignore[call-arg]


@numba.njit(cache=True, nogil=True, fastmath=True)
def rounded(x: np.ndarray, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Give `x` in int16 and its rows' scales, with zeros up to `n_rows` and to an even depth."""
    depth = x.shape[1]
    integers, scales = np.zeros((n_rows, depth + depth % 2), np.int16), np.zeros(n_rows, np.float32)
    for i in range(len(x)):
        row, out, squares = x[i], integers[i], _LEAST
        for j in range(depth):
            squares += row[j] * row[j]
        gain = np.float32(LENGTH) / np.sqrt(squares)
        for j in range(depth):
            out[j] = np.int32(np.rint(row[j] * gain))
        scales[i] = 1 / gain
    return integers, scales
