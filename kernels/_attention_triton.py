"""Attention in Triton. A program takes a tile of one head's queries past all its keys, with a running softmax."""

import math
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.tools.tensor_descriptor import TensorDescriptor

from aligner.kernels import _tiles
from aligner.kernels._dispatch import LAUNCH_OPTIONS
from aligner.kernels._tiles import dot, fits_descriptor, load_tile

# Queries and keys of a tile, warps and stages.
_MANY_QUERIES, _FEW_QUERIES = (128, 128, 8, 3), (16, 128, 4, 3)


@triton.jit
def _weigh(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    bias: "tl.tensor | None",
    peak: tl.tensor,
    total: tl.tensor,
    found: tl.tensor,
    scale: tl.tensor,
    INTERPRETED: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """Add a tile of keys to the running softmax. `bias` is in the units of q·k."""
    logits = dot(q, k.T, None, INTERPRETED)
    if bias is not None:
        logits += bias[None, :]
    higher = tl.maximum(peak, tl.max(logits, 1) * scale)
    weights, kept = tl.exp2(logits * scale - higher[:, None]), tl.exp2(peak - higher)
    found = dot(weights.to(v.dtype), v, found * kept[:, None], INTERPRETED)
    return higher, total * kept + tl.sum(weights, 1), found


@triton.jit(do_not_specialize=["heads", "n_queries", "n_keys"])
def attend_tiles(
    queries: "tl.tensor | tl.tensor_descriptor",
    query_strides: "tl.tuple | None",
    keys: "tl.tensor | tl.tensor_descriptor",
    key_strides: "tl.tuple | None",
    values: "tl.tensor | tl.tensor_descriptor",
    value_strides: "tl.tuple | None",
    bias: "tl.tensor | None",
    bias_stride: tl.tensor,
    out: tl.tensor,
    heads: tl.tensor,
    n_queries: tl.tensor,
    n_keys: tl.tensor,
    scale: tl.tensor,
    QUERIES: tl.constexpr,
    KEYS: tl.constexpr,
    WIDTH: tl.constexpr,
    INTERPRETED: tl.constexpr,
) -> None:
    # Neighbouring programs share their keys and values, which then come from the L2 cache.
    tiles_down = tl.cdiv(n_queries, QUERIES)
    first_query, matrix = tl.program_id(0) % tiles_down * QUERIES, tl.program_id(0) // tiles_down
    item, head = matrix // heads, matrix % heads
    q = load_tile(queries, query_strides, item, head, first_query, heads, n_queries, (1, QUERIES, WIDTH), WIDTH)
    q = q.reshape(QUERIES, WIDTH)
    peak = tl.full([QUERIES], -1e30, tl.float32)
    total, found = tl.zeros([QUERIES], tl.float32), tl.zeros([QUERIES, WIDTH], tl.float32)
    last, key = (n_keys - 1) // KEYS * KEYS, tl.arange(0, KEYS)
    if bias is not None:
        bias += item.to(tl.int64) * bias_stride + key
    for first in range(0, last, KEYS):
        k = load_tile(keys, key_strides, item, head, first, heads, n_keys, (1, KEYS, WIDTH), WIDTH).reshape(KEYS, WIDTH)
        v = load_tile(values, value_strides, item, head, first, heads, n_keys, (1, KEYS, WIDTH), WIDTH)
        own = None if bias is None else tl.load(bias + first).to(tl.float32) * WIDTH**0.5
        peak, total, found = _weigh(q, k, v.reshape(KEYS, WIDTH), own, peak, total, found, scale, INTERPRETED)

    # Only the last tile can reach past the keys.
    k = load_tile(keys, key_strides, item, head, last, heads, n_keys, (1, KEYS, WIDTH), WIDTH).reshape(KEYS, WIDTH)
    v = load_tile(values, value_strides, item, head, last, heads, n_keys, (1, KEYS, WIDTH), WIDTH)
    edge = tl.where(last + key < n_keys, 0.0, -float("inf"))
    if bias is not None:
        edge += tl.load(bias + last, last + key < n_keys, 0.0).to(tl.float32) * WIDTH**0.5
    peak, total, found = _weigh(q, k, v.reshape(KEYS, WIDTH), edge, peak, total, found, scale, INTERPRETED)
    query = first_query + tl.arange(0, QUERIES)[:, None]
    out += ((item.to(tl.int64) * n_queries + query) * heads + head) * WIDTH + tl.arange(0, WIDTH)[None, :]
    tl.store(out, found / total[:, None], query < n_queries)


def attend(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None) -> Tensor:
    inputs = [x if x.stride(3) == 1 else x.contiguous() for x in (queries, keys, values)]
    batch, heads, n_queries, width = queries.shape
    out = queries.new_empty(batch, n_queries, heads, width)
    *tile, warps, stages = _FEW_QUERIES if n_queries <= _FEW_QUERIES[0] else _MANY_QUERIES
    bulk = _tiles.uses_tma(queries.device) and all(map(fits_descriptor, inputs))
    sources: list[Any] = []
    for x, rows in zip(inputs, (*tile, tile[1]), strict=True):
        sources += (TensorDescriptor.from_tensor(x, [1, 1, rows, width]), None) if bulk else (x, x.stride()[:3])
    sizes = (heads, n_queries, keys.shape[2], math.log2(math.e) / math.sqrt(width), *tile, width, not queries.is_cuda)
    with torch.cuda.device_of(queries):
        attend_tiles[(batch * heads * -(-n_queries // tile[0]),)](
            *sources,
            bias,
            0 if bias is None else bias.stride(0),
            out,
            *sizes,
            num_warps=warps,
            num_stages=stages,
            **LAUNCH_OPTIONS,
        )
    return out.transpose(1, 2)
