"""The calibrated read-out: from every head's attention to a score for each word and pause at each 10 ms step."""

from collections.abc import Iterable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from aligner.model.script import END, LATER

WIDTH = 16
_NEVER = -1e4


class Readout(nn.Module):
    """`style` says whose labels to imitate: 0 for those that results follow, 1 for labels made in another way."""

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

    def mix(self, layers: Iterable[Tensor]) -> Tensor:
        """[positions, frames, channels], summed a layer of log attention at a time so that no more is ever held."""
        mixed, first = torch.zeros(()), 0
        for log_attention in layers:
            weight = self.heads.weight[:, first : first + len(log_attention)].T
            features = centred(log_attention).flatten(1).T
            mixed = mixed.addmm_(features, weight) if first else features @ weight
            first += len(log_attention)
        return mixed.unflatten(0, log_attention.shape[1:])

    def forward(self, mixed: Tensor, kinds: Tensor, speech: Tensor, style: Tensor | None = None) -> tuple[Tensor, ...]:
        """Log probabilities that a step is in each token [batch, tokens, steps] or in a pause [batch, steps].

        Then the hidden features [batch, channels, tokens, frames]. Tokens of kind -1 are padding.
        """
        predicting, reading = mixed[:, :-1, :, :WIDTH], mixed[:, 1:, :, WIDTH:]
        x = predicting + reading + self.kind(kinds.clamp(min=0))[:, :, None]
        x = F.gelu(x + self.speech(torch.tanh(speech / 4)[:, None, :, None]))
        if style is not None:
            x = x * (kinds >= 0)[:, :, None, None]
        x = x.permute(0, 3, 1, 2)
        x = x + F.gelu(self.near(x))
        x = x + F.gelu(self.far(x))
        logits = self.out(x)
        if style is not None:
            logits = logits + self.restyle(x) * style[:, None, None, None]
        word, pause = logits.unflatten(1, (2, 2)).permute(1, 0, 3, 4, 2).flatten(3)
        word = word.masked_fill(((kinds < 0) | (kinds == END))[..., None], _NEVER)
        # All pauses share one score. Else a long silence could prefer one of them and drag words along to reach it.
        pause = pause.masked_fill(((kinds < 0) | (kinds == LATER))[..., None], _NEVER).logsumexp(1, keepdim=True)
        shares = torch.cat([word, pause], dim=1).log_softmax(1)
        return shares[:, :-1], shares[:, -1], x


def centred(log_attention: Tensor) -> Tensor:
    return (log_attention + 7) / 2
