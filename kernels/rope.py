"""Rotary position embedding: rotation by a table, and tables built from learned positions.

Inside, every tensor is [batch, heads, seq, dim] and every table is [planes, batch, heads, seq, pairs].
The planes are one angle, its cosine and sine, or the four entries of a matrix, row by row.
"""

from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from aligner.kernels import _dispatch

__all__ = ["CosSin", "position_tables", "rotate", "rotate_qk"]

Layout = Literal["bhsd", "bshd"]
_MAX_AXES = 3


@dataclass(frozen=True)
class CosSin:
    """A table of cosines `values[0]` and sines `values[1]`, each shaped like a table of angles."""

    values: Tensor


def rotate(
    x: Tensor, angles: Tensor | CosSin, *, layout: Layout = "bhsd", interleaved: bool = False, matrices: bool = False
) -> Tensor:
    """Turns each pair (a, b) of `x`'s channels into (a cos - b sin, a sin + b cos).

    `x` is [batch, heads, seq, dim], or [batch, seq, heads, dim] with `layout="bshd"`. `angles` is
    [seq, pairs], or has `x`'s three leading axes, in the same order, where batch and heads may be 1.
    Pair i is channels (i, pairs + i), or (2i, 2i + 1) if `interleaved`. Channels past 2 * pairs are copied.
    With `matrices`, `angles` has two more axes, [..., 2, 2], and each matrix multiplies its pair.
    """
    return _rotate((x,), angles, layout, interleaved, matrices)[0]


def rotate_qk(
    q: Tensor,
    k: Tensor,
    angles: Tensor | CosSin,
    *,
    layout: Layout = "bhsd",
    interleaved: bool = False,
    matrices: bool = False,
) -> tuple[Tensor, Tensor]:
    """`rotate` for queries and keys in one launch. Their head counts may differ if all heads share the table."""
    q, k = _rotate((q, k), angles, layout, interleaved, matrices)
    return q, k


def position_tables(offsets: Tensor, frequencies: Tensor, axes: Tensor) -> CosSin:
    """A table for each token and head, in which pair i turns by offsets[..., axes[i]] * frequencies[i] * π.

    `offsets` is [batch, heads, seq, n_axes], or in the other layout, with at most three axes. `frequencies`
    and `axes` are [pairs]. A pair whose axis is not one of the offsets' does not turn.
    """
    _dispatch.check_float("offsets", offsets)
    _dispatch.check_float("frequencies", frequencies)
    if offsets.ndim != 4 or not 1 <= offsets.shape[3] <= _MAX_AXES:
        raise ValueError(f"offsets must be [batch, heads, seq, 1 to {_MAX_AXES}], not {list(offsets.shape)}")
    if frequencies.ndim != 1 or len(frequencies) == 0:
        raise ValueError(f"frequencies must be [pairs], not {list(frequencies.shape)}")
    axes = _dispatch.integers("axes", axes, len(frequencies), offsets.device)
    dtype = _dispatch.working_dtype(offsets.dtype)
    offsets, frequencies = offsets.to(dtype).contiguous(), frequencies.to(offsets.device, dtype).contiguous()
    return CosSin(_Positions.apply(offsets, frequencies, axes))


def _rotate(
    xs: tuple[Tensor, ...], angles: Tensor | CosSin, layout: Layout, interleaved: bool, matrices: bool
) -> tuple[Tensor, ...]:
    if layout not in ("bhsd", "bshd"):
        raise ValueError(f"layout must be 'bhsd' or 'bshd', not {layout!r}")
    for x in xs:
        _dispatch.check_float("a tensor to rotate", x)
        if x.ndim != 4:
            raise ValueError(f"a tensor to rotate must have four axes, not shape {list(x.shape)}")
    table = _planes(angles, matrices).to(xs[0].device, _dispatch.working_dtype(xs[0].dtype))
    if layout == "bshd":
        xs = tuple(x.transpose(1, 2) for x in xs)
    if table.ndim == 3:
        table = table[:, None, None]
    elif layout == "bshd":
        table = table.transpose(2, 3)
    _check_fit(xs, table)
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in (table, *xs)):
        outs = _Rotation.apply(interleaved, table, *xs)
    else:
        outs = _turn(xs, table, interleaved, transposed=False)
    return tuple(out.transpose(1, 2) for out in outs) if layout == "bshd" else outs


