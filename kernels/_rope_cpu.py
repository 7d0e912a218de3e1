"""The RoPE ops on the CPU. Sines and cosines come from PyTorch, which vectorises them; numba does not."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numba import njit
from torch import Tensor

from aligner.kernels._dispatch import working_dtype


def rotate(xs: Sequence[Tensor], table: Tensor, interleaved: bool, transposed: bool) -> tuple[Tensor, ...]:
    table = table.detach()
    if len(table) == 1:
        table = torch.cat([table.cos(), table.sin()])
    planes = _array(table.contiguous())
    outs = []
    for x in xs:
        out = torch.empty_like(x, dtype=table.dtype, device="cpu")
        _rotate(_array(x), planes, interleaved, transposed, out.numpy())
        outs.append(out.to(x.device, x.dtype))
    return tuple(outs)


def table_gradient(xs: Sequence[Tensor], grads: Sequence[Tensor], shape: tuple[int, ...], interleaved: bool) -> Tensor:
    total = torch.zeros(shape, dtype=working_dtype(xs[0].dtype), device="cpu")
    for x, grad in zip(xs, grads, strict=True):
        _add_table_gradient(_array(x), _array(grad), interleaved, total.numpy())
    return total.to(xs[0].device)


def position_tables(offsets: Tensor, frequencies: Tensor, axes: Tensor) -> Tensor:
    table = torch.empty((2, *offsets.shape[:3], len(axes)), dtype=offsets.dtype, device="cpu")
    _angles(
        _array(offsets.flatten(0, 2)), _array(frequencies * math.pi), axes.cpu().numpy(), table[1].flatten(0, 2).numpy()
    )
    torch.cos(table[1], out=table[0])
    table[1].sin_()
    return table.to(offsets.device)


def position_gradients(
    offsets: Tensor, frequencies: Tensor, axes: Tensor, table: Tensor, grad: Tensor
) -> tuple[Tensor, Tensor]:
    to_offsets, to_frequencies = _position_gradients(
        _array(offsets.flatten(0, 2)),
        _array(frequencies),
        axes.cpu().numpy(),
        _array(table.flatten(1, 3)),
        _array(grad.flatten(1, 3)),
    )
    return torch.from_numpy(to_offsets).view(offsets.shape).to(offsets), torch.from_numpy(to_frequencies).to(offsets)


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().to("cpu", working_dtype(tensor.dtype)).numpy()


@njit(cache=True, nogil=True, inline="always")
def _channels(pair: int, pairs: int, interleaved: bool) -> tuple[np.uint64, np.uint64]:
    """Unsigned, which spares every access numba's test for a negative index."""
    first = 2 * pair if interleaved else pair
    return np.uint64(first), np.uint64(first + (1 if interleaved else pairs))


@njit(cache=True, nogil=True)
def _rotate(x: np.ndarray, table: np.ndarray, interleaved: bool, transposed: bool, out: np.ndarray) -> None:
    planes, table_batch, table_heads, seq, pairs = table.shape
    for item in range(x.shape[0]):
        for head in range(x.shape[1]):
            source, target = x[item, head], out[item, head]
            own = table[:, item % table_batch, head % table_heads]
            for token in range(seq):
                for pair in range(pairs):
                    if planes == 2:
                        m00, m10 = own[0, token, pair], own[1, token, pair]
                        m01, m11 = -m10, m00
                    else:
                        m00, m01 = own[0, token, pair], own[1, token, pair]
                        m10, m11 = own[2, token, pair], own[3, token, pair]
                    if transposed:
                        m01, m10 = m10, m01
                    first, second = _channels(pair, pairs, interleaved)
                    a, b = source[token, first], source[token, second]
                    target[token, first] = m00 * a + m01 * b
                    target[token, second] = m10 * a + m11 * b
                for channel in range(2 * pairs, x.shape[3]):
                    target[token, channel] = source[token, channel]


@njit(cache=True, nogil=True)
def _add_table_gradient(x: np.ndarray, grad: np.ndarray, interleaved: bool, total: np.ndarray) -> None:
    planes, table_batch, table_heads, seq, pairs = total.shape
    for item in range(x.shape[0]):
        for head in range(x.shape[1]):
            source, upstream = x[item, head], grad[item, head]
            own = total[:, item % table_batch, head % table_heads]
            for token in range(seq):
                for pair in range(pairs):
                    first, second = _channels(pair, pairs, interleaved)
                    a, b = source[token, first], source[token, second]
                    to_a, to_b = upstream[token, first], upstream[token, second]
                    if planes == 2:
                        own[0, token, pair] += to_a * a + to_b * b
                        own[1, token, pair] += to_b * a - to_a * b
                    else:
                        own[0, token, pair] += to_a * a
                        own[1, token, pair] += to_a * b
                        own[2, token, pair] += to_b * a
                        own[3, token, pair] += to_b * b


@njit(cache=True, nogil=True)
def _angles(offsets: np.ndarray, rates: np.ndarray, axes: np.ndarray, out: np.ndarray) -> None:
    for token in range(len(offsets)):
        for pair in range(len(axes)):
            out[token, pair] = offsets[token, axes[pair]] * rates[pair] if 0 <= axes[pair] < offsets.shape[1] else 0


@njit(cache=True, nogil=True)
def _position_gradients(
    offsets: np.ndarray, frequencies: np.ndarray, axes: np.ndarray, table: np.ndarray, grad: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    to_offsets, to_frequencies = np.zeros_like(offsets), np.zeros(len(axes), np.float64)
    for token in range(len(offsets)):
        for pair in range(len(axes)):
            axis = axes[pair]
            if 0 <= axis < offsets.shape[1]:
                to_angle = grad[1, token, pair] * table[0, token, pair] - grad[0, token, pair] * table[1, token, pair]
                to_offsets[token, axis] += to_angle * frequencies[pair] * math.pi
                to_frequencies[pair] += to_angle * offsets[token, axis] * math.pi
    return to_offsets, to_frequencies
