"""Scan and copy many arrays of samples at once.

Memory bounds both, and one core gets little of its bandwidth. Threads get more, but only if they seldom need the
interpreter's lock, so each compiled call takes a bundle of arrays.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate

import numba
import numpy as np

from aligner.audio.source import Held, Samples
from aligner.audio.windows import HOP, measure
from aligner.base.threads import N_THREADS, map_together

_BUNDLE = 16  # arrays
_PIECE = 1 << 16  # samples
_SAMPLES_FOR_THREADS = 1 << 22
_FRAMES_AT_ONCE = 16


def scan(arrays: Sequence[Held]) -> None:
    """Find the peaks of many arrays at once, which would otherwise be found one by one, and the long ones' power."""
    arrays = [held for held in arrays if _is_contiguous_float32(held.samples)]
    for held in arrays:
        if len(held.samples) >= _SAMPLES_FOR_THREADS:
            _scan_long(held)
    if not (arrays := [held for held in arrays if held.power is None]):
        return
    bits = [held.samples.view(np.int32) for held in arrays]
    pieces, counts = _pieces(bits), [-(-len(own) // _PIECE) for own in bits]
    peaks = np.zeros(len(pieces) + _BUNDLE, np.float32)
    _in_bundles(lambda first, bundle: _scan(bundle, peaks[first:].view(np.int32)), pieces)
    for held, peak in zip(arrays, np.maximum.reduceat(peaks, np.cumsum(counts) - counts).tolist(), strict=True):
        held.peak = peak


def _scan_long(held: Held) -> None:
    power = np.empty(len(held.samples) // HOP)
    size = HOP * -(-len(held.samples) // (HOP * N_THREADS))

    def scan_from(start: int) -> np.int32:
        return _scan_measuring(held.samples[start : start + size], power[start // HOP :])

    held.peak = float(np.int32(max(map_together(scan_from, range(0, len(held.samples), size)))).view(np.float32))
    held.power = power


def join(arrays: Sequence[Samples], out: Samples) -> None:
    """Copy the arrays into `out`, end to end."""
    pieces = _pieces([array if _is_contiguous_float32(array) else np.array(array, np.float32) for array in arrays])
    starts = list(accumulate(map(len, pieces), initial=0))
    _in_bundles(lambda first, bundle: _join(bundle, out[starts[first] :]), pieces)


def _is_contiguous_float32(array: np.ndarray) -> bool:
    """Tell whether an array is contiguous float32, as all in a bundle must be."""
    return array.flags.carray and array.dtype == np.float32


def _pieces(arrays: list[np.ndarray]) -> list[np.ndarray]:
    if max(map(len, arrays)) <= _PIECE:
        return arrays
    return [array[at : at + _PIECE] for array in arrays for at in range(0, len(array), _PIECE)]


def _in_bundles(work: Callable[[int, tuple[np.ndarray, ...]], None], arrays: list[np.ndarray]) -> None:
    """Call `work` on each bundle of arrays, with the number of its first array."""
    firsts, filled = range(0, len(arrays), _BUNDLE), (*arrays, *[arrays[0][:0]] * _BUNDLE)
    is_large = sum(map(len, arrays)) >= _SAMPLES_FOR_THREADS
    map_together(lambda first: work(first, filled[first : first + _BUNDLE]), firsts, is_large)


@numba.njit(cache=True, nogil=True)
def _scan(bundle: tuple[np.ndarray, ...], peaks: np.ndarray) -> None:
    for i, bits in enumerate(bundle):
        peaks[i] = _peak(bits)


@numba.njit(cache=True, nogil=True)
def _scan_measuring(samples: Samples, power: np.ndarray) -> np.int32:
    """Give the peak's bits, and measure each few frames while they are in the processor's cache."""
    peak = np.int32(0)
    for start in range(0, len(samples), _FRAMES_AT_ONCE * HOP):
        some = samples[start : start + _FRAMES_AT_ONCE * HOP]
        peak = max(peak, _peak(some.view(np.int32)))
        measure(some, power[start // HOP : (start + len(some)) // HOP])
    return peak


@numba.njit(cache=True, nogil=True)
def _peak(bits: np.ndarray) -> np.int32:
    """Give the bits of the greatest magnitude. Without their signs, floats are in the order of their bits, NaN last."""
    peak = np.int32(0)
    for at in range(len(bits)):
        peak = max(peak, np.int32(bits[at] & 0x7FFFFFFF))
    return peak


@numba.njit(cache=True, nogil=True)
def _join(bundle: tuple[Samples, ...], out: Samples) -> None:
    start = 0
    for samples in bundle:
        own = out[start : start + len(samples)]
        for at in range(len(own)):
            own[at] = samples[at]
        start += len(samples)
