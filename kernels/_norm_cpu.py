"""The residual sum and layer norm in PyTorch."""

import torch.nn.functional as F
from torch import Tensor

STAYS_ON_DEVICE = True


def add_norm(x: Tensor, update: Tensor, weight: Tensor, bias: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    total = x + update
    return total, F.layer_norm(total, weight.shape, weight, bias, eps)
