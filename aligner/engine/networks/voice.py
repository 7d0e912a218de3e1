"""The voice head, which tells voices apart from the encoder's early layers. The last layers have forgotten them."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from aligner.engine.mel import with_bands
from aligner.engine.ragged import within

HOP = 4  # encoder frames to a voice vector
LEARNED_WIDTH, DISCRIMINANT_WIDTH = 128, 96
_WIDTH = 192
_DILATIONS = (1, 2, 3)
_CHANNELS = (16, 32, 32, 48)
_STRIDES = ((2, 2), (2, 2), (1, 1), (1, 2))  # over time and frequency
_N_MELS, _MELS_TO_A_BAND = 80, 8
_MARGIN = 16  # steps of log-mel features: more than the convolutions reach


def layers_for(n_layers: int) -> tuple[int, ...]:
    """The encoder's layers whose inputs a new head reads: up to five, spread over the earlier ones."""
    deepest = min(n_layers - 1, max(4, n_layers // 2))
    return tuple(np.unique(np.linspace(0, deepest, 5).round().astype(int)).tolist())


class VoiceHead(nn.Module):
    """Reads some of the encoder's layers and, through convolutions of its own, the log-mel features.

    A voice vector has two parts. One is learned. The other is a linear discriminant of what the convolutions find,
    which keeps detail that the first loses when there are few voices to learn from.
    """

    def __init__(self, encoder_width: int, layers: Sequence[int]) -> None:
        super().__init__()
        self.layers = tuple(layers)
        self.register_buffer("layer_numbers", torch.tensor(self.layers))
        narrow = 96 if encoder_width <= 512 else 64 if encoder_width <= 1024 else 48
        self.taps = nn.ModuleList(nn.Linear(encoder_width, narrow, bias=False) for _ in layers)
        self.merge = _Layer(narrow * len(layers), _WIDTH)
        self.spectral = nn.Sequential()
        for before, after, stride in zip((1, *_CHANNELS), _CHANNELS, _STRIDES, strict=False):
            self.spectral.extend([nn.Conv2d(before, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU()])
        n_spectral = _CHANNELS[-1] * _N_MELS // _MELS_TO_A_BAND
        self.from_spectral = nn.Linear(n_spectral, _WIDTH)
        self.blocks = nn.ModuleList(_Layer(3 * _WIDTH, _WIDTH) for _ in _DILATIONS)
        self.widen = _Layer(_WIDTH, 3 * _WIDTH)
        self.out = _Layer(3 * _WIDTH, LEARNED_WIDTH)
        self.discriminant = nn.Linear(n_spectral, DISCRIMINANT_WIDTH)

    @classmethod
    def shaped_like(cls, tensors: Mapping[str, Tensor], prefix: str) -> "VoiceHead":
        """A head that can load the stored `tensors` whose names start with `prefix`."""
        return cls(tensors[f"{prefix}taps.0.weight"].shape[1], tensors[f"{prefix}layer_numbers"].tolist())

    def forward(self, mels: Tensor, states: Sequence[Tensor], n_frames: Tensor) -> Tensor:
        """Voice vectors [batch, frames / HOP, width]. The direction of their sum over a stretch is its voice.

        `mels` is [batch, steps, n_mels], and `states` has [batch, frames, encoder width] for each of `layers`.
        """
        learned, spectral = self.parts(mels, states, n_frames)
        return torch.cat([learned, self.discriminant(spectral)], -1)

    def parts(self, mels: Tensor, states: Sequence[Tensor], n_frames: Tensor) -> tuple[Tensor, Tensor]:
        """The learned part of each voice vector, and what the discriminant is given."""
        dtype, longest = self.out.linear.weight.dtype, mels.shape[1] // 2
        size = longest + -longest % HOP
        own = with_bands(mels, _N_MELS).to(dtype) * within(2 * n_frames, mels.shape[1])[..., None]
        image = F.pad(own, (0, 0, 0, _MARGIN))[..., None].permute(0, 3, 1, 2)  # with its channel last in memory
        spectral = self.spectral(image).permute(0, 2, 3, 1).flatten(2)[:, : size // 2]
        x = torch.cat([tap(state[:, :longest].to(dtype)) for tap, state in zip(self.taps, states, strict=True)], -1)
        x = self.merge(F.dropout(x, 0.1, self.training)) * within(n_frames, longest)[..., None]
        x = _halved(F.pad(x, (0, 0, 0, size - longest))) + self.from_spectral(spectral)
        real = within((n_frames + 1) // 2, size // 2)[..., None]
        for block, reach in zip(self.blocks, _DILATIONS, strict=True):
            around = F.pad(x * real, (0, 0, reach, reach))
            taps = torch.cat([around[:, at : at + size // 2] for at in (0, reach, 2 * reach)], -1)
            x = x + F.dropout(block(taps), 0.1, self.training)
        return _halved(self.out(self.widen(x)) * real), _halved(spectral)


class _Layer(nn.Module):
    """Batch normalisation, a GELU and a linear map, on [batch, time, channels]."""

    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(before)
        self.linear = nn.Linear(before, after)

    def forward(self, x: Tensor) -> Tensor:
        return self.linear(F.gelu(self.norm(x.flatten(0, 1)))).unflatten(0, x.shape[:2])


def _halved(x: Tensor) -> Tensor:
    return (x[:, 0::2] + x[:, 1::2]) / 2
