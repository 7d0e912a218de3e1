"""Audio that is already in memory: a NumPy array or a tensor."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from aligner.audio.source import Samples, Source
from aligner.audio.threads import in_parts
from aligner.errors import AudioError

_MAX_CHANNELS = 64
# Floats may overshoot 1 after mixing or gain. Far beyond that, they are integers that were cast without scaling.
_FLOAT_PEAK = 64.0


def open_array(audio: Any, rate: int, name: str) -> Source:
    """Takes [frames], [frames, channels] or [channels, frames]: the longer axis is time. The array is not copied."""
    samples = _as_numpy(audio)
    if samples.dtype.kind not in "fiu":
        raise AudioError(f"{name}: samples must be integers or floats, not {samples.dtype}")
    if not samples.size:
        raise AudioError(f"{name}: it is empty")
    shape = samples.shape
    samples = samples[:, None] if samples.ndim == 1 else np.atleast_2d(samples.squeeze())
    if samples.ndim > 2 or min(samples.shape) > _MAX_CHANNELS:
        raise AudioError(f"{name}: the shape {shape} is not that of one recording with up to {_MAX_CHANNELS} channels")
    if samples.shape[0] < samples.shape[1]:
        samples = samples.T

    peaks = in_parts(lambda part: _peak(samples[part]), len(samples), samples.size)
    if not all(map(math.isfinite, peaks)):
        raise AudioError(f"{name}: some samples are NaN or infinite")
    zero, full_scale = _scale(samples.dtype, max(peaks))

    def read(offset_s: float) -> Iterator[Samples]:
        for at in range(round(offset_s * rate), len(samples), rate):
            yield ((samples[at : at + rate].astype(np.float64) - zero) / full_scale).astype(np.float32, order="C")

    ready = samples.dtype == np.float32 and samples.shape[1] == 1 and full_scale == 1 and samples.flags.c_contiguous
    return Source(rate, samples.shape[1], len(samples) / rate, read, samples[:, 0] if ready else None)


def _peak(samples: np.ndarray) -> float:
    """NaN if any sample is."""
    return max(-float(samples.min()), float(samples.max()))


def _as_numpy(audio: Any) -> np.ndarray:
    if hasattr(audio, "detach") and hasattr(audio, "cpu"):
        tensor = audio.detach().cpu()
        # NumPy has no bfloat16.
        return (tensor.float() if tensor.is_floating_point() else tensor).numpy()
    if hasattr(audio, "__array__"):
        return np.asarray(audio)
    raise AudioError(f"the audio must be a path, a NumPy array or a tensor, not {type(audio).__name__}")


def _scale(dtype: np.dtype, peak: float) -> tuple[float, float]:
    """The values of silence and of full scale."""
    half_range = 2.0 ** (8 * dtype.itemsize - 1)
    if dtype.kind == "u":
        return half_range, half_range
    if dtype.kind == "i" and dtype.itemsize <= 2:
        return 0.0, half_range
    if dtype.kind == "f" and peak <= _FLOAT_PEAK:
        return 0.0, 1.0
    # Wide types often hold narrow samples, as np.array(list_of_16_bit_values) does.
    return 0.0, next((scale for scale in (2.0**15, 2.0**23, 2.0**31) if peak <= scale), peak)
