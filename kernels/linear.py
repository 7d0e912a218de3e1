"""A linear layer whose weight is scaled float8."""

from functools import cache

import torch
from torch import Tensor

from aligner.kernels import _dispatch

__all__ = ["fp8_linear"]

_DTYPES = (torch.float16, torch.bfloat16, torch.float32)


def fp8_linear(x: Tensor, weight: Tensor, row_scales: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x @ (weight * row_scales[:, None]).T + bias`, in the dtype of `x` [..., inputs]. It carries no gradient.

    `weight` [outputs, inputs] is float8_e4m3fn and `row_scales` float32. A GPU with float8 tensor cores rounds
    each row of `x` to float8 too, with a scale of that row's own. Other devices widen the weight instead.
    """
    _check(x, weight, row_scales, bias)
    weight, row_scales, bias = weight.contiguous(), row_scales.contiguous(), None if bias is None else bias.contiguous()
    suits = _dispatch.uses_triton(x) and _has_fp8_units(x.device) and x.numel() > 0 and weight.numel() > 0
    return _dispatch.run(
        "linear", x, lambda kernels: kernels.fp8_linear(x, weight, row_scales, bias), suits_triton=suits
    )


@cache
def _has_fp8_units(device: torch.device) -> bool:
    """Ada and later. AMD's GPUs number themselves differently, and most have another float8."""
    return torch.version.hip is None and torch.cuda.get_device_capability(device) >= (8, 9)


def _check(x: Tensor, weight: Tensor, row_scales: Tensor, bias: Tensor | None) -> None:
    if x.dtype not in _DTYPES or (bias is not None and bias.dtype != x.dtype):
        raise TypeError(f"x must be float16, bfloat16 or float32, and the bias the same; x is {x.dtype}")
    if (weight.dtype, row_scales.dtype) != (torch.float8_e4m3fn, torch.float32):
        raise TypeError(
            f"weight must be float8_e4m3fn and row_scales float32, not {weight.dtype} and {row_scales.dtype}"
        )
    if weight.ndim != 2 or x.shape[-1:] != weight.shape[1:]:
        raise ValueError(
            f"x and weight must have shapes [..., inputs] and [outputs, inputs], not {list(x.shape)} and "
            f"{list(weight.shape)}"
        )
    for name, tensor in (("row_scales", row_scales), ("bias", bias)):
        if tensor is not None and tensor.shape != weight.shape[:1]:
            raise ValueError(f"{name} must have shape [{len(weight)}], not {list(tensor.shape)}")
    if any(tensor is not None and tensor.device != x.device for tensor in (weight, row_scales, bias)):
        raise ValueError(f"weight, row_scales and bias must be on the device of x, {x.device}")
