"""The RoPE ops in Triton.

A program takes a tile of tokens, counted across the batch so that short sequences fill it, through a group
of heads. A table that the heads share is read once for the group, and its sines and cosines taken once.
"""

import math
from collections.abc import Sequence

import torch
import triton
import triton.language as tl
from torch import Tensor

from aligner.kernels._dispatch import LAUNCH_OPTIONS, working_dtype

_TILE_PAIRS = 256
_GROUP = tl.constexpr(4)  # heads that one program rotates
_ABREAST = tl.constexpr(2)  # heads in a tile at once: one narrow head alone would write only parts of memory sectors
_PI = tl.constexpr(math.pi)


def rotate(xs: Sequence[Tensor], table: Tensor, interleaved: bool, transposed: bool) -> tuple[Tensor, ...]:
    outs = tuple(torch.empty_like(x) for x in xs)
    batch, _, seq, dim = xs[0].shape
    planes, table_batch, table_heads, _, pairs = table.shape
    rows, width = _tile(pairs)
    heads = tuple(x.shape[1] for x in xs)
    table_strides = list(table.stride())
    table_strides[1] *= table_batch > 1
    table_strides[2] *= table_heads > 1
    n_tiles = -(-batch * seq // (rows // _ABREAST.value))
    with torch.cuda.device_of(table):
        rope_rotate[(n_tiles * -(-max(heads) // _GROUP.value),)](
            tuple(xs),
            outs,
            table,
            tuple(x.stride() for x in xs),
            tuple(out.stride() for out in outs),
            tuple(table_strides),
            heads[0],
            heads[-1],
            batch * seq,
            seq,
            PLANES=planes,
            PER_HEAD=table_heads > 1,
            INTERLEAVED=interleaved,
            TRANSPOSED=transposed,
            EVEN=interleaved
            and dim % 16 != 0
            and not any(stride % 2 for x in (*xs, *outs) for stride in x.stride()[:3]),
            PAIRS=pairs,
            REST=dim - 2 * pairs,
            ROWS=rows,
            WIDTH=width,
            REST_WIDTH=_power_of_two(dim - 2 * pairs),
            **LAUNCH_OPTIONS,
        )
    return outs


def table_gradient(xs: Sequence[Tensor], grads: Sequence[Tensor], shape: tuple[int, ...], interleaved: bool) -> Tensor:
    """Sums over heads in the kernel and over the batch afterwards: with no atomics, the result is reproducible."""
    planes, table_batch, table_heads, seq, pairs = shape
    batch = len(xs[0])
    rows, width = _tile(pairs)
    parts = xs[0].new_empty((len(xs), planes, batch, table_heads, seq, pairs), dtype=working_dtype(xs[0].dtype))
    with torch.cuda.device_of(parts):
        for x, grad, part in zip(xs, grads, parts, strict=True):
            rope_table_gradient[(-(-batch * seq // rows) * table_heads,)](
                x,
                grad,
                part,
                x.stride(),
                grad.stride(),
                table_heads,
                x.shape[1] // table_heads,
                batch * seq,
                seq,
                PLANES=planes,
                INTERLEAVED=interleaved,
                PAIRS=pairs,
                ROWS=rows,
                WIDTH=width,
                **LAUNCH_OPTIONS,
            )
    return parts.sum((0, 2))[:, None] if table_batch == 1 else parts.sum(0)


def position_tables(offsets: Tensor, frequencies: Tensor, axes: Tensor) -> Tensor:
    pairs, n_tokens, n_axes = len(axes), offsets.shape[:3].numel(), offsets.shape[3]
    rows, width = _tile(pairs)
    table = offsets.new_empty((2, *offsets.shape[:3], pairs))
    with torch.cuda.device_of(offsets):
        rope_positions[(-(-n_tokens // rows),)](
            offsets, frequencies, axes, table, n_tokens, n_axes, pairs, rows, width, **LAUNCH_OPTIONS
        )
    return table


def position_gradients(
    offsets: Tensor, frequencies: Tensor, axes: Tensor, table: Tensor, grad: Tensor
) -> tuple[Tensor, Tensor]:
    pairs, n_tokens, n_axes = len(axes), offsets.shape[:3].numel(), offsets.shape[3]
    rows, width = _tile(pairs)
    n_tiles = -(-n_tokens // rows)
    to_offsets, parts = torch.empty_like(offsets), offsets.new_empty((n_tiles, pairs))
    with torch.cuda.device_of(offsets):
        rope_position_gradients[(n_tiles,)](
            offsets,
            frequencies,
            axes,
            table,
            grad,
            to_offsets,
            parts,
            n_tokens,
            n_axes,
            pairs,
            rows,
            width,
            **LAUNCH_OPTIONS,
        )
    return to_offsets, parts.sum(0)


def _power_of_two(at_least: int) -> int:
    return 1 << max(at_least - 1, 0).bit_length()


def _tile(pairs: int) -> tuple[int, int]:
    """A tile's rows, each one head of one token, and its width in pairs."""
    width = _power_of_two(pairs)
    return max(_TILE_PAIRS // width, _ABREAST.value), width


@triton.jit(do_not_specialize=["q_heads", "k_heads", "n_tokens", "seq"])
def rope_rotate(
    xs: tl.tuple,
    outs: tl.tuple,
    table: tl.tensor,
    x_strides: tl.tuple,
    out_strides: tl.tuple,
    table_strides: tl.tuple,
    q_heads: tl.tensor,
    k_heads: tl.tensor,
    n_tokens: tl.tensor,
    seq: tl.tensor,
    PLANES: tl.constexpr,
    PER_HEAD: tl.constexpr,
    INTERLEAVED: tl.constexpr,
    TRANSPOSED: tl.constexpr,
    EVEN: tl.constexpr,
    PAIRS: tl.constexpr,
    REST: tl.constexpr,
    ROWS: tl.constexpr,
    WIDTH: tl.constexpr,
    REST_WIDTH: tl.constexpr,
) -> None:
    most_heads = tl.maximum(q_heads, k_heads)
    n_groups = tl.cdiv(most_heads, _GROUP)
    first_head = tl.program_id(0) % n_groups * _GROUP
    item, place, live = _tokens(tl.program_id(0) // n_groups, n_tokens, seq, ROWS, _ABREAST)
    pair = tl.arange(0, WIDTH)[None, :]
    table += item * table_strides[1] + place * table_strides[3] + pair.to(tl.int64) * table_strides[4]
    if not PER_HEAD:
        matrix = _load_matrix(table, table_strides[0], live & (pair < PAIRS), PLANES, TRANSPOSED)
    for index in range(0, tl.minimum(_GROUP, most_heads - first_head), _ABREAST):
        head = (first_head + index + tl.arange(0, ROWS)[:, None] % _ABREAST).to(tl.int64)
        if PER_HEAD:
            own = table + head * table_strides[2]
            matrix = _load_matrix(own, table_strides[0], live & (head < q_heads) & (pair < PAIRS), PLANES, TRANSPOSED)
        # Both loads come before either store, which the compiler could not move them past.
        present = (live & (head < q_heads), live & (head < k_heads))
        loaded: tl.tuple = ()
        for i in tl.static_range(len(xs)):
            source = _rows(xs[i], x_strides[i], item, head, place, EVEN)
            loaded = loaded + (_load_pairs(source, x_strides[i][3], present[i], INTERLEAVED, PAIRS, WIDTH),)  # noqa: RUF005
        for i in tl.static_range(len(xs)):
            a, b = loaded[i]
            a, b = matrix[0] * a + matrix[1] * b, matrix[2] * a + matrix[3] * b
            target = _rows(outs[i], out_strides[i], item, head, place, EVEN)
            _store_pairs(target, out_strides[i][3], present[i], a, b, INTERLEAVED, PAIRS, WIDTH)
            if REST > 0:
                rest = tl.arange(0, REST_WIDTH)[None, :]
                channel = (2 * PAIRS + rest).to(tl.int64)
                source = _rows(xs[i], x_strides[i], item, head, place, EVEN)
                values = tl.load(source + channel * x_strides[i][3], present[i] & (rest < REST))
                tl.store(target + channel * out_strides[i][3], values, present[i] & (rest < REST))


@triton.jit(do_not_specialize=["table_heads", "group", "n_tokens", "seq"])
def rope_table_gradient(
    x: tl.tensor,
    grad: tl.tensor,
    out: tl.tensor,
    x_strides: tl.tuple,
    grad_strides: tl.tuple,
    table_heads: tl.tensor,
    group: tl.tensor,
    n_tokens: tl.tensor,
    seq: tl.tensor,
    PLANES: tl.constexpr,
    INTERLEAVED: tl.constexpr,
    PAIRS: tl.constexpr,
    ROWS: tl.constexpr,
    WIDTH: tl.constexpr,
) -> None:
    table_head = (tl.program_id(0) % table_heads).to(tl.int64)
    item, place, live = _tokens(tl.program_id(0) // table_heads, n_tokens, seq, ROWS, 1)
    m00 = tl.zeros((ROWS, WIDTH), out.dtype.element_ty)
    m01, m10, m11 = m00, m00, m00
    for index in range(group):
        source = _rows(x, x_strides, item, table_head + index, place)
        upstream = _rows(grad, grad_strides, item, table_head + index, place)
        a, b = _load_pairs(source, x_strides[3], live, INTERLEAVED, PAIRS, WIDTH)
        to_a, to_b = _load_pairs(upstream, grad_strides[3], live, INTERLEAVED, PAIRS, WIDTH)
        m00, m01, m10, m11 = m00 + to_a * a, m01 + to_a * b, m10 + to_b * a, m11 + to_b * b
    planes = (m00 + m11, m10 - m01) if PLANES == 2 else (m00, m01, m10, m11)
    pair = tl.arange(0, WIDTH)[None, :]
    out += ((item * table_heads + table_head) * seq + place) * PAIRS + pair
    for plane in tl.static_range(PLANES):
        tl.store(out + n_tokens.to(tl.int64) * table_heads * PAIRS * plane, planes[plane], live & (pair < PAIRS))


@triton.jit
def _tokens(
    tile: tl.tensor, n_tokens: tl.tensor, seq: tl.tensor, ROWS: tl.constexpr, ABREAST: tl.constexpr
) -> tl.tuple:
    """For each row of a tile, ABREAST to a token: its item, its place in the sequence, and whether it exists."""
    token = tile * (ROWS // ABREAST) + tl.arange(0, ROWS)[:, None] // ABREAST
    return (token // seq).to(tl.int64), (token % seq).to(tl.int64), token < n_tokens


@triton.jit
def _rows(
    x: tl.tensor, strides: tl.tuple, item: tl.tensor, head: tl.tensor, place: tl.tensor, EVEN: tl.constexpr = False
) -> tl.tensor:
    offset = item * strides[0] + place * strides[2] + head * strides[1]
    if EVEN:  # changes nothing, but lets the compiler move a narrow head's pair as one vector
        offset = offset // 2 * 2
    return x + offset


@triton.jit
def _load_matrix(
    table: tl.tensor, plane_stride: tl.tensor, live: tl.tensor, PLANES: tl.constexpr, TRANSPOSED: tl.constexpr
) -> tl.tuple:
    m00 = tl.load(table, live, other=0)
    if PLANES == 4:
        m01 = tl.load(table + plane_stride, live, other=0)
        m10 = tl.load(table + plane_stride + plane_stride, live, other=0)
        m11 = tl.load(table + plane_stride + plane_stride + plane_stride, live, other=0)
    else:
        if PLANES == 1:
            m00, m10 = tl.cos(m00), tl.sin(m00)
        else:
            m10 = tl.load(table + plane_stride, live, other=0)
        m01, m11 = -m10, m00
    if TRANSPOSED:
        m01, m10 = m10, m01
    return m00, m01, m10, m11


@triton.jit
def _load_pairs(
    rows: tl.tensor,
    stride: tl.tensor,
    live: tl.tensor,
    INTERLEAVED: tl.constexpr,
    PAIRS: tl.constexpr,
    WIDTH: tl.constexpr,
) -> tl.tuple:
    WIDE: tl.constexpr = tl.float64 if rows.dtype.element_ty == tl.float64 else tl.float32
    if INTERLEAVED:
        channel = tl.arange(0, 2 * WIDTH)[None, :]
        both = tl.load(rows + channel.to(tl.int64) * stride, live & (channel < 2 * PAIRS)).to(WIDE)
        a, b = tl.split(both.reshape(rows.shape[0], WIDTH, 2))
    else:
        pair = tl.arange(0, WIDTH)[None, :]
        a = tl.load(rows + pair.to(tl.int64) * stride, live & (pair < PAIRS)).to(WIDE)
        b = tl.load(rows + (PAIRS + pair).to(tl.int64) * stride, live & (pair < PAIRS)).to(WIDE)
    return a, b


@triton.jit
def _store_pairs(
    rows: tl.tensor,
    stride: tl.tensor,
    live: tl.tensor,
    a: tl.tensor,
    b: tl.tensor,
    INTERLEAVED: tl.constexpr,
    PAIRS: tl.constexpr,
    WIDTH: tl.constexpr,
) -> None:
    if INTERLEAVED:
        channel = tl.arange(0, 2 * WIDTH)[None, :]
        both = tl.join(a, b).reshape(rows.shape[0], 2 * WIDTH)
        tl.store(rows + channel.to(tl.int64) * stride, both, live & (channel < 2 * PAIRS))
    else:
        pair = tl.arange(0, WIDTH)[None, :]
        tl.store(rows + pair.to(tl.int64) * stride, a, live & (pair < PAIRS))
        tl.store(rows + (PAIRS + pair).to(tl.int64) * stride, b, live & (pair < PAIRS))


@triton.jit(do_not_specialize=["n_tokens"])
def rope_positions(
    offsets: tl.tensor,
    frequencies: tl.tensor,
    axes: tl.tensor,
    table: tl.tensor,
    n_tokens: tl.tensor,
    N_AXES: tl.constexpr,
    PAIRS: tl.constexpr,
    ROWS: tl.constexpr,
    WIDTH: tl.constexpr,
) -> None:
    token = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)[:, None]
    pair = tl.arange(0, WIDTH)[None, :]
    live = (token < n_tokens) & (pair < PAIRS)
    axis = tl.load(axes + pair, pair < PAIRS, other=-1)
    offset = tl.load(offsets + token * N_AXES + axis, live & (axis >= 0) & (axis < N_AXES), other=0)
    angle = offset * (tl.load(frequencies + pair, pair < PAIRS, other=0) * _PI)
    tl.store(table + token * PAIRS + pair, tl.cos(angle), live)
    tl.store(table + (n_tokens + token) * PAIRS + pair, tl.sin(angle), live)


@triton.jit(do_not_specialize=["n_tokens"])
def rope_position_gradients(
    offsets: tl.tensor,
    frequencies: tl.tensor,
    axes: tl.tensor,
    table: tl.tensor,
    grad: tl.tensor,
    to_offsets: tl.tensor,
    to_frequencies: tl.tensor,
    n_tokens: tl.tensor,
    N_AXES: tl.constexpr,
    PAIRS: tl.constexpr,
    ROWS: tl.constexpr,
    WIDTH: tl.constexpr,
) -> None:
    tile = tl.program_id(0).to(tl.int64)
    token = tile * ROWS + tl.arange(0, ROWS)[:, None]
    pair = tl.arange(0, WIDTH)[None, :]
    live = (token < n_tokens) & (pair < PAIRS)
    cos_at, sin_at = token * PAIRS + pair, (n_tokens + token) * PAIRS + pair
    to_angle = tl.load(grad + sin_at, live, other=0) * tl.load(table + cos_at, live, other=0)
    to_angle -= tl.load(grad + cos_at, live, other=0) * tl.load(table + sin_at, live, other=0)
    axis = tl.load(axes + pair, pair < PAIRS, other=-1)
    offset = tl.load(offsets + token * N_AXES + axis, live & (axis >= 0) & (axis < N_AXES), other=0)
    tl.store(to_frequencies + tile * PAIRS + pair, tl.sum(to_angle * offset, 0, keep_dims=True) * _PI, pair < PAIRS)
    to_offset = to_angle * (tl.load(frequencies + pair, pair < PAIRS, other=0) * _PI)
    for own in tl.static_range(N_AXES):
        total = tl.sum(tl.where(axis == own, to_offset, 0), 1, keep_dims=True)
        tl.store(to_offsets + token * N_AXES + own, total, token < n_tokens)
