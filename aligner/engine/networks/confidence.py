"""Confidence: the fitted probability that a word is said at the time given to it."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from aligner.engine.mel import STEP_S
from aligner.engine.model.force import Likelihood
from aligner.engine.ragged import padded, within
from aligner.engine.timing.attention_path import AttentionPath
from aligner.engine.timing.bands import BAND, Edges

_N_OWN = 12
_N_CUES = 3 * _N_OWN + 3 + 4  # of the word and its neighbours, the window, and the edges


class Confidence(nn.Module):
    def __init__(self, width: int = 24) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(_N_CUES, width), nn.GELU(), nn.Linear(width, 1))

    def forward(self, cues: Tensor) -> Tensor:
        """Log odds, from cues on the last axis."""
        return self.layers(cues.float())[..., 0]


def cues_of(attention: AttentionPath, likelihood: Likelihood, edges: Edges) -> Tensor:
    """Gather the features [batch, words, cues] of how well each word, its neighbours and its window fit the sound."""
    shares, scripts = attention.attended, attention.forced.scripts
    steps = torch.arange(shares.shape[2], device=shares.device)
    inside = (steps >= attention.spans[..., :1]) & (steps < attention.spans[..., 1:])
    lengths, held = (attention.spans[..., 1] - attention.spans[..., 0]).clamp(min=1), shares * inside
    mass, all_mass = held.sum(2), (shares @ within(2 * attention.n_frames, len(steps)).float()[..., None])[..., 0]
    speech = F.pad(attention.speech.sigmoid().repeat_interleave(2, 1).cumsum(1), (1, 0))
    spoken = speech.gather(1, attention.spans.clamp(min=0).flatten(1)).unflatten(1, (-1, 2)).diff()[..., 0]
    tokens = attention.forced.tokens.gather(1, attention.firsts[:, :-1])
    letters = padded([[len(word.key) for word in script.words] for script in scripts], 1, shares.device)
    surprises = (-likelihood.first, -likelihood.total, -likelihood.best, likelihood.best - likelihood.total)
    own = torch.stack(
        [
            *(surprise.clamp(min=0).log1p() for surprise in surprises),
            likelihood.n_tokens.clamp(min=1).log(),
            (tokens / 256).log1p() / 2,  # a rare token surprises even when it is right
            letters.clamp(max=20).log(),
            (lengths.clamp(max=100) / 20).log(),
            2 * mass / lengths,
            2 * held.amax(2),
            2 * mass / (all_mass + 2e-6 * attention.n_frames[:, None]),
            spoken / lengths,
        ],
        dim=-1,
    )
    own = own * within(attention.n_words, own.shape[1])[..., None]
    around = F.pad(own, (0, 0, 1, 1))
    means = own.sum(1, keepdim=True) / attention.n_words[:, None, None]
    window = torch.cat([means[..., 1:3], means[..., 8:9]], -1).expand(-1, own.shape[1], -1)
    moved = (edges.times / STEP_S - attention.spans).abs()
    sharpness = torch.cat([edges.spreads / STEP_S, moved], -1).clamp(max=BAND).log1p()
    return torch.cat([own, around[:, :-2], around[:, 2:], window, sharpness], dim=-1)
