"""Measure how far a source's labels lie from the edges in the sound, on either side of a pause.

An automatic aligner is early or late by steady amounts. The average spectrum around a source's boundaries shows where
the sound really changes, with no reference labels.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from aligner.audio.windows import RATE
from aligner.jobs.training.clips import Clip

_HOP = 32
_REACH = 50  # hops either side of a boundary
_LAGS_S = np.arange(-_REACH, _REACH) * _HOP / RATE


class Bias(NamedTuple):
    """Seconds from the label to the edge: for a start after a pause, and an end before one."""

    start_s: float
    end_s: float


def measure_bias(clips: Sequence[Clip]) -> Bias:
    rises, falls = [], []
    for clip in clips:
        level, change = _profiles(clip.samples)
        for end, start in np.rint(clip.times.ravel()[1:-1].reshape(-1, 2) * RATE / _HOP).astype(int):
            if end >= _REACH and start + _REACH <= len(level) and start - end > 1.5 * _REACH:
                rises.append(change[start - _REACH : start + _REACH])
                falls.append(level[end - _REACH : end + _REACH])
    return Bias(float(_LAGS_S[np.argmax(_scaled(rises) > 0.5)]), float(_LAGS_S[np.argmax(_scaled(falls) < 0.15)]))


def _profiles(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The level, and how fast the spectrum is changing, every 2 ms."""
    spectrum = torch.stft(torch.from_numpy(samples), 160, _HOP, window=torch.hann_window(160), return_complex=True)
    power = spectrum[:80].abs().square().unflatten(0, (10, 8)).sum(1)
    bands = (power + 1e-6 * power.max()).log10().numpy()
    return bands.mean(0), np.pad(np.abs(bands[:, 6:] - bands[:, :-6]).mean(0), 3)


def _scaled(profiles: list[np.ndarray]) -> np.ndarray:
    mean = np.mean(profiles, axis=0)
    return (mean - mean.min()) / np.ptp(mean)
