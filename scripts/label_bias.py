"""Measure how far a source's labels lie from the edges in the sound, and take that distance out.

An automatic aligner is early or late by steady amounts that differ by the kind of boundary. The average spectrum around
a source's boundaries shows where the sound really changes, with no reference labels.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import torch

from aligner.audio.windows import RATE
from aligner.engine.timing.tables import in_order
from aligner.jobs.training.clips import Clip

_HOP = 32
_REACH = 50  # hops either side of a boundary
_LAGS_S = np.arange(-_REACH, _REACH) * _HOP / RATE
_PAUSE_S = 0.07
_FEWEST = 40  # boundaries, for a kind to have a figure of its own
_OPENINGS = {"th": "th", "stop": "[ptkbdgq]|c(?![eiy])", "fricative": "[szfvc]", "nasal": "[mn]"}
_CLOSINGS = {"fricative": "(?:[szfvx]e?|[sct]h|ce)", "nasal": "(?:[mn]e?|ng)"}


@dataclass(frozen=True)
class Bias:
    """Seconds from the label to the edge: for a start after a pause, an end before one, and words that touch.

    The last depends on the sounds that meet, which are guessed from English spelling.
    """

    start_s: float
    end_s: float
    touching_s: dict[str, float]

    def removed_from(self, clip: Clip) -> Clip:
        """A gap too short to be a pause is a closure or a glottal stop, and goes to the word that it opens."""
        times = clip.times + np.array([self.start_s, self.end_s])
        usual = float(np.median(list(self.touching_s.values())))
        for i, (left, right) in enumerate(pairwise(clip.words)):
            if clip.times[i + 1, 0] - clip.times[i, 1] < _PAUSE_S:
                times[i, 1] = times[i + 1, 0] = clip.times[i, 1] + self.touching_s.get(_junction(left, right), usual)
        times[0, 0] *= clip.times[0, 0] > 0
        return replace(clip, times=in_order(times, clip.duration_s))


def measure_bias(clips: Sequence[Clip]) -> Bias:
    rises, falls = [], []
    changes: dict[str, list[np.ndarray]] = {}
    for clip in clips:
        level, change = _profiles(clip.samples)
        edges = np.rint(clip.times.ravel()[1:-1].reshape(-1, 2) * RATE / _HOP).astype(int)
        for (end, start), words in zip(edges, pairwise(clip.words), strict=True):
            if end < _REACH or start + _REACH > len(level):
                continue
            if start == end and (kind := _junction(*words)):
                changes.setdefault(kind, []).append(change[end - _REACH : end + _REACH])
            elif start - end > 1.5 * _REACH:
                rises.append(change[start - _REACH : start + _REACH])
                falls.append(level[end - _REACH : end + _REACH])
    near = np.abs(_LAGS_S) <= 0.022  # further off lie the edges inside the words
    peaks = {
        kind: float(_LAGS_S[near][np.argmax(np.convolve(_scaled(around), np.ones(7), "same")[near])])
        for kind, around in changes.items()
        if len(around) >= _FEWEST
    }
    return Bias(
        float(_LAGS_S[np.argmax(_scaled(rises) > 0.5)]), float(_LAGS_S[np.argmax(_scaled(falls) < 0.15)]), peaks
    )


def _junction(left: str, right: str) -> str:
    """The kind of consonant that makes the edge between two words, or "" where no one consonant does."""
    left, right = (re.sub("[^a-z]", "", word.lower()) for word in (left, right))
    opening = next((f"into {kind}" for kind, letters in _OPENINGS.items() if re.match(letters, right)), "")
    closing = next((f"out of {kind}" for kind, letters in _CLOSINGS.items() if re.search(letters + "$", left)), "")
    return "" if (opening and closing) or re.search("[ptkbdg]e?$", left.removesuffix("ng")) else opening or closing


def _profiles(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The level, and how fast the spectrum is changing, every 2 ms."""
    spectrum = torch.stft(torch.from_numpy(samples), 160, _HOP, window=torch.hann_window(160), return_complex=True)
    power = spectrum[:80].abs().square().unflatten(0, (10, 8)).sum(1)
    bands = (power + 1e-6 * power.max()).log10().numpy()
    return bands.mean(0), np.pad(np.abs(bands[:, 6:] - bands[:, :-6]).mean(0), 3)


def _scaled(profiles: list[np.ndarray]) -> np.ndarray:
    mean = np.mean(profiles, axis=0)
    return (mean - mean.min()) / np.ptp(mean)
