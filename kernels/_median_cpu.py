"""The median filter on the CPU."""

import numpy as np
import torch
from numba import njit
from torch import Tensor

from aligner.kernels._dispatch import working_dtype
from aligner.kernels._network import median_network

_CHUNK = 256  # columns that pass through the network together, few enough to stay in the L1 cache


def median_filter(x: Tensor, width: int, lengths: Tensor | None) -> Tensor:
    n_items, n_steps = (1 if lengths is None else len(lengths)), x.shape[-1]
    rows = x.detach().to("cpu", working_dtype(x.dtype)).contiguous().view(n_items, -1, n_steps)
    ends = np.array([n_steps]) if lengths is None else lengths.cpu().numpy().clip(0, n_steps)
    out = torch.empty_like(rows)
    network = np.array([comparator[:2] for comparator in median_network(width)])
    _filter(rows.numpy(), ends, width, network, out.numpy())
    return out.view(x.shape).to(x.device, x.dtype)


@njit(cache=True, nogil=True)
def _filter(x: np.ndarray, lengths: np.ndarray, width: int, network: np.ndarray, out: np.ndarray) -> None:
    padded = np.empty(x.shape[2] + width - 1, x.dtype)
    wires = np.empty((width, _CHUNK), x.dtype)
    for item in range(x.shape[0]):
        length = lengths[item]
        for row in range(x.shape[1]):
            _copy(x[item, row, length:], out[item, row, length:])
            if length == 0:
                continue
            has_nan = _pad(x[item, row, :length], width // 2, padded)
            medians = out[item, row, :length]
            if width == 3:
                _medians_of_3(padded, medians)
            elif width == 7:
                _medians_of_7(padded, medians)
            else:
                _medians_by_network(padded, network, wires, medians)
            # Vector min and max drop a NaN. Putting it back afterwards keeps the usual case fast.
            if has_nan:
                for step in range(length + width - 1):
                    if np.isnan(padded[step]):
                        medians[max(step - width + 1, 0) : step + 1] = np.nan


@njit(cache=True, nogil=True)
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    """A loop, because numba's slice assignment does not vectorise."""
    for i in range(len(target)):
        target[i] = source[i]


@njit(cache=True, nogil=True)
def _pad(row: np.ndarray, half: int, padded: np.ndarray) -> bool:
    """Copies `row` with `half` reflected values on each side, and says whether it holds a NaN."""
    last = len(row) - 1
    middle = padded[half:]
    has_nan = False
    for step in range(len(row)):
        middle[step] = row[step]
        has_nan |= row[step] != row[step]
    for distance in range(1, half + 1):
        phase = distance % max(2 * last, 1)
        inward = min(phase, 2 * last - phase)
        padded[half - distance] = row[inward]
        middle[last + distance] = row[last - inward]
    return has_nan


@njit(cache=True, nogil=True, inline="always")
def _order(a: float, b: float) -> tuple[float, float]:
    return (a if a < b else b), (a if a > b else b)


@njit(cache=True, nogil=True, inline="always")
def _middle(a: float, b: float, c: float) -> float:
    low, high = _order(a, b)
    return _order(low, _order(high, c)[0])[1]


@njit(cache=True, nogil=True)
def _medians_of_3(padded: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = _middle(padded[i], padded[i + 1], padded[i + 2])


@njit(cache=True, nogil=True)
def _medians_of_7(padded: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        # The least and greatest of any five cannot be the median of seven, nor those of four that of five.
        a, b = _order(padded[i], padded[i + 1])
        c, d = _order(padded[i + 2], padded[i + 3])
        a, c = _order(a, c)
        b, d = _order(b, d)
        a, e = _order(a, padded[i + 4])
        e, d = _order(e, d)
        b, c = _order(b, c)
        e, f = _order(e, padded[i + 5])
        out[i] = _middle(_order(b, e)[1], _order(c, f)[0], padded[i + 6])


@njit(cache=True, nogil=True)
def _medians_by_network(padded: np.ndarray, network: np.ndarray, wires: np.ndarray, out: np.ndarray) -> None:
    for first in range(0, len(out), _CHUNK):
        count = min(_CHUNK, len(out) - first)
        for wire in range(len(wires)):
            _copy(padded[first + wire :], wires[wire, :count])
        for comparator in range(len(network)):
            low, high = wires[network[comparator, 0]], wires[network[comparator, 1]]
            for i in range(count):
                low[i], high[i] = _order(low[i], high[i])
        _copy(wires[len(wires) // 2], out[first : first + count])
