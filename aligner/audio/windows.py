"""Cut a stream of samples at quiet points into windows that Whisper can take."""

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


@numba.njit(cache=True, nogil=True)
def quietest(power: np.ndarray, floor: float, first: int, last: int) -> int:
    """The frame in [first, last) that lies deepest in a pause, given the power of 20 ms frames.

    Several spans vote, so that a real pause beats the brief closure of a stop consonant.
    """
    so_far = np.zeros(len(power) + 1)
    for frame in range(len(power)):
        so_far[frame + 1] = so_far[frame] + power[frame]
    best, lowest = first, np.inf
    for frame in range(first, last):
        level = -0.5 * (frame - first) / (last - first)  # among equals, fewer and fuller windows
        for reach in _REACHES:
            low, high = max(frame - reach, 0), min(frame + reach + 1, len(power))
            level += np.log((so_far[high] - so_far[low]) / (high - low) + floor)
        if level < lowest:
            best, lowest = frame, level
    return best


def cut(blocks: Iterable[np.ndarray]) -> Iterator[tuple[int, np.ndarray]]:
    """(first sample, samples) of consecutive windows of at most 30 s. The sizes of the blocks do not matter."""
    held, start = np.zeros(0, np.float32), 0
    waiting: list[np.ndarray] = []
    n_held = 0
    for block in blocks:
        waiting.append(block)
        if (n_held := n_held + len(block)) >= LONGEST + _SHORTEST_TAIL:
            held = _joined(waiting)
            while len(held) >= LONGEST + _SHORTEST_TAIL:
                size = _cut_point(held, LONGEST)
                yield start, held[:size]
                held, start = held[size:], start + size
            waiting, n_held = [held], len(held)
    held = _joined(waiting or [held])
    if len(held) > LONGEST:
        size = _cut_point(held, len(held) - _SHORTEST_TAIL)
        yield start, held[:size]
        held, start = held[size:], start + size
    if len(held):
        yield start, held


def _joined(blocks: list[np.ndarray]) -> np.ndarray:
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)


def _cut_point(samples: np.ndarray, latest: int) -> int:
    first = _EARLIEST_CUT - _CONTEXT
    power = _power(samples[first : latest + _CONTEXT])
    floor = 1e-4 * np.median(power) + 1e-16
    return first + _HOP * quietest(power, floor, _CONTEXT // _HOP, (latest - first) // _HOP)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _power(samples: np.ndarray) -> np.ndarray:
    """Of each whole frame, about its own mean."""
    power = np.empty(len(samples) // _HOP)
    for frame in range(len(power)):
        own, total, squares = samples[frame * _HOP : (frame + 1) * _HOP], np.float32(0), np.float32(0)
        for at in range(_HOP):
            total += own[at]
            squares += own[at] * own[at]
        power[frame] = max(0.0, float(squares / _HOP - (total / _HOP) ** 2))
    return power
