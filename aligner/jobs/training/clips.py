"""Timed clips: what a calibration learns from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from aligner.audio.windows import RATE


@dataclass(frozen=True)
class Clip:
    """`style` is 0 for the labels that results should follow, and 1 for labels made in another way.

    A clip that `is_crowded` has a second voice, which the labels leave out.
    """

    samples: np.ndarray
    words: tuple[str, ...]
    times: np.ndarray  # [words, 2], seconds
    language: str
    style: int = 0
    is_crowded: bool = False

    @property
    def duration_s(self) -> float:
        return len(self.samples) / RATE

    def part(self, first: int, last: int, margin_s: float = 0.5) -> "Clip":
        """Words [first, last), with up to `margin_s` of the pause on either side."""
        before = self.times[first - 1, 1] if first else 0.0
        after = self.times[last, 0] if last < len(self.words) else self.duration_s
        start = int(RATE * max(before, self.times[first, 0] - margin_s, 0))
        end = int(RATE * min(after, self.times[last - 1, 1] + margin_s))
        times = self.times[first:last] - start / RATE
        return replace(self, samples=self.samples[start:end], words=self.words[first:last], times=times)

    def pieces(self, longest_s: float) -> Iterator["Clip"]:
        """Parts no longer than `longest_s`, cut at the longest pauses. A word longer than that is left out."""
        n, first = len(self.words), 0
        pauses = np.append(self.times[1:, 0] - self.times[:-1, 1], np.inf)
        while first < n:
            fitting = int(np.searchsorted(self.times[first:, 1], self.times[first, 0] + longest_s - 1))
            if fitting:
                earliest = first + fitting // 2
                last = earliest + int(np.argmax(pauses[earliest : first + fitting])) + 1
                yield self.part(first, last)
            first = last if fitting else first + 1
