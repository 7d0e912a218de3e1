"""A linear layer that multiplies in int16."""

import numpy as np
import torch
from torch import Tensor, nn

from aligner.engine.model.int16.product import multiply, pack
from aligner.engine.model.int16.tile import ROWS
from aligner.engine.team import even_parts, n_threads, run_each

_FEWEST_PRODUCTS = 1 << 21  # that are worth waking a thread for


class Int16Linear(nn.Module):
    """Takes the place of a float32 linear layer with this `weight` and `bias`."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__()
        self.out_features, self.in_features = weight.shape
        self._packed = pack(weight.detach().contiguous().numpy())
        self._bias = np.zeros_like(self._packed.scales)
        if bias is not None:
            self._bias[: len(bias)] = bias.detach().numpy()

    def forward(self, x: Tensor) -> Tensor:
        rows = x.detach().reshape(x.shape[:-1].numel(), self.in_features).float().contiguous().numpy()
        out = torch.empty(len(rows) + -len(rows) % ROWS, len(self._bias), dtype=torch.float32)
        n_products = out.numel() * self.in_features
        n_parts = max(1, min(n_threads(), n_products // _FEWEST_PRODUCTS))
        results, n_panels = out.numpy(), len(self._packed.panels)

        def multiply_rows(tiles: range) -> None:
            some = slice(tiles.start * ROWS, tiles.stop * ROWS)
            multiply(rows[some], self._packed, self._bias, results[some], 0, n_panels)

        def multiply_columns(panels: range) -> None:
            multiply(rows, self._packed, self._bias, results, panels.start, panels.stop)

        # Each thread either reads all weights or rounds all rows.
        if 2 * len(rows) >= self.out_features:
            run_each(multiply_rows, even_parts(len(out) // ROWS, n_parts))
        else:
            run_each(multiply_columns, even_parts(n_panels, n_parts))
        return out[: len(rows), : self.out_features].view(*x.shape[:-1], self.out_features)
