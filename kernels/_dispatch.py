"""Checks that the ops share, and the choice between an op's Triton kernels and its CPU path.

An op named `x` has two modules with the same functions, `_x_triton` and `_x_cpu`, and calls them through `run`. The
CPU path takes tensors on any device and answers on that device. If it is all PyTorch and never waits for a GPU, so
that a CUDA graph can hold it, its module sets `STAYS_ON_DEVICE`.
"""

import logging
import re
import threading
from collections.abc import Callable
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import TypeVar

import torch
from torch import Tensor

from aligner.kernels._launchers import load_launchers_in_turn

T = TypeVar("T")

FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)

# Given to every launch: Triton 3.9 warns the user about any that leaves this to the default.
LAUNCH_OPTIONS = {"enable_fp_fusion": True}

_OLDEST_TRITON, _OLDEST_GPU = (3, 4), (7, 0)
_OLDEST_FOR_PRODUCTS = (8, 0)

_log = logging.getLogger("aligner")
_failed: set[tuple[str, torch.device]] = set()
_unsaid = threading.Lock()  # taken for good by the first warning
_thread = threading.local()


def run(op: str, tensor: Tensor, call: Callable[[ModuleType], T], *, suits_triton: bool = True) -> T:
    """`call` of the op's Triton module if that works where `tensor` is, and otherwise of its CPU module.

    Whether a kernel compiles and fits depends on Triton's version and on the GPU, so the first launch is the test.
    """
    if suits_triton and uses_triton(tensor) and not (_failed and (op, tensor.device) in _failed):
        try:
            return call(_module(f"_{op}_triton"))
        except torch.cuda.OutOfMemoryError:
            raise
        except Exception as error:  # Triton's compiler, the C compiler and the driver each raise their own kinds
            _give_up(op, tensor.device, error)
    kernels = _module(f"_{op}_cpu")
    if not getattr(kernels, "STAYS_ON_DEVICE", False):
        _thread.host_calls = host_calls() + 1
    return call(kernels)


def host_calls() -> int:
    """How many of this thread's calls took a path that a CUDA graph cannot hold."""
    return getattr(_thread, "host_calls", 0)


def uses_triton(tensor: Tensor) -> bool:
    """The one place that asks, so that tests can send CPU tensors to Triton's interpreter."""
    return tensor.is_cuda and _has_triton(tensor.device)


def multiplies_fast(tensor: Tensor) -> bool:
    """Whether Triton's matrix products are worth having there. Before Ampere they use no tensor cores; PyTorch's do."""
    return not tensor.is_cuda or _capability(tensor.device) >= _OLDEST_FOR_PRODUCTS


def is_hopper(device: torch.device) -> bool:
    """Whether Triton works there, on a GPU of the H100's generation."""
    return device.type == "cuda" and _capability(device)[0] == 9 and _has_triton(device)


@cache
def _capability(device: torch.device) -> tuple[int, int]:
    return torch.cuda.get_device_capability(device)


@cache
def _has_triton(device: torch.device) -> bool:
    if obstacle := _obstacle(device):
        _warn_once(f"Triton cannot be used ({obstacle}), so kernels take their slower CPU path; the rest is on the GPU")
    return not obstacle


def _obstacle(device: torch.device) -> str | None:
    if (capability := torch.cuda.get_device_capability(device)) < _OLDEST_GPU:
        return "the GPU has compute capability {}.{}, and it needs {}.{}".format(*capability, *_OLDEST_GPU)
    try:
        import triton

        if tuple(map(int, re.findall(r"\d+", triton.__version__)[:2])) < _OLDEST_TRITON:
            return f"it is version {triton.__version__}, and the kernels need the one of PyTorch 2.8 or later"
        triton.runtime.driver.active.get_current_target()  # builds Triton's bridge to the driver with a C compiler
        load_launchers_in_turn(triton.runtime.driver.active)
    except Exception as error:
        missing = isinstance(error, ModuleNotFoundError) and error.name == "triton"
        return "it is not installed" if missing else _cause(error)
    return None


def _give_up(op: str, device: torch.device, error: Exception) -> None:
    _failed.add((op, device))
    _log.debug(f"Triton cannot run the {op} kernel on {device}", exc_info=error)
    _warn_once(f"Triton cannot run the {op} kernel here ({_cause(error)}); any such kernel takes its slower CPU path")


def _cause(error: Exception) -> str:
    """A compiler's message starts with source code and ends with the cause."""
    last_line = str(error).strip().rpartition("\n")[2].strip()
    return last_line if 0 < len(last_line) <= 200 and last_line != "^" else type(error).__name__


def _warn_once(message: str) -> None:
    if _unsaid.acquire(blocking=False):
        _log.warning(message)


@cache
def _module(name: str) -> ModuleType:
    return import_module(f"aligner.kernels.{name}")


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