def _planes(angles: Tensor | CosSin, matrices: bool) -> Tensor:
    if isinstance(angles, CosSin):
        if matrices or angles.values.shape[:1] != (2,):
            raise ValueError("a CosSin holds values [2, ..., pairs], and does not go with matrices=True")
        table = angles.values
    elif matrices:
        if angles.shape[-2:] != (2, 2):
            raise ValueError(f"a table of matrices must be [..., pairs, 2, 2], not {list(angles.shape)}")
        table = angles.flatten(-2).movedim(-1, 0)
    else:
        table = angles[None]
    _dispatch.check_float("the table", table)
    if table.ndim not in (3, 5):
        raise ValueError(f"the table must be [seq, pairs] or have batch and heads too, not {list(table.shape[1:])}")
    return table


def _check_fit(xs: tuple[Tensor, ...], table: Tensor) -> None:
    _, table_batch, table_heads, table_seq, pairs = table.shape
    first = xs[0]
    for x in xs:
        batch, heads, seq, dim = x.shape
        if (batch, dim, x.dtype, x.device) != (first.shape[0], first.shape[3], first.dtype, first.device):
            raise ValueError("q and k must have the same batch, dim, dtype and device")
        if (
            table_batch not in (1, batch)
            or table_heads not in (1, heads)
            or table_seq != seq
            or not 0 < 2 * pairs <= dim
        ):
            raise ValueError(
                f"a table of [batch, heads, seq, pairs] = {list(table.shape[1:])} "
                f"does not fit a tensor of [batch, heads, seq, dim] = {list(x.shape)}"
            )


def _call(function: str, tensor: Tensor, *args: Any) -> Any:
    # An empty grid cannot be launched.
    return _dispatch.run(
        "rope", tensor, lambda kernels: getattr(kernels, function)(*args), suits_triton=tensor.numel() > 0
    )


def _turn(xs: tuple[Tensor, ...], table: Tensor, interleaved: bool, *, transposed: bool) -> tuple[Tensor, ...]:
    return _call("rotate", xs[0], xs, table, interleaved, transposed)


class _Rotation(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, interleaved: bool, table: Tensor, *xs: Tensor) -> tuple[Tensor, ...]:
        ctx.interleaved = interleaved
        ctx.save_for_backward(table, *(xs if ctx.needs_input_grad[1] else ()))
        return _turn(xs, table, interleaved, transposed=False)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        table, *xs = ctx.saved_tensors
        to_table = None
        if ctx.needs_input_grad[1]:
            # An angle gets its gradient by way of its cosine and sine.
            shape = (max(len(table), 2), *table.shape[1:])
            to_table = _call("table_gradient", grads[0], xs, grads, shape, ctx.interleaved)
            if len(table) == 1:
                to_table = to_table[1] * table.cos() - to_table[0] * table.sin()
        if not any(ctx.needs_input_grad[2:]):
            return None, to_table, *(None for _ in grads)
        return None, to_table, *_turn(grads, table, ctx.interleaved, transposed=True)


class _Positions(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, offsets: Tensor, frequencies: Tensor, axes: Tensor) -> Tensor:
        table = _call("position_tables", offsets, offsets, frequencies, axes)
        ctx.save_for_backward(offsets, frequencies, axes, table)
        return table

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        offsets, frequencies, axes, table = ctx.saved_tensors
        return *_call("position_gradients", offsets, offsets, frequencies, axes, table, grad.contiguous()), None
