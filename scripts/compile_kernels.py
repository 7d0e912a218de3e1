"""Compile the Triton kernels for GPUs that are not here: `python scripts/compile_kernels.py 75 80 89 90`.

It calls each op as the aligner does, with a driver that names the compute capability and launches nothing. So it shows
that the installed Triton accepts a kernel and how much shared memory it needs, but not that its results are right.
"""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch
import triton
from torch import nn
from triton.backends.compiler import GPUTarget

from aligner.kernels import _attention, _cells, _mel, _norm, dtw, linear, median, merge, mix, rope, viterbi

FP8 = torch.float8_e4m3fn


def half(*shape: int) -> torch.Tensor:
    return torch.zeros(shape, dtype=torch.float16)


def rope_and_its_gradients() -> None:
    with torch.enable_grad():
        x, offsets = half(2, 4, 48, 12).requires_grad_(), torch.zeros(2, 4, 48, 2, requires_grad=True)
        table = rope.position_tables(offsets, torch.ones(6, requires_grad=True), torch.arange(6) % 2)
        sum(rope.rotate_qk(x, x, table)).sum().backward()


def read_out() -> None:
    real = half(2, 1, 8, 200)
    x = _cells.pair_rows(half(2, 9, 200, 32), half(2, 8, 16), half(2, 200, 16), real)
    _cells.add_convolved(x, nn.Conv2d(16, 16, (3, 5), padding=(1, 2)).half(), real)
    _cells.convolve(x, nn.Conv2d(16, 4, (1, 3), padding=(0, 1)).half())


def coarse_path(n_letters: int) -> None:
    cuts, letters = torch.tensor([[0, 0], [200, n_letters]]), torch.ones(n_letters).long()
    costs, centres = torch.ones(n_letters + 1), torch.zeros(200).long()
    viterbi.viterbi(half(200, 38), letters, costs, cuts, centres, 1024, torch.zeros(200, 2), letters)


SIZES = torch.tensor([5, 7])
OPS: dict[str, Callable[[], Any]] = {
    "median": lambda: [median.median_filter(torch.zeros(2, 8, n), width, SIZES) for n, width in ((200, 3), (201, 7))],
    "dtw": lambda: [dtw.dtw(torch.zeros(2, 40, 200), SIZES, SIZES, rows) for rows in (None, half(2, 40).bool())],
    "viterbi": lambda: [coarse_path(n_letters) for n_letters in (10, 100, 1000)],
    "rope": rope_and_its_gradients,
    "mix": lambda: mix.mix_attention(half(2, 24, 20, 64), half(2, 24, 200, 64), torch.zeros(24, 32), SIZES, SIZES),
    "merge": lambda: merge.merge_low_rank(half(384, 384), half(384, 8), half(8, 384), seed=0),
    "linear": lambda: linear.fp8_linear(half(16, 384), half(384, 384).to(FP8), torch.ones(384), half(384)),
    "norm": lambda: _norm.add_norm(half(2, 8, 384), half(8, 384), nn.LayerNorm(384).half()),
    "cells": read_out,
    "attention": lambda: [
        _attention.attend(half(2, 8, n, 64), half(2, 8, 200, 64), half(2, 8, 200, 64), bias)
        for n, bias in ((200, None), (1, half(2, 200)))
    ],
    "mel": lambda: _mel.log_mel(torch.zeros(999), torch.tensor([[0], [999]]), 10, 160, torch.zeros(201, 80)),
}


def compile_for(capability: int) -> bool:
    """Prints a line for each op, and says whether all of them compiled."""
    shared_bytes, errors = [], []

    def compile_only(kernel: triton.JITFunction, grid: Any) -> Callable[..., None]:
        def launch(*args: Any, **options: Any) -> None:
            on_gpu = [
                arg if name != "INTERPRETED" else False for name, arg in zip(kernel.arg_names, args, strict=False)
            ]
            shared_bytes.append(kernel.run(*on_gpu, grid=grid, warmup=True, **options).metadata.shared)

        return launch

    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_device=lambda: capability,  # Triton keeps its kernels by device
            get_current_stream=lambda device: 0,
            get_current_target=lambda: GPUTarget("cuda", capability, 32),
        )
    )
    with ExitStack() as stack, torch.no_grad():
        stack.enter_context(patch.object(triton.JITFunction, "__getitem__", compile_only))
        for name, stand_in in {
            "_dispatch.uses_triton": lambda tensor: True,
            "_dispatch._give_up": lambda op, device, error: errors.append((op, error)),
            "_dispatch.multiplies_fast": lambda tensor: capability >= 80,
            "_tiles.uses_tma": lambda device: capability == 90,
            "linear._has_fp8_units": lambda device: capability >= 89,
        }.items():
            stack.enter_context(patch(f"aligner.kernels.{name}", stand_in))
        for name, call in OPS.items():
            shared_bytes.clear()
            call()
            own = [" ".join(str(error).split())[-200:] for op, error in errors if op == name]
            built = f"{len(shared_bytes)} compiled, {max(shared_bytes, default=0) / 1024:.0f} KB of shared memory"
            print(f"Triton {triton.__version__}, {capability}, {name}: {f'FAILED: {own[0]}' if own else built}")
    return not errors


if __name__ == "__main__":
    results = [compile_for(int(capability)) for capability in sys.argv[1:] or ["90"]]
    sys.exit(not all(results))
