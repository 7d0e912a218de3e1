"""The two small networks on the encoder's output: the speech detector, and the letter head, which reads by CTC."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from aligner.engine.ragged import within

_REACH = 4  # frames
N_CLASSES = 27  # the blank, and a to z
_WIDTH = 192
_DILATIONS = (1, 2, 4)


class SpeechDetector(nn.Module):
    def __init__(self, encoder_width: int, width: int = 12) -> None:
        super().__init__()
        self.project = nn.Linear(encoder_width, width)
        self.smooth = nn.Conv1d(width, 1, 2 * _REACH + 1)

    def forward(self, encoded: Tensor, n_frames: Tensor | None = None) -> Tensor:
        """Log odds of speech [batch, frames] from [batch, frames, encoder width]. An item's edges are repeated."""
        x = F.gelu(self.project(encoded.to(self.project.weight.dtype)))
        frames = torch.arange(-_REACH, x.shape[1] + _REACH, device=x.device).clamp(0, x.shape[1] - 1).expand(len(x), -1)
        if n_frames is not None:
            frames = torch.minimum(frames, n_frames[:, None] - 1)
        around = x.gather(1, frames[..., None].expand(-1, -1, x.shape[2])).unfold(1, 2 * _REACH + 1, 1)
        return F.linear(around.flatten(2), self.smooth.weight.flatten(1), self.smooth.bias)[..., 0].float()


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
