"""From pieces of sound as a caller has them to mono samples at 16 kHz."""

from typing import Any

import numpy as np
import soxr

from aligner.audio.array import float_scale
from aligner.audio.source import SAMPLE_RATE, Samples
from aligner.errors import AudioError

_NAME = "the stream's samples"
_MOST_CHANNELS = 8


class Intake:
    """A piece may be too short or quiet to show its scale or its channels, so unlike a whole array's they are fixed."""

    def __init__(self, sample_rate: int) -> None:
        self._resampler = None if sample_rate == SAMPLE_RATE else soxr.ResampleStream(sample_rate, SAMPLE_RATE, 1)
        self._odd_byte = b""

    def take(self, piece: Any) -> Samples:
        if isinstance(piece, bytes | bytearray | memoryview):
            data = self._odd_byte + bytes(piece)
            piece, self._odd_byte = np.frombuffer(data, "<i2", len(data) // 2), data[len(data) // 2 * 2 :]
        samples = _mono(_scaled(piece))
        return self._resampler.resample_chunk(samples) if self._resampler else samples

    def flush(self) -> Samples:
        nothing = np.zeros(0, np.float32)
        return self._resampler.resample_chunk(nothing, last=True) if self._resampler else nothing


def _scaled(piece: Any) -> Samples:
    if hasattr(piece, "detach"):
        piece = (piece.float() if piece.is_floating_point() else piece).detach().cpu()
    samples = np.asarray(piece)
    if samples.dtype.kind == "i" and samples.itemsize in (2, 4):
        return samples.astype(np.float32) / np.float32(2 ** (8 * samples.itemsize - 1))
    if samples.dtype.kind != "f":
        kind = samples.dtype if samples.ndim else type(piece).__name__
        raise AudioError(f"{_NAME} must be floats, int16, int32 or the bytes of 16-bit PCM, not {kind}")
    if not np.isfinite(peak := float(np.abs(samples).max(initial=0))):
        raise AudioError(f"{_NAME}: some are NaN or infinite")
    if float_scale(peak) > 1:
        raise AudioError(f"{_NAME}: floats must lie between -1 and 1, and these reach {peak:g}")
    return samples.astype(np.float32)


def _mono(samples: Samples) -> Samples:
    if samples.ndim == 1:
        return samples
    if samples.ndim == 2 and 0 < samples.shape[1] <= _MOST_CHANNELS:
        return samples.mean(1)
    if samples.ndim == 2 and 0 < samples.shape[0] <= _MOST_CHANNELS:
        return samples.mean(0)
    raise AudioError(f"{_NAME} must be [frames] or [frames, channels], not {list(samples.shape)}")
