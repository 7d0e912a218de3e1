"""Find held vowels in the mel features: swells of sound that are loud where vowels are, and keep their spectrum."""

from typing import NamedTuple

import numba
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from aligner.engine.mel import with_bands
from aligner.engine.model.windows import Windows
from aligner.engine.table import covered, sums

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
_ONSET, _FADED = 15.0, 20.0  # under its peak, where a swell starts and ends. The "m" of "um" is faint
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
    return Contours(found[0], found[1], found[2], ~np.isnan(found[0]))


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

    They are swells that are steady, and about as loud and as open as the vowels of the words around them. `limits` are
    the steps of each gap's window, and `is_voiced` marks the frames in which a network hears a voice.
    """
    found = np.empty((len(contours.level) // shortest, 4), int)
    found = found[: _find_swells(contours.level, gaps, limits - [0, _APART + 1], shortest, found)]
    found = found[_means(contours.likeness, found[:, :2]) > _STEADY]
    spans, figures = found[:, :2], np.empty((len(found), 5))
    _compare(contours.level, contours.middle, found, covered(words, len(contours.level)), figures)
    peak, middle_peak, background, words_level, words_middle = figures.T
    is_loud = (_means(contours.level, spans) > words_level - _FAINTEST) & (middle_peak > words_middle + _OPEN)
    is_voice = (_means(is_voiced, (spans + np.arange(2)) // 2) >= 0.5) | (peak > background + _CLEAR_UNHEARD)
    edges = np.sort(spans[is_loud & is_voice].ravel())
    return edges[(np.diff(edges, prepend=-1) > 0) & (np.diff(edges, append=-1) != 0)].reshape(-1, 2)  # join neighbours


def compile_search() -> None:
    """Compile this file's loops, or load them, as their first use would."""
    found, spans = np.zeros((3, 2), np.float32), np.array([[0, 1]])
    _lay_out(found[None], spans, found)
    first_dips(found[0], spans, np.ones(1), np.ones(1))
    held_vowels(Contours(found[0], found[1], found[2], np.ones(2, bool)), spans, spans, spans, np.ones(1, bool), 2)


def _means(values: np.ndarray, spans: np.ndarray) -> np.ndarray:
    return sums(values, spans) / (spans[:, 1] - spans[:, 0])


def has_dips(contours: Contours, spans: np.ndarray) -> np.ndarray:
    """[spans, 2]: whether the level dips at each span's start, and at its end."""
    peaks = np.fmax.reduceat(contours.level, spans.ravel())[::2]
    around = contours.level.take(spans[..., None] + np.arange(-_EDGE, _EDGE), mode="clip")
    return ~(around.min(2) > peaks[:, None] - DIP)


@numba.njit(cache=True, nogil=True)
def first_dips(level: np.ndarray, spans: np.ndarray, falls: np.ndarray, rises: np.ndarray) -> np.ndarray:
    """Find in each span the bottom of the first dip that falls and rises by so many decibels, or else give its end."""
    dips = np.empty(len(spans), np.int64)
    for i in range(len(spans)):
        bottom = top = spans[i, 0]
        dips[i], has_fallen = spans[i, 1], False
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
def _find_swells(level: np.ndarray, gaps: np.ndarray, limits: np.ndarray, shortest: int, found: np.ndarray) -> int:
    """Grow a swell from the peak of each gap, and then from the peaks of what is left on either side of it.

    Put each one's span, and that of its surroundings, in a row of `found`. Give their number.
    """
    n_found = 0
    for i in range(len(gaps)):
        parts = [(gaps[i, 0], gaps[i, 1])]
        while parts:
            first, after = parts.pop()
            if after - first < shortest:
                continue
            peak = first
            for step in range(first, after):
                peak = step if level[step] > level[peak] else peak
            earliest, latest = max(peak - _AROUND, limits[i, 0]), min(peak + _AROUND, limits[i, 1])
            background = level[peak]
            for step in range(earliest, latest):
                background = min(background, level[step])
            if level[peak] < background + _CLEAR:
                continue
            lowest = (2 * background + level[peak]) / 3
            start = _foot(level, peak, first - 1, max(lowest, level[peak] - _ONSET))
            end = _foot(level, peak, after, max(lowest, level[peak] - _FADED)) + 1
            parts.append((first, start))
            parts.append((end, after))
            if end - start >= shortest:
                for column, step in enumerate((start, end, earliest, latest)):
                    found[n_found, column] = step
                n_found += 1
    return n_found


@numba.njit(cache=True, nogil=True)
def _compare(level: np.ndarray, middle: np.ndarray, swells: np.ndarray, in_word: np.ndarray, out: np.ndarray) -> None:
    """Note each swell's two peaks, and in its surroundings the lowest level and the words' two means, or NaN."""
    for i in range(len(swells)):
        peak = middle_peak = -np.inf
        for step in range(swells[i, 0], swells[i, 1]):
            peak, middle_peak = max(peak, level[step]), max(middle_peak, middle[step])
        background, total, middle_total, count = peak, 0.0, 0.0, 0
        for step in range(swells[i, 2], swells[i, 3]):
            background = min(background, level[step])
            if in_word[step]:
                total += level[step]
                middle_total += middle[step]
                count += 1
        share = 1 / count if count else np.nan
        for column, figure in enumerate((peak, middle_peak, background, share * total, share * middle_total)):
            out[i, column] = figure


@numba.njit(cache=True, nogil=True)
def _foot(level: np.ndarray, peak: int, stop: int, lowest: float) -> int:
    """Walk from a peak to its swell's outermost step: the last above `lowest`, or the bottom of a dip."""
    bottom, direction = peak, 1 if stop > peak else -1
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
        for kind in range(len(found)):
            source, target = values[i, kind], found[kind, spans[i, 0] : spans[i, 1]]
            for step in range(len(target)):
                target[step] = source[step]
