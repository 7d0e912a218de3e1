"""Whisper expects every window to be padded to 30 s. Most of a clip's work would be padding, so it may get less."""

from collections.abc import Sequence
from enum import IntEnum

import torch
from torch import Tensor

from aligner.engine.mel import WINDOW_STEPS
from aligner.engine.ragged import sizes, within

WINDOW_FRAMES = WINDOW_STEPS // 2
_KEPT = 100  # frames of padding that a cut leaves
_FIRST, _LAST = 32, 2  # frames that a sample keeps whole
_STRIDE = 7  # frames that each of the others stands for. Lone development words move 4 ms; with 9, 13 ms
_ROW = 16  # the attention kernels need a mask's rows to be a multiple of this long


class Padding(IntEnum):
    WHOLE = 0
    CUT = 1  # enough to time a sentence, but not to transcribe it
    SAMPLED = 2  # attention counts each frame for those that it stands for

    @classmethod
    def ample_on(cls, device: torch.device) -> "Padding":
        """The fastest that is enough for any use. On a GPU, a sample's mask would rule out flash attention."""
        return cls.WHOLE if device.type == "cuda" else cls.SAMPLED

    def length(self, n_frames: int) -> int:
        """Of a window's encoding."""
        if self is Padding.SAMPLED:
            return WINDOW_FRAMES - max(0, WINDOW_FRAMES - n_frames - _FIRST - _LAST) // _STRIDE * (_STRIDE - 1)
        return min(WINDOW_FRAMES, n_frames + _KEPT) if self is Padding.CUT else WINDOW_FRAMES

    def positions(self, lengths: Sequence[int], device: torch.device) -> Tensor | slice:
        """Where in the 30 s each frame of these encodings lies."""
        if self is not Padding.SAMPLED:
            return slice(max(lengths))
        counts = self._counts(lengths, device)[:, : max(lengths)]
        return (counts.cumsum(1) - (counts + 1) // 2).clamp(max=WINDOW_FRAMES - 1)

    def mask(self, lengths: Sequence[int], device: torch.device, dtype: torch.dtype) -> Tensor | None:
        """What attention adds to the scores of their keys, if anything."""
        if min(lengths) == (WINDOW_FRAMES if self is Padding.SAMPLED else max(lengths)):
            return None
        return self._counts(lengths, device).float().log().to(dtype)[:, None, None]

    def _counts(self, lengths: Sequence[int], device: torch.device) -> Tensor:
        """[batch, keys]: the frames that each stands for, and 0 past its end."""
        ends, size = sizes(lengths, device), max(lengths) + -max(lengths) % _ROW
        counts = within(ends, size).long()
        if self is Padding.SAMPLED:
            n_sampled = (WINDOW_FRAMES - ends) // (_STRIDE - 1)  # each made the encoding this much shorter
            counts.masked_fill_(within(ends - _LAST, size) & ~within(ends - _LAST - n_sampled, size), _STRIDE)
        return counts
