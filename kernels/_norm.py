"""A transformer's residual sum and the layer norm that follows it."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from aligner.kernels import _dispatch


def add_norm(x: Tensor, update: Tensor, layer: nn.LayerNorm) -> tuple[Tensor, Tensor]:
    """`x + update`, and `layer` of that. `update` may lack leading axes. Gradients need PyTorch's own ops."""
    if _dispatch.uses_triton(x) and not torch.is_grad_enabled():
        from aligner.kernels import _norm_triton

        return _norm_triton.add_norm(x.contiguous(), update.contiguous(), layer.weight, layer.bias, layer.eps)
    total = x + update
    return total, F.layer_norm(total, layer.normalized_shape, layer.weight, layer.bias, layer.eps)
