"""Attention whose two products are in int16. A few rows of scores at a time stay in the processor's cache."""

import math
from itertools import product

import numba
import numpy as np
import torch.nn.functional as F
from torch import Tensor

from aligner.engine.model.int16.product import LENGTH, multiply, multiply_rounded, pack
from aligner.engine.model.int16.tile import COLUMNS, ROWS
from aligner.engine.team import even_parts, n_threads, run_each

_QUERIES = 4 * ROWS  # at a time
_FEWEST_QUERIES = 180  # that are worth packing the keys and values again for
_NEVER = -1e30  # a finite score, as fast arithmetic needs
_LOWEST = np.float32(-40)  # in bits under the highest score; its square is still a normal float
_LOG2_E = math.log2(math.e)
_EXP2 = tuple(np.float32(c) for c in (0.05517167, 0.24261115, 0.69326099, 0.99992807))  # off by under 1e-4 within ±1/2


def attend_in_int16(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> Tensor:
    """Compute attention over float32 [batch, heads, positions, width]. `mask` [batch, 1, 1, keys or more] is added."""
    batch, n_heads, n_queries, width = q.shape
    n_keys = k.shape[2]
    bias = q.new_zeros(batch, n_keys) if mask is None else (mask[:, 0, 0, :n_keys] * _LOG2_E).clamp(min=_NEVER)
    out = q.new_empty(batch, n_queries, n_heads, width).transpose(1, 2)
    queries, keys, values, results = (x.detach().numpy() for x in (q, k, v, out))
    biases = F.pad(bias, (0, -n_keys % COLUMNS), value=_NEVER).numpy()

    def work(task: tuple[int, int, range]) -> None:
        item, head, rows = task
        own = item, head, slice(rows.start, rows.stop)
        by_channel = values[item, head].copy().T.copy()  # gathering first is quicker than transposing at once
        operands = queries[own].copy(), keys[item, head].copy(), by_channel
        results[own] = _attend(*operands, biases[item])[: len(rows), :width]

    n_parts = n_threads() // math.gcd(n_threads(), batch * n_heads)  # so that the threads get equal shares
    parts = even_parts(n_queries, max(1, min(n_parts, n_queries // _FEWEST_QUERIES)))
    run_each(work, product(range(batch), range(n_heads), parts))
    return out


@numba.njit(cache=True, nogil=True, fastmath=True)
def _attend(q: np.ndarray, k: np.ndarray, v: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Attend with one head. `v` is [width, keys], and `bias` is in bits. The result is padded to whole tiles."""
    keys, values = pack(k), pack(v)
    gain = np.float32(_LOG2_E / math.sqrt(q.shape[1]))
    for key in range(len(k)):
        keys.scales[key] *= gain
    scores, scales = np.zeros((_QUERIES, len(bias)), np.float32), np.zeros(_QUERIES, np.float32)
    weights, no_bias = np.zeros((_QUERIES, len(bias)), np.int16), np.zeros(len(values.scales), np.float32)
    out = np.empty((len(q) + ROWS, len(no_bias)), np.float32)
    first_panel = len(q[:0])  # for a literal 0, numba would compile the product again
    for first in range(0, len(q), _QUERIES):
        some = q[first : first + _QUERIES]
        multiply(some, keys, bias, scores, first_panel, len(keys.panels))
        for i in range(len(some)):
            scales[i] = _softmax(scores[i], weights[i])
        tiles = weights[: len(some) + -len(some) % ROWS]
        multiply_rounded(tiles, scales, values, no_bias, out[first:], first_panel, len(values.panels))
    return out


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _softmax(scores: np.ndarray, weights: np.ndarray) -> np.float32:
    """Round the softmax of the `scores`, which are in bits and get spoilt, into `weights`. Give its scale."""
    peak, total, squares = _highest(scores), np.float32(0), np.float32(0)
    for j in range(len(scores)):
        x = max(scores[j] - peak, _LOWEST)
        whole = np.rint(x)
        rest = x - whole
        power = ((_EXP2[0] * rest + _EXP2[1]) * rest + _EXP2[2]) * rest + _EXP2[3]
        power = np.int32(np.float32(power).view(np.int32) + (np.int32(whole) << 23)).view(np.float32)
        scores[j] = power
        total += power
        squares += power * power
    gain = np.float32(LENGTH) / np.sqrt(squares)
    for j in range(len(scores)):
        weights[j] = np.int32(scores[j] * gain + np.float32(0.5))
    return np.float32(1) / (gain * total)


@numba.njit(cache=True, inline="always")
def _highest(scores: np.ndarray) -> np.float32:
    """numba vectorises only the extremes of integers. Positive floats sort as their bits do, and others in reverse."""
    bits = scores.view(np.int32)
    most = least = bits[0]
    for j in range(len(bits)):
        most, least = max(most, bits[j]), min(least, bits[j])
    return np.int32(most if most >= 0 else least).view(np.float32)
