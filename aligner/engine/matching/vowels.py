"""Find held vowels in the mel features: swells of sound that are loud where vowels are, and keep their spectrum."""

from typing import NamedTuple

import numba
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from aligner.engine.mel import with_bands
from aligner.engine.model.windows import Windows
from aligner.engine.table import covered, runs

_DECIBELS = 40  # in one of Whisper's units
_N_MELS = 80
_LOW, _MIDDLE = slice(5, 36), slice(14, 40)  # bands: about 200 to 1,400 Hz, and 550 to 1,550 Hz
_RESOLVED = slice(2, 46)  # up to 2 kHz, where the bands are narrow enough to show harmonics and formants
_APART = 2  # steps on either side of one, whose spectra then share no samples
_EDGE = 3  # steps on either side of a span's edge, in which a dip counts as there
_AROUND = 200  # steps on either side of a swell, which show how loud the words and the background are

# In decibels. All were chosen on the development recordings.
_FAINTEST = 8.0  # of a swell, under the words around it
_OPEN = 3.0  # of its peak in the middle bands, over the same words there. A hum or a long "n" has less
_CLEAR = 8.0  # of its peak over the background
_CLEAR_UNHEARD = 30.0  # and if little of it is taken for a voice, as a note of music is
_FADED = 20.0  # under its peak, where a swell ends
DIP = 8.0  # between two swells

_STEADY = 0.2  # the mean likeness of a held vowel. That of a breath or a knock is about 0


class Contours(NamedTuple):
    """A value for each 10 ms step of the windows' axis."""

    level: np.ndarray  # of the strongest low band, in decibels
    middle: np.ndarray  # the same where an open vowel has its formants
    likeness: np.ndarray  # the correlation of the spectrum's fine detail just before and just after
    is_measured: np.ndarray  # false at each window's last steps, which border on padding


def contours_of(windows: Windows) -> Contours:
    """Measure the windows' sound, with one wait for a GPU for each batch."""
    found, steps = np.full((3, 2 * windows.bounds[-1]), np.nan, np.float32), 2 * windows.frames
    steps[:, 1] = np.maximum(steps[:, 0], steps[:, 1] - _APART - 1)

    def measure(rows: np.ndarray) -> np.ndarray:
        return _measure(with_bands(windows[rows].mels(windows.model).values, _N_MELS)).cpu().numpy()

    for rows, values in windows.in_batches(windows.model, measure):
        _lay_out(values, steps[rows], found)
    return Contours(*found, ~np.isnan(found[0]))


def _measure(mel: Tensor) -> Tensor:
    """[batch, 3, steps] from [batch, steps, bands]."""
    padded = F.pad(mel[..., : _RESOLVED.stop].float(), (0, 0, _APART + 1, _APART + 1), "replicate")
    smooth = (padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]) * (_DECIBELS / 3)
    bands, own = smooth[..., _RESOLVED], smooth[:, _APART:-_APART]
    detail = F.normalize(2 * bands[..., 2:-2] - bands[..., :-4] - bands[..., 4:], dim=2, eps=1.0)
    likeness = (detail[:, : -2 * _APART] * detail[:, 2 * _APART :]).sum(2)
    return torch.stack([own[..., _LOW].amax(2), own[..., _MIDDLE].amax(2), likeness], 1)


def held_vowels(
    contours: Contours, gaps: np.ndarray, limits: np.ndarray, words: np.ndarray, is_voiced: np.ndarray, shortest: int
) -> np.ndarray:
    """Find the vowels of at least `shortest` steps in the `gaps` between `words`, in order. All are spans [n, 2].

    `limits` are the steps of each gap's window, and `is_voiced` marks the steps in which a network hears a voice.
    """
    size = len(contours.level)
    spans, around = _swells(contours.level, gaps, limits - [0, _APART + 1], shortest)
    is_vowel = _are_vowels(contours, spans, around, covered(words, size), is_voiced)
    return runs(covered(spans[is_vowel], size))  # those that touch are one


