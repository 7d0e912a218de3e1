"""Read stretches of a recording, at its own rate and with all its channels, and splice them."""

from collections.abc import Iterator, Sequence

import numpy as np

from aligner.jobs.cut.readers import Reader

_CROSSFADE_S = 0.01
_REWIND_S = 0.25  # that is kept of what has been read
_SEEK_S = 3.0  # of sound take about as long to decode as opening the file again


class Tape:
    """A recording that is read mostly forwards, as [samples, channels]. Silence lies on either side of it."""

    def __init__(self, reader: Reader) -> None:
        self.rate, self.n_channels, self._reader = reader.rate, reader.n_channels, reader
        self._blocks: Iterator[np.ndarray] | None = None
        self._before = self._block = self._silence(0)
        self._at = 0  # where `_block` starts

    def read(self, start: int, stop: int, pad: bool = True) -> Iterator[np.ndarray]:
        """Yield the samples from `start` to `stop`. Unless they are to be padded, they end with the recording."""
        if start < 0:
            yield self._silence(min(stop, 0) - start)
            start = 0
        reached = self._at + len(self._block)
        is_far = start - reached > _SEEK_S * self.rate + self._reader.scan_share * start
        if start < stop and (self._blocks is None or is_far or start < self._at - len(self._before)):
            self._wind_to(start)
        while start < stop:
            if start < self._at:
                samples = self._before[start - self._at :][: stop - start]
            else:
                samples = self._block[start - self._at : stop - self._at]
            if not len(samples):
                if self._advance():
                    continue
                if not pad:
                    return
                samples = self._silence(min(stop - start, self.rate))
            start += len(samples)
            yield samples

    def take(self, start: int, stop: int) -> np.ndarray:
        return np.concatenate([self._block[:0], *self.read(start, stop)])

    def _wind_to(self, start: int) -> None:
        """Open the recording at a whole second, which is a whole sample at any rate that it is decoded at."""
        second = start // self.rate
        self._blocks = self._reader.read(second)
        self._before = self._block = self._block[:0]
        self._at = second * self.rate

    def _silence(self, size: int) -> np.ndarray:
        return np.zeros((size, self.n_channels), self._reader.dtype)

    def _advance(self) -> bool:
        assert self._blocks
        if (block := next(self._blocks, None)) is None:
            return False
        self._at += len(self._block)
        self._before, self._block = self._block[-round(_REWIND_S * self.rate) :], block
        return True


def spliced(tape: Tape, spans_s: Sequence[tuple[float, float]], to_the_end: bool = False) -> Iterator[np.ndarray]:
    """Yield these stretches one after another, each crossfaded into the next. Rounding to samples never adds up.

    With `to_the_end`, the last stretch stops where the recording does.
    """
    half = round(_CROSSFADE_S * tape.rate / 2)
    elapsed_s, done = 0.0, 0
    fading = None
    for number, (start_s, end_s) in enumerate(spans_s):
        elapsed_s += end_s - start_s
        start, size = round(start_s * tape.rate), round(elapsed_s * tape.rate) - done
        done += size
        n = min(half, size // 2)
        if fading is not None:  # it reaches equally far to both sides of the join
            yield _crossfade(fading, tape.take(start - len(fading) // 2, start + len(fading) // 2))
            n_faded = len(fading) // 2
        else:
            n_faded = n if start > 0 else 0
            opening = tape.take(start, start + n_faded)
            yield _crossfade(0 * opening, opening)
        is_last = number + 1 == len(spans_s)
        if is_last and to_the_end:
            yield from tape.read(start + n_faded, start + size, pad=False)
            return
        if not is_last:
            n = min(n, int((spans_s[number + 1][1] - spans_s[number + 1][0]) * tape.rate) // 3)
        yield from tape.read(start + n_faded, start + size - n)
        fading = tape.take(start + size - n, start + size + n)
        if is_last:
            yield _crossfade(fading[:n], 0 * fading[:n])


def _crossfade(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    gain = np.sin((np.arange(len(old))[:, None] + 0.5) * np.pi / 2 / max(len(old), 1)) ** 2
    return (old * (1 - gain) + new * gain).astype(old.dtype)
