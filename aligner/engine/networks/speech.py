"""Where somebody is speaking, read off the encoder's output."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_REACH = 4  # frames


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
