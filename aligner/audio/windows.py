"""Cut a stream of samples at quiet points into windows that Whisper can take."""

from collections.abc import Iterable, Iterator

import numpy as np

RATE = 16_000
LONGEST = 30 * RATE
_HOP = 320  # cuts fall on encoder frames
_EARLIEST_CUT = 20 * RATE
_REACHES = np.array([[2], [5], [10]])  # frames either side
_CONTEXT = RATE // 2
_SHORTEST_TAIL = 2 * RATE


def quietest(power: np.ndarray, first: int, last: int) -> int:
    """The frame in [first, last) that lies deepest in a pause, given the power of 20 ms frames.

    Several spans vote, so that a real pause beats the brief closure of a stop consonant.
    """
    floor = 1e-5 * power.mean() + 1e-12
    so_far, frames = np.append(0, power.cumsum()), np.arange(first, last)
    low, high = np.maximum(frames - _REACHES, 0), np.minimum(frames + _REACHES + 1, len(power))
    level = np.log((so_far[high] - so_far[low]) / (high - low) + floor).sum(0)
    lateness = 0.5 * (frames - first) / len(frames)  # among equals, fewer and fuller windows
    return first + int(np.argmin(level - lateness))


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
    frames = samples[first : min(len(samples), latest + _CONTEXT) // _HOP * _HOP].reshape(-1, _HOP)
    power = (
        (np.einsum("ij,ij->i", frames, frames) / _HOP - (np.einsum("ij->i", frames) / _HOP) ** 2).clip(0).astype(float)
    )
    return first + _HOP * quietest(power, _CONTEXT // _HOP, (latest - first) // _HOP)
