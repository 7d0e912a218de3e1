"""Move an automatic aligner's phone boundaries to the edges in the sound, where a spectrogram shows them.

Such an aligner is early or late by a steady amount for each pair of manners that meet. That amount is taken out, and
where the sound changes sharply the boundary then goes to the change itself. A clip's words here are its phones.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from label_bias import measure_bias

from aligner.audio.windows import RATE
from aligner.engine.networks.phone_features import manners_of
from aligner.engine.timing.tables import in_order
from aligner.jobs.training.clips import Clip

_HOP = 32
_BANDS = (1, 4, 9, 15, 23, 35, 50, 80)  # their edges, in hundreds of hertz
_REGIONS = np.array([0, 0, 1, 1, 1, 2, 2])  # each band's: voicing, formants or frication
_LEVELS = {  # roughly how loud each manner is in those regions; a stop starts with its closure
    "pause": (0, 0, 0),
    "vowel": (3, 3, 1.5),
    "glide": (2.7, 2, 0.7),
    "lateral": (2.7, 2, 0.8),
    "rhotic": (3, 2.5, 0.7),
    "tap": (2, 1.2, 0.5),
    "nasal": (2.6, 1.2, 0.3),
    "h": (0.7, 2.2, 1.3),
    "fricative": (0.7, 0.9, 1),
    "sibilant": (0.5, 1.9, 3),
    "stop": (0.5, 0, 0),
}
_APPROXIMANTS = {"vowel", "glide", "rhotic", "lateral"}
_SIDE = 6  # hops of sound that are compared on either side of an edge
_REACH = 45  # hops either side of a label
_LAGS_S = np.arange(-_REACH, _REACH + 1) * _HOP / RATE
_PAUSE_S = 0.07
_SHORTEST_S = 0.012
_SHARP_DB = 4.0
_FEWEST = 12  # boundaries, for a kind to have a bias of its own


class _Boundary(NamedTuple):
    time_s: float
    places: list[int]  # in the clip's flattened times
    kind: tuple[str, str]
    change: np.ndarray | None  # at each lag, in dB, if an edge is to be expected


def at_edges(clips: Sequence[Clip]) -> list[Clip]:
    """The clips must all have been labelled by one aligner."""
    found = [list(_boundaries(clip)) for clip in clips]
    changes = defaultdict(list)
    for boundary in chain.from_iterable(found):
        if boundary.change is not None:
            changes[boundary.kind].append(boundary.change)
    bias_s = {
        kind: _peak_s(np.mean(some, 0), 0.03 * (kind[0] == "pause"), 0.04)
        for kind, some in changes.items()
        if len(some) >= _FEWEST
    }
    usual_s = float(np.average(list(bias_s.values()), weights=[len(changes[kind]) for kind in bias_s]))
    words = measure_bias(clips)
    moved = []
    for clip, own in zip(clips, found, strict=True):
        times = clip.times.ravel().copy()
        for i, (time_s, places, (left, right), change) in enumerate(own):
            otherwise_s = words.start_s if left == "pause" else words.end_s if right == "pause" else usual_s
            lag_s = bias_s.get((left, right), otherwise_s)
            if change is not None:
                first_s = times[own[i - 1].places[0]] + _SHORTEST_S if i else 0
                last_s = own[i + 1].time_s + usual_s - _SHORTEST_S
                change = change * (first_s <= time_s + _LAGS_S) * (time_s + _LAGS_S <= last_s)
                is_loose = left == "pause" or (left in _APPROXIMANTS and right == "stop")
                edge_s = _peak_s(change, lag_s, 0.035 if is_loose else 0.018)
                lag_s = edge_s if np.interp(edge_s, _LAGS_S, change) > _SHARP_DB else lag_s
            elif i and {left, right} <= _APPROXIMANTS:  # a glide whose start came later keeps some length
                lag_s += max(0, times[own[i - 1].places[0]] - own[i - 1].time_s - usual_s) / 2
            times[places] = time_s + lag_s * (time_s > 0 or change is not None)
        moved.append(replace(clip, times=_tidy(times.reshape(-1, 2), clip.duration_s)))
    return moved


def _boundaries(clip: Clip) -> Iterator[_Boundary]:
    """A gap too short to be a pause is a closure or a glottal stop, and goes to the phone that it opens."""
    power = _band_power(clip.samples)
    manners, times, n = [manners_of(phone) for phone in clip.words], clip.times.ravel(), len(clip.words)
    for i in range(n + 1):
        if 0 < i < n and times[2 * i] - times[2 * i - 1] < _PAUSE_S:
            meetings = [([2 * i - 1, 2 * i], manners[i - 1][1], manners[i][0])]
        else:
            meetings = [([2 * i - 1], manners[i - 1][1], "pause")] if i else []
            meetings += [([2 * i], "pause", manners[i][0])] if i < n else []
        for places, left, right in meetings:
            cue, at = _cue(left, right), round(times[places[0]] * RATE / _HOP)
            around = power[:, at : at + 2 * (_REACH + _SIDE) + 1]
            is_whole = around.shape[1] > 2 * (_REACH + _SIDE)
            change = _change(around, cue) if cue is not None and is_whole else None
            yield _Boundary(times[places[0]], places, (left, right), change)


def _cue(left: str, right: str) -> np.ndarray | None:
    """How each band changes from the one manner to the other, or None where they merge or fade with no edge."""
    if right == "pause" or ({left, right} <= _APPROXIMANTS and (left, right) != ("lateral", "vowel")):
        return None
    if left == "stop" and right in (*_APPROXIMANTS, "nasal"):
        step = np.array([3, 0.5, 0])  # the release and the aspiration are the stop's, until the voice sets in
    elif (left, right) == ("pause", "stop"):
        step = np.ones(3)  # its closure cannot be told from the pause
    elif (left, right) == ("pause", "fricative"):
        step = np.array([0, 0.3, 1])  # or the vowel after a weak one would be taken for it
    else:
        step = np.subtract(_LEVELS[right], _LEVELS[left])
    cue = step[_REGIONS] / np.bincount(_REGIONS)[_REGIONS]
    return cue / np.abs(cue).sum() if np.abs(step).max() > 0.8 else None


def _band_power(samples: np.ndarray) -> np.ndarray:
    """[bands, hops], with room for `_change` at both ends."""
    spectrum = torch.stft(torch.from_numpy(samples), 160, _HOP, window=torch.hann_window(160), return_complex=True)
    power = np.add.reduceat(spectrum.abs().square().numpy(), _BANDS)[:-1]
    return np.pad(power, ((0, 0), (_REACH + _SIDE, _REACH + _SIDE)), "edge")


def _change(power: np.ndarray, cue: np.ndarray) -> np.ndarray:
    """Only the top 30 dB count: further down, the first trace of a loud sound would pass for its edge."""
    level = cue @ (10 * np.log10(power + 1e-3 * power.max(1, keepdims=True) + 1e-12))
    return np.convolve(level, np.sign(np.arange(_SIDE, -_SIDE - 1, -1)) / _SIDE, "valid")


def _peak_s(change: np.ndarray, expected_s: float, spread_s: float) -> float:
    """The lag of the highest peak, with those far from the expected one counting for less."""
    is_peak = (change >= np.roll(change, 1)) & (change >= np.roll(change, -1))
    heights = change * is_peak * np.exp(-0.5 * ((_LAGS_S - expected_s) / spread_s) ** 2)
    return float(_LAGS_S[heights.argmax()]) if heights.max() > 0.25 * change.max() > 0 else expected_s


def _tidy(times: np.ndarray, duration_s: float) -> np.ndarray:
    touching = np.flatnonzero(times[1:, 0] <= times[:-1, 1])
    times = in_order(times, duration_s)
    times[touching, 1] = times[touching + 1, 0]
    return times
