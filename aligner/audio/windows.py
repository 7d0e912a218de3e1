"""Cut a stream of samples at quiet points into windows that Whisper can take."""

from collections import deque
from collections.abc import Iterable, Iterator

import numba
import numpy as np

from aligner.audio.source import SAMPLE_RATE as RATE

LONGEST = 30 * RATE
HOP = 320  # cuts fall on encoder frames
_EARLIEST_CUT = 20 * RATE
_REACHES = (2, 5, 10)  # frames either side
_CONTEXT = RATE // 2
_SHORTEST_TAIL = 2 * RATE


def cut(blocks: Iterable[np.ndarray], power: np.ndarray | None = None) -> Iterator[tuple[int, np.ndarray]]:
    """Cut blocks of any size into consecutive windows of at most 30 s, and yield each as (first sample, samples).

    `power` is that of every frame, if it has been measured already.
    """
    held, start, end = deque[np.ndarray](), 0, 0
    for block in blocks:
        held.append(block)
        end += len(block)
        while end - start >= LONGEST + _SHORTEST_TAIL:
            yield start, (window := _take_window(held, LONGEST, _from(power, start)))
            start += len(window)
    if end - start > LONGEST:
        yield start, (window := _take_window(held, end - start - _SHORTEST_TAIL, _from(power, start)))
        start += len(window)
    if end > start:
        yield start, _first(held, end - start)


def _from(power: np.ndarray | None, start: int) -> np.ndarray | None:
    return None if power is None else power[start // HOP :]


def _take_window(held: deque[np.ndarray], longest: int, power: np.ndarray | None) -> np.ndarray:
    samples = _first(held, longest + _CONTEXT)
    size = left = _cut_point(samples, longest, power)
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


def _cut_point(samples: np.ndarray, latest: int, known: np.ndarray | None) -> int:
    first = _EARLIEST_CUT - _CONTEXT
    if known is None:
        power = np.empty((len(samples) - first) // HOP)
        measure(np.require(samples[first : first + HOP * len(power)], np.float32, ("C", "W")), power)
    else:
        power = known[first // HOP : len(samples) // HOP]
    floor = 1e-4 * np.partition(power, len(power) // 2)[len(power) // 2] + 1e-16
    return first + HOP * _quietest(power.cumsum(), floor, _CONTEXT // HOP, (latest - first) // HOP)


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
def measure(samples: np.ndarray, power: np.ndarray) -> None:
    """Fill in each frame's power about its own mean."""
    for frame in range(len(power)):
        own, total, squares = samples[frame * HOP : (frame + 1) * HOP], np.float32(0), np.float32(0)
        for at in range(HOP):
            total += own[at]
            squares += own[at] * own[at]
        power[frame] = max(0.0, float(squares / HOP - (total / HOP) ** 2))
