"""The boundary decoder: a small transformer that looks at 240 ms either side of a boundary and moves it."""

from typing import NamedTuple, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from aligner.engine.timing.bands import BAND, LETTERS, N_FEATURES, N_MELS, N_SPELT, Bands
from aligner.kernels._norm import add_norm
from aligner.kernels.rope import position_tables, rotate_qk

POSITIONS = ("rope", "learned", "none")
_HEADS, _HEARD = 4, 24
_SOUNDS = ("aeiou", "ptkcq", "bdg", "szxj", "fv", "h", "mn", "lr", "wy")
_SOUND_OF = [next((i + 1 for i, alike in enumerate(_SOUNDS) if letter in alike), 0) for letter in LETTERS]


class Size(NamedTuple):
    """The default suits the few hours that a user has."""

    width: int = 48
    n_layers: int = 2


class BoundaryDecoder(nn.Module):
    """`positions` is how attention is told about time: "rope", "learned" (offsets for each step and head) or "none"."""

    sound_of: Tensor

    def __init__(self, encoder_width: int, size: Size, positions: str = "rope") -> None:
        super().__init__()
        width = size.width
        self.embed = nn.Linear(N_FEATURES, width)
        self.context = _Context(encoder_width, width)
        self.near = nn.Linear(3 * width, width)
        self.sound = nn.Embedding(len(_SOUNDS) + 1, width)
        self.style = nn.Parameter(torch.zeros(width))
        self.blocks = nn.ModuleList(_Block(width, positions) for _ in range(size.n_layers))
        self.norm = nn.LayerNorm(width)
        self.out = nn.Linear(width, 2)
        self.register_buffer("sound_of", torch.tensor(_SOUND_OF), persistent=False)
        nn.init.zeros_(self.sound.weight)

    def read(self, bands: Bands, encoded: Tensor) -> Tensor:
        """Run on the bands of a batch whose encodings are [batch, frames, encoder width]."""
        projected = self.context.project(encoded.to(self.out.weight.dtype))
        return self(bands.features, bands.letters, projected[bands.items[:, None], bands.frames])

    def forward(self, features: Tensor, letters: Tensor, projected: Tensor, style: Tensor | None = None) -> Tensor:
        """[bands, 2, steps]: log probability that the word before ends, and the word after starts, at each step."""
        x = self.embed(features) + self.sound(self.sound_of[letters[:, N_SPELT]])[:, None]
        x = x + self.context(features[..., :N_MELS], letters, projected)
        if style is not None:
            x = x + style[:, None, None] * self.style
        around = F.pad(x, (0, 0, 2, 2))
        update = F.gelu(self.near(torch.cat([around[:, :-4], x, around[:, 4:]], -1)))
        for block in self.blocks:
            x, update = block(x, update)
        return self.out(add_norm(x, update, self.norm)[1]).transpose(1, 2).float().log_softmax(-1)


class _Context(nn.Module):
    """Tells each step which sounds meet at the boundary, what the encoder hears, and how the spectrum is changing."""

    def __init__(self, encoder_width: int, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(encoder_width, _HEARD, bias=False)
        self.letters = nn.Embedding(2 * N_SPELT * len(LETTERS), width)
        self.spelling = nn.Linear(width, width, bias=False)
        self.steps = nn.Linear(2 * N_MELS + _HEARD, width, bias=False)
        nn.init.normal_(self.letters.weight, std=0.3)

    def forward(self, mel: Tensor, letters: Tensor, projected: Tensor) -> Tensor:
        places = len(LETTERS) * torch.arange(2 * N_SPELT, device=letters.device)
        spelling = self.spelling(F.gelu(self.letters(letters + places).sum(1)))
        change = F.pad(3 * mel.diff(dim=1), (0, 0, 1, 1))
        return spelling[:, None] + self.steps(torch.cat([change[:, :-1], change[:, 1:], projected], -1))


class _Block(nn.Module):
    def __init__(self, width: int, positions: str) -> None:
        super().__init__()
        self.positions = positions
        self.norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        if positions == "learned":
            self.shift = nn.Linear(width, _HEADS)
            nn.init.zeros_(self.shift.weight)

    def forward(self, x: Tensor, update: Tensor) -> tuple[Tensor, Tensor]:
        """Takes and gives the residual stream with its last update, which the next layer norm adds."""
        x, h = add_norm(x, update, self.norm)
        q, k, v = self.qkv(h).unflatten(-1, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        n_pairs = q.shape[-1] // 2
        steps = torch.arange(BAND, device=x.device, dtype=torch.float32)[:, None]
        frequencies = 0.5 ** torch.arange(1, n_pairs + 1, device=x.device)  # half turns a step
        if self.positions == "rope":
            q, k = rotate_qk(q, k, steps * frequencies * torch.pi)
        elif self.positions == "learned":
            offsets = steps + self.shift(h).transpose(1, 2)[..., None]
            axes = torch.zeros(n_pairs, dtype=torch.int32, device=x.device)
            q, k = rotate_qk(q, k, position_tables(offsets, frequencies, axes))
        found = ((q * q.shape[-1] ** -0.5) @ k.mT).softmax(-1) @ v  # too small for fused attention to pay
        norm, widen, gelu, narrow = self.mlp
        x, h = add_norm(x, self.out(found.transpose(1, 2).flatten(2)), cast(nn.LayerNorm, norm))
        return x, narrow(gelu(widen(h)))
