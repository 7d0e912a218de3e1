"""Audio that is already in memory: a NumPy array or a tensor."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from aligner.audio.source import Held, Samples, Source
from aligner.errors import AudioError

_MAX_CHANNELS = 64
# Floats may overshoot 1 after mixing or gain. Far beyond that, they are integers that were cast without scaling.
_FLOAT_PEAK = 64.0


def open_array(audio: Any, rate: int, name: str) -> Source:
    """Open [frames], [frames, channels] or [channels, frames] without a copy. The longer axis is time."""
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

    # The commonest kind is checked when it is read, so that many can be scanned together first.
    usual = samples.dtype == np.float32 and samples.shape[1] == 1 and samples.flags.c_contiguous
    read = partial(_converted, samples, rate, name, None if usual else _scale(samples, name))
    return Source(rate, samples.shape[1], len(samples) / rate, read, Held(samples[:, 0]) if usual else None)


def _converted(
    samples: np.ndarray, rate: int, name: str, scale: tuple[float, float] | None, offset_s: float
) -> Iterator[Samples]:
    zero, full_scale = scale or _scale(samples, name)
    for at in range(round(offset_s * rate), len(samples), rate):
        yield ((samples[at : at + rate].astype(np.float64) - zero) / full_scale).astype(np.float32, order="C")


def is_fit(held: Held) -> bool:
    """Whether the samples can be used as they are."""
    return (_peak(held.samples) if held.peak is None else held.peak) <= _FLOAT_PEAK


def _peak(samples: np.ndarray) -> float:
    """Return the greatest magnitude, or NaN if any sample is NaN."""
    return max(-float(samples.min()), float(samples.max()))


def _as_numpy(audio: Any) -> np.ndarray:
    if type(audio) is np.ndarray:
        return audio
    if hasattr(audio, "detach") and hasattr(audio, "cpu"):
        tensor = audio.detach().cpu()
        # NumPy has no bfloat16.
        return (tensor.float() if tensor.is_floating_point() else tensor).numpy()
    if hasattr(audio, "__array__"):
        return np.asarray(audio)
    kinds = "a path, bytes, a file object, a NumPy array or a tensor"
    raise AudioError(f"the audio must be {kinds}, not {type(audio).__name__}")


def _scale(samples: np.ndarray, name: str) -> tuple[float, float]:
    """The values of silence and of full scale."""
    dtype, peak = samples.dtype, _peak(samples)
    if not math.isfinite(peak):
        raise AudioError(f"{name}: some samples are NaN or infinite")
    half_range = 2.0 ** (8 * dtype.itemsize - 1)
    if dtype.kind == "u":
        return half_range, half_range
    if dtype.kind == "i" and dtype.itemsize <= 2:
        return 0.0, half_range
    return 0.0, float_scale(peak) if dtype.kind == "f" else _integer_scale(peak)


def float_scale(peak: float) -> float:
    """The value of full scale, for floats with this greatest magnitude."""
    return 1.0 if peak <= _FLOAT_PEAK else _integer_scale(peak)


def _integer_scale(peak: float) -> float:
    """Guess full scale from the peak, since wide types often hold narrow samples, as a list of 16-bit values does."""
    return next((scale for scale in (2.0**15, 2.0**23, 2.0**31) if peak <= scale), peak)
