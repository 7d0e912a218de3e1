"""The float8 linear layer without float8 tensor cores: the weight is widened for the length of the call."""

import numpy as np
import torch
import torch.nn.functional as F
from numba import njit
from torch import Tensor

STAYS_ON_DEVICE = True


@torch.no_grad()
def fp8_linear(x: Tensor, weight: Tensor, row_scales: Tensor, bias: Tensor | None) -> Tensor:
    wide = widen(weight, row_scales.detach(), x.dtype) if x.is_cpu else weight.to(x.dtype).mul_(row_scales[:, None])
    return F.linear(x, wide, bias)


def widen(weight: Tensor, row_scales: Tensor, dtype: torch.dtype) -> Tensor:
    """On the CPU, PyTorch's own cast takes longer than the product that follows it."""
    codes, scales = weight.view(torch.int8).numpy(), row_scales.numpy()
    if dtype == torch.bfloat16:
        wide = row_scales.new_empty(weight.shape, dtype=dtype)
        _to_bfloat16(codes, scales, wide.view(torch.int16).numpy())
        return wide
    wide = row_scales.new_empty(weight.shape)
    _to_float32(codes, scales, wide.numpy())
    return wide.to(dtype)


@njit(cache=True, nogil=True, inline="always")
def _value(code: int) -> np.float32:
    size = np.int32(code & 0x7F)
    normal = np.int32((size << 20) + (120 << 23)).view(np.float32)
    value = np.float32(size) * np.float32(2.0**-9) if size < 8 else normal
    value = np.float32(np.nan) if size == 0x7F else value
    return -value if code < 0 else value


@njit(cache=True, nogil=True)
def _to_float32(codes: np.ndarray, scales: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(codes)):
        source, scale, target = codes[row], scales[row], out[row]
        for column in range(len(source)):
            target[column] = _value(source[column]) * scale


@njit(cache=True, nogil=True)
def _to_bfloat16(codes: np.ndarray, scales: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(codes)):
        source, scale, target = codes[row], scales[row], out[row]
        for column in range(len(source)):
            bits = np.float32(_value(source[column]) * scale).view(np.int32)
            target[column] = np.int32(bits + 0x8000) >> 16
