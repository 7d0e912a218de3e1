"""Linear layers that hold their weights as float8 (e4m3), with a scale for each row."""

import torch
from torch import Tensor, nn

from aligner.engine.model.adapter import Update
from aligner.kernels.linear import fp8_linear

_FP8 = torch.float8_e4m3fn
_LARGEST = torch.finfo(_FP8).max


class Fp8Linear(nn.Module):
    """Takes a linear layer's place, and is filled by `load_state_dict(assign=True)`."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias
        self.row_scales = nn.Parameter(torch.empty(layer.out_features, device="meta"))

    def forward(self, x: Tensor) -> Tensor:
        return fp8_linear(x, self.weight, self.row_scales, self.bias)


def narrowed(weight: Tensor, update: Update | None) -> tuple[Tensor, Tensor]:
    """The nearest float8 weight and its rows' scales, with room for `update` to be merged without saturating."""
    peaks = weight.abs().amax(1).float()
    if update:
        # Rounding may raise a weight by 1/16, and Cauchy-Schwarz bounds a row of the product. The bound is loose, but
        # a float keeps its relative precision, so spare room costs only among the row's very smallest weights.
        b, a = (factor.to(weight.device) for factor in (update.b, update.a))
        peaks = peaks * (17 / 16) + abs(update.scale) * b.norm(dim=1) * a.norm(dim=0).max()
    row_scales = peaks.clamp(min=1e-30) / _LARGEST
    return (weight / row_scales[:, None]).to(_FP8), row_scales
