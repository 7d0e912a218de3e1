"""Attention in PyTorch."""

import torch.nn.functional as F
from torch import Tensor

STAYS_ON_DEVICE = True


def attend(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None) -> Tensor:
    return F.scaled_dot_product_attention(queries, keys, values, None if bias is None else bias[:, None, None])
