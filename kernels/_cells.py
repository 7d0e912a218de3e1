"""The read-out's layers, on tables of cells [batch, channels, tokens, frames] whose channels lie together.

`real` [batch, 1, tokens, frames or 1] is 1 in a cell that exists and 0 in padding. Triton takes float16 that needs no
gradient, and PyTorch the rest.
"""

from collections.abc import Callable
from types import ModuleType

import torch
from torch import Tensor, nn

from aligner.kernels import _dispatch


def pair_rows(mixed: Tensor, of_token: Tensor, of_frame: Tensor, real: Tensor) -> Tensor:
    """The GELU of four terms: the first half of a position's channels, the second half of the next's, and two biases.

    `mixed` is [batch, tokens + 1, frames, 2 * channels], and the biases are [batch, tokens or frames, channels].
    """
    return _run(mixed, lambda kernels: kernels.pair_rows(mixed, of_token, of_frame, real))


def add_convolved(x: Tensor, layer: nn.Conv2d, real: Tensor) -> Tensor:
    """`x + gelu(layer(x)) * real`."""
    return _run(x, lambda kernels: kernels.convolve(x, layer, real))


def convolve(x: Tensor, layer: nn.Conv2d) -> Tensor:
    """`layer(x)` in float32."""
    return _run(x, lambda kernels: kernels.convolve(x, layer, None))


def _run(x: Tensor, call: Callable[[ModuleType], Tensor]) -> Tensor:
    suits = x.dtype == torch.float16 and not torch.is_grad_enabled() and _dispatch.multiplies_fast(x)
    return _dispatch.run("cells", x, call, suits_triton=suits)
