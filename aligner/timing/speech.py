"""Where somebody is speaking, read off the encoder's output."""

import torch.nn.functional as F
from torch import Tensor, nn


class SpeechDetector(nn.Module):
    def __init__(self, encoder_width: int, width: int = 12) -> None:
        super().__init__()
        self.project = nn.Linear(encoder_width, width)
        self.smooth = nn.Conv1d(width, 1, 9, padding=4, padding_mode="replicate")

    def forward(self, encoded: Tensor) -> Tensor:
        """Log odds of speech [batch, frames] from [batch, frames, encoder width]."""
        return self.smooth(F.gelu(self.project(encoded.float())).transpose(1, 2))[:, 0]
