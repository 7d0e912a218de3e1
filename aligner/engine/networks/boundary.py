"""The boundary decoder: a small transformer that looks at 240 ms either side of a boundary and moves it."""

from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from aligner.engine.timing.bands import BAND, N_FEATURES, SOUNDS
from aligner.kernels._norm import add_norm
from aligner.kernels.rope import position_tables, rotate_qk

POSITIONS = ("rope", "learned", "none")
_WIDTH, _HEADS, _LAYERS = 48, 4, 2
_PAIRS = _WIDTH // _HEADS // 2


class BoundaryDecoder(nn.Module):
    """`positions` is how attention is told about time: "rope", "learned" (offsets for each step and head) or "none"."""

    def __init__(self, positions: str = "rope") -> None:
        super().__init__()
        self.positions = positions
        self.embed = nn.Linear(N_FEATURES, _WIDTH)
        self.near = nn.Linear(3 * _WIDTH, _WIDTH)
        self.sound = nn.Embedding(len(SOUNDS) + 1, _WIDTH)
        self.style = nn.Parameter(torch.zeros(_WIDTH))
        self.blocks = nn.ModuleList(_Block(positions) for _ in range(_LAYERS))
        self.norm = nn.LayerNorm(_WIDTH)
        self.out = nn.Linear(_WIDTH, 2)
        nn.init.zeros_(self.sound.weight)

    def forward(self, features: Tensor, sounds: Tensor, style: Tensor | None = None) -> Tensor:
        """[bands, 2, steps]: log probability that the word before ends, and the word after starts, at each step."""
        x = self.embed(features) + self.sound(sounds)[:, None]
        if style is not None:
            x = x + style[:, None, None] * self.style
        around = F.pad(x, (0, 0, 2, 2))
        update = F.gelu(self.near(torch.cat([around[:, :-4], x, around[:, 4:]], -1)))
        for block in self.blocks:
            x, update = block(x, update)
        return self.out(add_norm(x, update, self.norm)[1]).transpose(1, 2).float().log_softmax(-1)


class _Block(nn.Module):
    def __init__(self, positions: str) -> None:
        super().__init__()
        self.positions = positions
        self.norm = nn.LayerNorm(_WIDTH)
        self.qkv = nn.Linear(_WIDTH, 3 * _WIDTH)
        self.out = nn.Linear(_WIDTH, _WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, 2 * _WIDTH), nn.GELU(), nn.Linear(2 * _WIDTH, _WIDTH)
        )
        if positions == "learned":
            self.shift = nn.Linear(_WIDTH, _HEADS)
            nn.init.zeros_(self.shift.weight)

    def forward(self, x: Tensor, update: Tensor) -> tuple[Tensor, Tensor]:
        """Takes and gives the residual stream with its last update, which the next layer norm adds."""
        x, h = add_norm(x, update, self.norm)
        q, k, v = self.qkv(h).unflatten(-1, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        steps = torch.arange(BAND, device=x.device, dtype=torch.float32)[:, None]
        frequencies = 0.5 ** torch.arange(1, _PAIRS + 1, device=x.device)  # half turns a step
        if self.positions == "rope":
            q, k = rotate_qk(q, k, steps * frequencies * torch.pi)
        elif self.positions == "learned":
            offsets = steps + self.shift(h).transpose(1, 2)[..., None]
            axes = torch.zeros(_PAIRS, dtype=torch.int32, device=x.device)
            q, k = rotate_qk(q, k, position_tables(offsets, frequencies, axes))
        found = ((q * q.shape[-1] ** -0.5) @ k.mT).softmax(-1) @ v  # too small for fused attention to pay
        norm, widen, gelu, narrow = self.mlp
        x, h = add_norm(x, self.out(found.transpose(1, 2).flatten(2)), cast(nn.LayerNorm, norm))
        return x, narrow(gelu(widen(h)))
