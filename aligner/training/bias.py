"""Measure how far a source's labels lie from the edges in the sound, and take that distance out.

An automatic aligner is early or late by steady amounts that differ by the kind of boundary. The average spectrum around
a source's boundaries shows where the sound really changes, with no reference labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from aligner.audio.windows import RATE
from aligner.timing.path import in_order
from aligner.training.clips import Clip

_HOP = 32
_REACH = 50  # hops either side of a boundary
_LAGS_S = np.arange(-_REACH, _REACH) * _HOP / RATE
_PAUSE_S = 0.1


@dataclass(frozen=True)
class Bias:
    """Seconds from the label to the edge: for a start after a pause, an end before one, and words that touch."""

    start_s: float
    end_s: float
    touching_s: float

    def removed_from(self, clip: Clip) -> Clip:
        paused = clip.times[1:, 0] - clip.times[:-1, 1] >= _PAUSE_S
        starts = np.where(np.append(True, paused), self.start_s, self.touching_s) * (clip.times[:, 0] > 0)
        ends = np.where(np.append(paused, True), self.end_s, self.touching_s)
        return replace(clip, times=in_order(clip.times + np.stack([starts, ends], 1), clip.duration_s))


def measure_bias(clips: Sequence[Clip]) -> Bias:
    rises, falls, changes = [], [], []
    for clip in clips:
        level, change = _profiles(clip.samples)
        for end, start in np.rint(clip.times.ravel()[1:-1].reshape(-1, 2) * RATE / _HOP).astype(int):
            if end < _REACH or start + _REACH > len(level):
                continue
            if start == end:
                changes.append(change[end - _REACH : end + _REACH])
            elif start - end > 1.5 * _REACH:
                rises.append(change[start - _REACH : start + _REACH])
                falls.append(level[end - _REACH : end + _REACH])
    near = np.abs(_LAGS_S) <= 0.02  # further off lie the edges inside the words
    return Bias(
        start_s=float(_LAGS_S[np.argmax(_scaled(rises) > 0.5)]),
        end_s=float(_LAGS_S[np.argmax(_scaled(falls) < 0.15)]),
        touching_s=float(_LAGS_S[near][np.argmax(np.convolve(_scaled(changes), np.ones(7), "same")[near])]),
    )


def _profiles(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The level, and how fast the spectrum is changing, every 2 ms."""
    spectrum = torch.stft(torch.from_numpy(samples), 160, _HOP, window=torch.hann_window(160), return_complex=True)
    power = spectrum[:80].abs().square().unflatten(0, (10, 8)).sum(1)
    bands = (power + 1e-6 * power.max()).log10().numpy()
    return bands.mean(0), np.pad(np.abs(bands[:, 6:] - bands[:, :-6]).mean(0), 3)


def _scaled(profiles: list[np.ndarray]) -> np.ndarray:
    mean = np.mean(profiles, axis=0)
    return (mean - mean.min()) / np.ptp(mean)
