"""The phone network. It scores the start, middle and end of any phone against each 10 ms of sound."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from aligner.engine.networks.phone_features import N_FEATURES

N_MELS = 40
STATES = 3
_WIDTH, _HEARD, _MATCH, _EDGE = 112, 32, 48, 32
_DILATIONS = (1, 2, 5, 1)


class Vectors(NamedTuple):
    """A phone's score at a step is the product of its vector and the step's."""

    states: Tensor  # steps [..., width], or phones [..., STATES, width]
    edges: Tensor  # [..., width]: for the phone starting just before the step


class PhoneNetwork(nn.Module):
    """Only `project` depends on the checkpoint. While that is zero, the network goes by the spectrum alone."""

    def __init__(self, encoder_width: int) -> None:
        super().__init__()
        self.project = nn.Linear(encoder_width, _HEARD, bias=False)
        self.heard = nn.Linear(_HEARD, _WIDTH, bias=False)
        self.spectrum = nn.Linear(5 * N_MELS, _WIDTH)
        self.norms = nn.ModuleList(nn.LayerNorm(_WIDTH) for _ in range(len(_DILATIONS) + 1))
        self.blocks = nn.ModuleList(nn.Linear(3 * _WIDTH, _WIDTH) for _ in _DILATIONS)
        self.out = nn.Linear(_WIDTH, _MATCH + _EDGE)
        self.phone = nn.Sequential(nn.Linear(4 * N_FEATURES, 192), nn.GELU(), nn.Linear(192, STATES * _MATCH + _EDGE))
        nn.init.zeros_(self.project.weight)

    def steps(self, spectrum: Tensor, projected: Tensor, real: Tensor) -> Vectors:
        """From `spectrum_of` and `project`, both [batch, steps, width]. `real` [batch, steps] is false in padding."""
        real = real[..., None]
        x = self.spectrum(_taps(spectrum.to(projected.dtype) * real, 5, 1)) + self.heard(projected)
        for norm, block, reach in zip(self.norms, self.blocks, _DILATIONS, strict=False):
            x = x + block(_taps(F.gelu(norm(x)) * real, 3, reach))
        return Vectors(*self.out(F.gelu(self.norms[-1](x))).split([_MATCH, _EDGE], -1))

    def phones(self, features: Tensor) -> Vectors:
        """`features` [..., 4, N_FEATURES] are of the sound before, the phone's two segments, and the sound after."""
        states, edges = self.phone(features.flatten(-2).to(self.out.weight.dtype)).split([STATES * _MATCH, _EDGE], -1)
        return Vectors(states.unflatten(-1, (STATES, _MATCH)), edges)

    def for_encoder(self, width: int) -> "PhoneNetwork":
        """A copy that has yet to learn from another checkpoint."""
        other = PhoneNetwork(width)
        other.load_state_dict(self.state_dict() | {"project.weight": other.project.weight})
        return other


def spectrum_of(mel: Tensor, spoken: Tensor) -> Tensor:
    """[batch, steps, N_MELS] from Whisper's features, relative to the level of the steps that are `spoken`."""
    pooled = F.adaptive_avg_pool1d(mel.float(), N_MELS)
    level = (pooled.amax(2) * spoken).sum(1) / spoken.sum(1).clamp(min=1)
    return 2 * (pooled - level[:, None, None]).clamp(min=-1.6) + 1.5


def _taps(x: Tensor, n: int, reach: int) -> Tensor:
    """So that a convolution is a matrix product: cuDNN would plan anew for every length."""
    around = F.pad(x, (0, 0, n // 2 * reach, n // 2 * reach))
    return torch.cat([around[:, at * reach : at * reach + x.shape[1]] for at in range(n)], -1)
