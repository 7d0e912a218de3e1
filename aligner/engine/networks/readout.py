"""The calibrated read-out: from every head's attention to a score for each word and pause at each 10 ms step."""

import math

import torch
from torch import Tensor, nn

from aligner.engine.model.script import END, LATER, PADDING
from aligner.engine.ragged import within
from aligner.kernels._cells import add_convolved, convolve, pair_rows
from aligner.kernels.mix import mix_attention

WIDTH = 16
FLOOR = 1e-4  # added to attention before its logarithm
SCALE = 0.5
_AT_FLOOR = (math.log(FLOOR) + 7) * SCALE  # the features are centred on a log attention of -7
_NEVER = -1e4


class Readout(nn.Module):
    """Mixes every head's cross-attention into a score for each token and step.

    `style` says whose labels to imitate: 0 for those that results follow, 1 for labels made in another way.
    """

    def __init__(self, n_heads: int) -> None:
        super().__init__()
        self.heads = nn.Linear(n_heads, 2 * WIDTH, bias=False)
        self.kind = nn.Embedding(END + 1, WIDTH)
        self.speech = nn.Linear(1, WIDTH, bias=False)
        self.near = nn.Conv2d(WIDTH, WIDTH, (3, 5), padding=(1, 2))
        self.far = nn.Conv2d(WIDTH, WIDTH, (1, 5), padding=(0, 6), dilation=(1, 3))
        self.out = nn.Conv2d(WIDTH, 4, (1, 3), padding=(0, 1))
        self.restyle = nn.Conv2d(WIDTH, 4, (1, 3), padding=(0, 1))
        for parameter in (self.kind.weight, *self.restyle.parameters()):
            nn.init.zeros_(parameter)

    def mix(self, queries: Tensor, keys: Tensor, n_frames: Tensor, n_positions: Tensor) -> Tensor:
        """[batch, positions, frames, channels]: `heads` applied to the scaled log of attention over its floor."""
        weight = self.heads.weight.T.float() * SCALE
        return mix_attention(queries, keys, weight, n_frames, n_positions, floor=FLOOR).to(self.heads.weight.dtype)

    def forward(
        self, mixed: Tensor, kinds: Tensor, speech: Tensor, style: Tensor | None = None, n_frames: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        """Log probabilities that a step is in each token [batch, tokens, steps] or in a pause [batch, steps].

        Then the hidden features [batch, tokens, frames, channels]. Padding is kept at zero, as beyond an edge.
        """
        real = (kinds != PADDING)[:, None, :, None]
        if n_frames is not None:
            real = real & within(n_frames, speech.shape[1])[:, None, None]
        real = real.to(mixed.dtype)
        centring = self.heads.weight.float().reshape(2, WIDTH, -1).sum((0, 2)) * _AT_FLOOR
        of_token = (self.kind(kinds.clamp(min=0)) + centring).to(mixed.dtype)
        x = pair_rows(mixed, of_token, self.speech(torch.tanh(speech / 4).to(mixed.dtype)[..., None]), real)
        x = add_convolved(add_convolved(x, self.near, real), self.far, real)
        logits = convolve(x, self.out)
        if style is not None:
            logits = logits + self.restyle(x) * style[:, None, None, None]
        word, pause = logits.unflatten(1, (2, 2)).permute(1, 0, 3, 4, 2).flatten(3)
        word = word.masked_fill(((kinds == PADDING) | (kinds == END))[..., None], _NEVER)
        # All pauses share one score. Else a long silence could prefer one of them and drag words along to reach it.
        pause = pause.masked_fill(((kinds == PADDING) | (kinds == LATER))[..., None], _NEVER).logsumexp(1, keepdim=True)
        shares = torch.cat([word, pause], dim=1).log_softmax(1)
        return shares[:, :-1], shares[:, -1], x.permute(0, 2, 3, 1)
