"""Linear layers with 8-bit weights and a scale for each row: integers on a CPU, or float8 (e4m3)."""

import numba
import numpy as np
import torch
from torch import Tensor, nn

from aligner.engine.model.adapter import Update
from aligner.engine.model.private_ops import int8_product, packed_int8_linear
from aligner.kernels.linear import fp8_linear

_LARGEST = 127
_FP8 = torch.float8_e4m3fn
_LARGEST_FP8 = torch.finfo(_FP8).max


class Int8Linear(nn.Module):
    """Takes a float32 linear layer's place."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._weight, self._scales = _rounded(layer.weight)
        self._bias = (torch.zeros(layer.out_features) if layer.bias is None else layer.bias).detach().numpy()

    def forward(self, x: Tensor) -> Tensor:
        rows, scales = _rounded(x.flatten(0, -2))
        sums = int8_product(rows, self._weight.T)
        _widen(sums.numpy(), scales, self._scales, self._bias)
        return sums.view(torch.float32).unflatten(0, x.shape[:-1])


class Int7Linear(nn.Module):
    """For AVX2 without VNNI, which adds pairs of products in 16 bits: with weights of 7 bits, none overflows."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight, scales = _rounded(layer.weight, _LARGEST // 2)
        self._multiply = packed_int8_linear(weight, torch.from_numpy(scales))
        self._bias = torch.zeros(layer.out_features) if layer.bias is None else layer.bias.detach()

    def forward(self, x: Tensor) -> Tensor:
        rows, scales = _rounded(x.flatten(0, -2))
        sums = self._multiply(rows.view(torch.uint8).bitwise_xor_(128))
        return torch.addcmul(self._bias, sums, torch.from_numpy(scales)[:, None], out=sums).unflatten(0, x.shape[:-1])


def _rounded(rows: Tensor, largest: int = _LARGEST) -> tuple[Tensor, np.ndarray]:
    integers, scales = torch.empty(rows.shape, dtype=torch.int8), np.empty(len(rows), np.float32)
    _round(rows.detach().contiguous().numpy(), largest, integers.numpy(), scales)
    return integers, scales


@numba.njit(cache=True, nogil=True, fastmath=True)
def _round(rows: np.ndarray, largest: int, integers: np.ndarray, scales: np.ndarray) -> None:
    for i in range(len(rows)):
        row, out, bits, peak = rows[i], integers[i], rows[i].view(np.int32), np.int32(1 << 28)  # tiny, and not zero
        for j in range(len(row)):
            peak = max(peak, np.int32(bits[j] & 0x7FFFFFFF))  # without their signs, floats are in their bits' order
        gain = np.float32(largest) / np.int32(peak).view(np.float32)
        for j in range(len(row)):
            out[j] = np.int32(np.rint(row[j] * gain))
        scales[i] = 1 / gain


@numba.njit(cache=True, nogil=True, fastmath=True)
def _widen(sums: np.ndarray, row_scales: np.ndarray, column_scales: np.ndarray, bias: np.ndarray) -> None:
    """Leaves each float32 result in the bits of its sum."""
    for i in range(len(sums)):
        row, scale = sums[i], row_scales[i]
        for j in range(len(row)):
            row[j] = np.float32(np.float32(row[j]) * scale * column_scales[j] + bias[j]).view(np.int32)


class Fp8Linear(nn.Module):
    """Takes a linear layer's place, and is filled by `load_state_dict(assign=True)`."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias
        self.row_scales = nn.Parameter(torch.empty(layer.out_features, device="meta"))

    def forward(self, x: Tensor) -> Tensor:
        return fp8_linear(x, self.weight, self.row_scales, self.bias)


def narrowed(weight: Tensor, update: Update | None) -> tuple[Tensor, Tensor]:
    """The nearest float8 weight and its rows' scales, with room for `update` to be merged without saturating."""
    peaks = weight.abs().amax(1).float()
    if update:
        # Rounding may raise a weight by 1/16, and Cauchy-Schwarz bounds a row of the product. The bound is loose, but
        # a float keeps its relative precision, so spare room costs only among the row's very smallest weights.
        b, a = (factor.to(weight.device) for factor in (update.b, update.a))
        peaks = peaks * (17 / 16) + abs(update.scale) * b.norm(dim=1) * a.norm(dim=0).max()
    row_scales = peaks.clamp(min=1e-30) / _LARGEST_FP8
    return (weight / row_scales[:, None]).to(_FP8), row_scales
