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
    power = np.empty((min(latest + _CONTEXT, len(samples)) - first) // _HOP)
    _measure(np.require(samples[first : first + _HOP * len(power)], np.float32, ("C", "W")), power)
    return first + _HOP * _quietest(power, _CONTEXT // _HOP, (latest - first) // _HOP)


def _quietest(power: np.ndarray, first: int, last: int) -> int:
    """The frame in [first, last) that lies deepest in a pause, given the power of 20 ms frames.

    Several spans vote, so that a real pause beats the brief closure of a stop consonant.
    """
    so_far, floor = power.cumsum(), 1e-4 * np.partition(power, len(power) // 2)[len(power) // 2] + 1e-16
    level = np.exp(np.arange(last - first) * (-0.5 / (last - first)))  # among equals, fewer and fuller windows
    for reach in _REACHES:
        around = so_far[first + reach : last + reach] - so_far[first - reach - 1 : last - reach - 1]
        level *= around / (2 * reach + 1) + floor
    return first + int(level.argmin())


@numba.njit(cache=True, nogil=True, fastmath=True)
def _measure(samples: np.ndarray, power: np.ndarray) -> None:
    """Fills in each frame's power about its own mean."""
    for frame in range(len(power)):
        own, total, squares = samples[frame * _HOP : (frame + 1) * _HOP], np.float32(0), np.float32(0)
        for at in range(_HOP):
            total += own[at]
            squares += own[at] * own[at]
        power[frame] = max(0.0, float(squares / _HOP - (total / _HOP) ** 2))
