"""Attention whose two products are in int16. A few rows of scores at a time stay in the processor's cache."""

import math
from itertools import product

import numba
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from aligner.engine.model.int16.product import multiply, pack
from aligner.engine.model.int16.team import even_parts, run_each
from aligner.engine.model.int16.tile import COLUMNS, ROWS

_QUERIES = 4 * ROWS  # at a time
_FEWEST_QUERIES = 180  # that are worth packing the keys and values again for
_NEVER = -1e30  # a finite score, as fast arithmetic needs
_LOWEST = np.float32(-40)  # in bits under the highest score; its square is still a normal float
_LOG2_E = math.log2(math.e)
_EXP2 = tuple(np.float32(c) for c in (0.00957007, 0.05591785, 0.24024745, 0.69312182, 0.99999926))  # within ±1/2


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

    n_threads = torch.get_num_threads()
    n_parts = n_threads // math.gcd(n_threads, batch * n_heads)  # so that the threads get equal shares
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
    scores, totals = np.empty((_QUERIES, len(bias)), np.float32), np.empty(_QUERIES, np.float32)
    no_bias = np.zeros(len(values.scales), np.float32)
    out = np.empty((len(q) + ROWS, len(no_bias)), np.float32)
    first_panel = len(q[:0])  # for a literal 0, numba would compile the product again
    for first in range(0, len(q), _QUERIES):
        some, found = q[first : first + _QUERIES], out[first:]
        multiply(some, keys, bias, scores, first_panel, len(keys.panels))
        for i in range(len(some)):
            totals[i] = _exponentiate(scores[i])
        multiply(scores[: len(some)], values, no_bias, found, first_panel, len(values.panels))
        for i in range(len(some)):
            share = np.float32(1) / totals[i]
            for j in range(found.shape[1]):
                found[i, j] *= share
    return out


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _exponentiate(scores: np.ndarray) -> np.float32:
    """Replace each score by 2 to the power of its distance from the highest, and give their sum."""
    bits, highest = scores.view(np.int32), np.int32(-(1 << 31))
    for j in range(len(bits)):
        highest = max(highest, _in_order(bits[j]))  # numba vectorises the maximum of integers only
    peak, total = _in_order(highest).view(np.float32), np.float32(0)
    for j in range(len(scores)):
        x = max(scores[j] - peak, _LOWEST)
        whole = np.rint(x)
        rest = x - whole
        power = (((_EXP2[0] * rest + _EXP2[1]) * rest + _EXP2[2]) * rest + _EXP2[3]) * rest + _EXP2[4]
        power = np.int32(np.float32(power).view(np.int32) + (np.int32(whole) << 23)).view(np.float32)
        scores[j] = power
        total += power
    return total


@numba.njit(cache=True, inline="always")
def _in_order(bits: np.int32) -> np.int32:
    """Turn a float's bits into an integer that sorts as the float does, or back."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))