def has_dips(contours: Contours, spans: np.ndarray) -> np.ndarray:
    """[spans, 2]: whether the level dips at each span's start, and at its end."""
    peaks = np.fmax.reduceat(contours.level, spans.ravel())[::2]
    around = contours.level.take(spans[..., None] + np.arange(-_EDGE, _EDGE), mode="clip")
    return ~(around.min(2) > peaks[:, None] - DIP)


@numba.njit(cache=True, nogil=True)
def first_dips(level: np.ndarray, spans: np.ndarray, falls: np.ndarray, rises: np.ndarray) -> np.ndarray:
    """Find in each span the bottom of the first dip that falls and rises by so many decibels, or else give its end."""
    dips = spans[:, 1].copy()
    for i in range(len(spans)):
        bottom = top = spans[i, 0]
        has_fallen = False
        for step in range(spans[i, 0], spans[i, 1]):
            if not has_fallen:
                top = step if level[step] > level[top] else top
                bottom = step
                has_fallen = level[step] <= level[top] - falls[i]
            elif level[step] < level[bottom]:
                bottom = step
            elif level[step] > level[bottom] + rises[i]:
                dips[i] = bottom
                break
    return dips


@numba.njit(cache=True, nogil=True)
def _swells(level: np.ndarray, gaps: np.ndarray, limits: np.ndarray, shortest: int) -> tuple[np.ndarray, np.ndarray]:
    """Grow a swell from the peak of each gap, and then from the peaks of what is left on either side of it.

    Give their spans, and those of their surroundings.
    """
    found, n_found = np.empty((len(level) // shortest, 4), np.int64), 0
    for i in range(len(gaps)):
        parts = [(gaps[i, 0], gaps[i, 1])]
        while parts:
            first, after = parts.pop()
            if after - first < shortest:
                continue
            peak = first + level[first:after].argmax()
            earliest, latest = max(peak - _AROUND, limits[i, 0]), min(peak + _AROUND, limits[i, 1])
            background = level[earliest:latest].min()
            if level[peak] < background + _CLEAR:
                continue
            lowest = max(level[peak] - _FADED, (2 * background + level[peak]) / 3)
            start, end = _foot(level, peak, first - 1, -1, lowest), _foot(level, peak, after, 1, lowest) + 1
            parts += [(first, start), (end, after)]
            if end - start >= shortest:
                found[n_found] = start, end, earliest, latest
                n_found += 1
    return found[:n_found, :2].copy(), found[:n_found, 2:].copy()


@numba.njit(cache=True, nogil=True)
def _are_vowels(
    contours: Contours, spans: np.ndarray, surroundings: np.ndarray, in_word: np.ndarray, is_voiced: np.ndarray
) -> np.ndarray:
    """Mark the swells that are steady, and about as loud and as open as the vowels of the words around them."""
    level, middle, likeness, _ = contours
    marks = np.zeros(len(spans), np.bool_)
    for i in range(len(spans)):
        own, around = slice(spans[i, 0], spans[i, 1]), slice(surroundings[i, 0], surroundings[i, 1])
        marks[i] = (
            likeness[own].mean() > _STEADY
            and in_word[around].any()
            and level[own].mean() > level[around][in_word[around]].mean() - _FAINTEST
            and middle[own].max() > middle[around][in_word[around]].mean() + _OPEN
            and (is_voiced[own].mean() >= 0.5 or level[own].max() > level[around].min() + _CLEAR_UNHEARD)
        )
    return marks


@numba.njit(cache=True, nogil=True)
def _foot(level: np.ndarray, peak: int, stop: int, direction: int, lowest: float) -> int:
    """Walk from a peak to its swell's outermost step: the last above `lowest`, or the bottom of a dip."""
    bottom = peak
    for step in range(peak + direction, stop, direction):
        if level[step] < lowest:
            return step - direction
        if level[step] < level[bottom]:
            bottom = step
        elif level[step] > level[bottom] + DIP:
            return bottom
    return stop - direction


@numba.njit(cache=True, nogil=True)
def _lay_out(values: np.ndarray, spans: np.ndarray, found: np.ndarray) -> None:
    for i in range(len(spans)):
        found[:, spans[i, 0] : spans[i, 1]] = values[i, :, : spans[i, 1] - spans[i, 0]]
