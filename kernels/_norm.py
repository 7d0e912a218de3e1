"""A transformer's residual sum and the layer norm that follows it."""

import torch
from torch import Tensor, nn

from aligner.kernels import _dispatch


def add_norm(x: Tensor, update: Tensor, layer: nn.LayerNorm) -> tuple[Tensor, Tensor]:
    """`x + update`, and `layer` of that. `update` may lack leading axes. Gradients need PyTorch's own ops."""
    arguments = (x, update, layer.weight, layer.bias, layer.eps)
    return _dispatch.run(
        "norm", x, lambda kernels: kernels.add_norm(*arguments), suits_triton=not torch.is_grad_enabled()
    )
