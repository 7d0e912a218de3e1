"""Cut a stream of samples at quiet points into windows that Whisper can take."""

from collections import deque
from collections.abc import Iterable, Iterator

import numba
import numpy as np

from aligner.audio.source import SAMPLE_RATE as RATE

LONGEST = 30 * RATE
_HOP = 320  # cuts fall on encoder frames
_EARLIEST_CUT = 20 * RATE
_REACHES = (2, 5, 10)  # frames either side
_CONTEXT = RATE // 2
_SHORTEST_TAIL = 2 * RATE


def cut(blocks: Iterable[np.ndarray]) -> Iterator[tuple[int, np.ndarray]]:
    """Cut blocks of any size into consecutive windows of at most 30 s, and yield each as (first sample, samples)."""
    held, start, end = deque[np.ndarray](), 0, 0
    for block in blocks:
        held.append(block)
        end += len(block)
        while end - start >= LONGEST + _SHORTEST_TAIL:
            yield start, (window := _take_window(held, LONGEST))
            start += len(window)
    if end - start > LONGEST:
        yield start, (window := _take_window(held, end - start - _SHORTEST_TAIL))
        start += len(window)
    if end > start:
        yield start, _first(held, end - start)


def _take_window(held: deque[np.ndarray], longest: int) -> np.ndarray:
    samples = _first(held, longest + _CONTEXT)
    size = left = _cut_point(samples, longest)
    while left >= len(held[0]):
        left -= len(held.popleft())
    held[0] = held[0][left:]
    return samples[:size]


def _first(held: deque[np.ndarray], size: int) -> np.ndarray:
    """Return the first `size` samples, which are copied only if they span blocks."""
    parts = []
    for block in held:
        parts.append(block[:size])
        if not (size := size - len(parts[-1])):
            break
    return np.concatenate(parts) if parts[1:] else parts[0]


def _cut_point(samples: np.ndarray, latest: int) -> int:
    first = _EARLIEST_CUT - _CONTEXT
    power = np.empty((len(samples) - first) // _HOP)
    _measure(np.require(samples[first : first + _HOP * len(power)], np.float32, ("C", "W")), power)
    floor = 1e-4 * np.partition(power, len(power) // 2)[len(power) // 2] + 1e-16
    return first + _HOP * _quietest(power.cumsum(), floor, _CONTEXT // _HOP, (latest - first) // _HOP)


@numba.njit(cache=True, nogil=True)
def _quietest(so_far: np.ndarray, floor: float, first: int, last: int) -> int:
    """Find the frame in [first, last) that lies deepest in a pause, given the running sum of 20 ms frames' power.

    Several spans vote, so that a real pause beats the brief closure of a stop consonant.
    """
    best, lowest = first, np.inf
    for frame in range(first, last):
        level = np.exp((frame - first) * (-0.5 / (last - first)))  # among equals, fewer and fuller windows
        for reach in _REACHES:
            level *= (so_far[frame + reach] - so_far[frame - reach - 1]) / (2 * reach + 1) + floor
        if level < lowest:
            best, lowest = frame, level
    return best


@numba.njit(cache=True, nogil=True, fastmath=True)
def _measure(samples: np.ndarray, power: np.ndarray) -> None:
    """Fill in each frame's power about its own mean."""
    for frame in range(len(power)):
        own, total, squares = samples[frame * _HOP : (frame + 1) * _HOP], np.float32(0), np.float32(0)
        for at in range(_HOP):
            total += own[at]
            squares += own[at] * own[at]
        power[frame] = max(0.0, float(squares / _HOP - (total / _HOP) ** 2))
