"""Start the GPU's driver and libraries, and Triton, during imports. All take long, without the interpreter's lock.

Nothing here is needed: what is missing or fails is left for PyTorch and Triton to do, or to explain, in their own time.
"""

import ctypes
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from threading import Thread

_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_HOMES_OF_TRITON_KEY = ("triton.runtime.cache", "triton.compiler.compiler")  # from Triton 3.5 on, and before
_BLAS = "scipy.linalg.cython_blas"
_TURN_S = 2e-4


def start_gpu(device: str) -> list[Thread]:
    """Begin to make `device` ready, if it means a GPU that PyTorch may use, and give the threads that do so.

    A process that is forked from this one afterwards cannot use CUDA.
    """
    named = re.fullmatch(r"auto|cuda(?::(\d{1,2}))?", device)
    if not named or not _torch_has_cuda():
        return []
    try:
        driver = ctypes.CDLL(_DRIVER)
    except OSError:
        return []
    os.environ.setdefault("CUDA_MODULE_LOADING", "LAZY")  # as PyTorch asks, too late for a driver that has started
    number = int(named[1] or 0)
    context = Thread(target=_make_context, args=(driver, number))
    context.start()
    hashing = _hash_triton()
    with suppress(Exception):
        import_module("torch")
        libraries = Thread(target=_load_libraries, args=(number, hashing))
        libraries.start()
        _start_numba()
        return [context, *hashing, libraries]
    return [context, *hashing]


def _torch_has_cuda() -> bool:
    spec = find_spec("torch")
    return bool(spec and spec.origin and any(Path(spec.origin).parent.glob("lib/*torch_cuda.*")))


def _make_context(driver: ctypes.CDLL, number: int) -> None:
    """Make the GPU's primary context, which is the one that PyTorch takes. The driver gives 0 for success."""
    device, context = ctypes.c_int(), ctypes.c_void_p()
    if driver.cuInit(0) == 0 and driver.cuDeviceGet(ctypes.byref(device), number) == 0:
        driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), device)


def _load_libraries(number: int, hashing: list[Thread]) -> None:
    """Have CUDA load cuBLAS, cuFFT and PyTorch's kernels, while our own modules are imported."""

    def load() -> None:
        import torch

        from aligner.cli.first_ops import call_first_ops

        if torch.cuda.is_available():
            call_first_ops(torch.device("cuda", number))

    for thread in hashing:  # two threads that each set the switch interval could leave it short
        thread.join()
    _with_short_turns(load)


def _start_numba() -> None:
    """Have Numba set itself up while CUDA loads. It would import SciPy's linear algebra, which no loop of ours uses."""
    import numpy as np

    from aligner.engine.table import covered

    is_hidden = sys.modules.setdefault(_BLAS, None) is None  # type: ignore[arg-type]
    try:
        covered(np.array([[0, 1]]), 1)
    finally:
        if is_hidden:
            del sys.modules[_BLAS]


def _hash_triton() -> list[Thread]:
    """Have Triton hash its own library, of up to 500 MB, as it must before it can find a kernel in its cache."""
    for home in _HOMES_OF_TRITON_KEY:
        with suppress(Exception):  # a broken Triton raises many kinds, and the kernels' first call reports them
            thread = Thread(target=_with_short_turns, args=(import_module(home).triton_key,))
            thread.start()
            return [thread]
    return []


def _with_short_turns(work: Callable[[], object]) -> None:
    """Do work that needs the interpreter's lock a thousand times. Python would make it wait 5 ms for each."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_TURN_S)
    with suppress(Exception):
        work()
    sys.setswitchinterval(usual)
