"""The read-out's layers, on tables of cells [batch, channels, tokens, frames] whose channels lie together.

`real` [batch, 1, tokens, frames or 1] is 1 in a cell that exists and 0 in padding. Triton takes float16 that needs no
gradient, and PyTorch the rest.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from aligner.kernels import _dispatch


def pair_rows(mixed: Tensor, of_token: Tensor, of_frame: Tensor, real: Tensor) -> Tensor:
    """The GELU of four terms: the first half of a position's channels, the second half of the next's, and two biases.

    `mixed` is [batch, tokens + 1, frames, 2 * channels], and the biases are [batch, tokens or frames, channels].
    """
    if _is_for_triton(mixed):
        from aligner.kernels import _cells_triton

        return _cells_triton.pair_rows(mixed, of_token, of_frame, real)
    channels = of_token.shape[2]
    x = mixed[:, :-1, :, :channels] + mixed[:, 1:, :, channels:]
    x += of_token[:, :, None]
    x += of_frame[:, None]
    return F.gelu(x).permute(0, 3, 1, 2) * real


def add_convolved(x: Tensor, layer: nn.Conv2d, real: Tensor) -> Tensor:
    """`x + gelu(layer(x)) * real`."""
    if _is_for_triton(x):
        from aligner.kernels import _cells_triton

        return _cells_triton.convolve(x, layer, real)
    return torch.addcmul(x, F.gelu(layer(x)), real)


def convolve(x: Tensor, layer: nn.Conv2d) -> Tensor:
    """`layer(x)` in float32."""
    if _is_for_triton(x):
        from aligner.kernels import _cells_triton

        return _cells_triton.convolve(x, layer, None)
    return layer(x).float()


def _is_for_triton(x: Tensor) -> bool:
    return _dispatch.uses_triton(x) and x.dtype == torch.float16 and not torch.is_grad_enabled()
