"""A linear layer that multiplies in int16."""

from itertools import product

import numpy as np
import torch
from torch import Tensor, nn

from aligner.engine.model.int16.product import multiply, pack
from aligner.engine.model.int16.team import run_each
from aligner.engine.model.int16.tile import ROWS

_BLOCK_ROWS = 16 * ROWS  # rounded together, and then kept in the processor's cache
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
        results, starts = out.numpy(), range(0, len(rows), _BLOCK_ROWS)
        n_panels, n_parts = len(self._packed.panels), self._n_parts(len(starts), len(out))

        def work(task: tuple[int, int]) -> None:
            start, part = task
            block, first, end = slice(start, start + _BLOCK_ROWS), part * n_panels, (part + 1) * n_panels
            multiply(rows[block], self._packed, self._bias, results[block], first // n_parts, end // n_parts)

        run_each(work, list(product(starts, range(n_parts))))
        return out[: len(rows), : self.out_features].view(*x.shape[:-1], self.out_features)

    def _n_parts(self, n_blocks: int, n_rows: int) -> int:
        """Choose into how many parts to divide the columns, so that few rows still keep every thread busy."""
        n_threads = torch.get_num_threads()
        if n_blocks >= 4 * n_threads:
            return 1
        return max(1, min(n_threads, n_rows * self.in_features * self.out_features // _FEWEST_PRODUCTS))
