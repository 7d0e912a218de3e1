"""Confidence: the fitted probability that a word is said at the time given to it."""

import numpy as np
import torch
from torch import Tensor, nn

from aligner.model.force import Likelihood
from aligner.model.script import FIRST
from aligner.timing.reading import Reading

_N_OWN = 12
_N_CUES = 3 * _N_OWN + 3


class Confidence(nn.Module):
    def __init__(self, width: int = 24) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(_N_CUES, width), nn.GELU(), nn.Linear(width, 1))

    def forward(self, cues: Tensor) -> Tensor:
        """Log odds [words]."""
        return self.layers(cues)[:, 0]


def cues_of(reading: Reading, likelihood: Likelihood) -> Tensor:
    """[words, cues]: how well each word, its neighbours and its window fit the sound."""
    script, (starts, ends) = reading.script, reading.spans.T
    shares = reading.scores[1::2].exp().cpu().numpy()
    steps = np.arange(shares.shape[1])
    inside, lengths = (steps >= starts[:, None]) & (steps < ends[:, None]), np.maximum(ends - starts, 1)
    speech = reading.speech.sigmoid().cpu().numpy().repeat(2)
    own = np.stack(
        [
            np.log1p(-likelihood.first.clip(max=0)),
            np.log1p(-likelihood.total.clip(max=0)),
            np.log1p(-likelihood.best.clip(max=0)),
            np.log1p((likelihood.best - likelihood.total).clip(min=0)),
            np.log(likelihood.n_tokens),
            np.log1p(script.tokens[script.kinds == FIRST] / 256) / 2,  # a rare token surprises even when it is right
            np.log(script.n_letters.clip(max=20)),
            np.log(lengths.clip(max=100) / 20),
            2 * (shares * inside).sum(1) / lengths,
            2 * (shares * inside).max(1),
            2 * (shares * inside).sum(1) / shares.sum(1),
            inside @ speech / lengths,
        ],
        axis=1,
    )
    around = np.pad(own, ((1, 1), (0, 0)))
    window = np.broadcast_to(own[:, [1, 2, 8]].mean(0), (len(own), 3))
    return torch.from_numpy(np.concatenate([own, around[:-2], around[2:], window], axis=1)).float()
