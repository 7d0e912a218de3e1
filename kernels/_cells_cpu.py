"""The read-out's layers in PyTorch."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

STAYS_ON_DEVICE = True


def pair_rows(mixed: Tensor, of_token: Tensor, of_frame: Tensor, real: Tensor) -> Tensor:
    channels = of_token.shape[2]
    x = mixed[:, :-1, :, :channels] + mixed[:, 1:, :, channels:]
    x += of_token[:, :, None]
    x += of_frame[:, None]
    return F.gelu(x).permute(0, 3, 1, 2) * real


def convolve(x: Tensor, layer: nn.Conv2d, real: Tensor | None) -> Tensor:
    return layer(x).float() if real is None else torch.addcmul(x, F.gelu(layer(x)), real)
