"""The letter head: a small CTC network that reads romanised letters off the encoder's output, every 20 ms.

It sees only nearby frames, so unlike Whisper's decoder it can neither skip nor loop.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from aligner.engine.ragged import within

N_CLASSES = 27  # the blank, and a to z
_WIDTH = 192
_DILATIONS = (1, 2, 4)


class LetterHead(nn.Module):
    def __init__(self, encoder_width: int) -> None:
        super().__init__()
        self.project = nn.Linear(encoder_width, _WIDTH)
        self.blocks = nn.ModuleList(nn.Linear(3 * _WIDTH, _WIDTH) for _ in _DILATIONS)
        self.out = nn.Linear(_WIDTH, N_CLASSES + 1)

    def forward(self, encoded: Tensor, n_frames: Tensor) -> tuple[Tensor, Tensor]:
        """Log probabilities [batch, frames, classes], and the log odds that a frame is in a spoken or sung word."""
        real = within(n_frames, encoded.shape[1])[..., None]
        x = self.project(F.dropout(encoded.to(self.project.weight.dtype), 0.2, self.training))
        for block, reach in zip(self.blocks, _DILATIONS, strict=True):
            around = F.pad(F.gelu(x) * real, (0, 0, reach, reach))
            taps = torch.cat([around[:, at : at + x.shape[1]] for at in (0, reach, 2 * reach)], -1)
            x = x + F.dropout(block(taps), 0.1, self.training)
        logits = self.out(F.gelu(x)).float()
        return logits[..., :N_CLASSES].log_softmax(-1), logits[..., N_CLASSES]
