"""What every op does before it picks a kernel."""

import torch
from torch import Tensor

FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)

# Given to every launch: Triton 3.9 warns the user about any that leaves this to the default.
LAUNCH_OPTIONS = {"enable_fp_fusion": True}


def uses_triton(tensor: Tensor) -> bool:
    """The one place that picks the path, so that tests can send CPU tensors to Triton's interpreter."""
    return tensor.is_cuda


def working_dtype(dtype: torch.dtype) -> torch.dtype:
    """Half precision is only a storage format: arithmetic on it is done in float32."""
    return torch.float64 if dtype == torch.float64 else torch.float32


def check_float(name: str, tensor: Tensor) -> None:
    if tensor.dtype not in FLOATS:
        raise TypeError(f"{name} must be float16, bfloat16, float32 or float64, not {tensor.dtype}")


def integers(name: str, values: Tensor, count: int, device: torch.device) -> Tensor:
    """`values` as contiguous int64 [count] on `device`. They are not read, which would wait for the GPU."""
    if values.is_floating_point() or values.is_complex() or values.dtype == torch.bool:
        raise TypeError(f"{name} must hold integers, not {values.dtype}")
    if values.shape != (count,):
        raise ValueError(f"{name} must have shape [{count}], not {list(values.shape)}")
    return values.to(device, torch.int64).contiguous()
