"""Read stretches of a recording, at its own rate and with all its channels, and splice them."""

from collections.abc import Iterator, Sequence

import numpy as np

from aligner.audio.read import Recording
from aligner.audio.source import Samples
from aligner.errors import AudioError

_CROSSFADE_S = 0.01
_REWIND_S = 0.25  # that is kept of what has been read
_SEEK_S = 3.0  # of sound take about as long to decode as opening the file again
_SCAN_SHARE = 0.1  # of the time to decode up to a place, that it takes to find it in a file with no index
_INDEXED = ("wav", "w64", "aiff", "caf", "flac", "mov")


class Tape:
    """A recording that is read mostly forwards. Silence lies on either side of it."""

    def __init__(self, recording: Recording, container: str) -> None:
        self.rate, self.n_channels = recording.own_rate, recording.n_channels
        self._recording = recording
        self._scan_share = 0 if container.startswith(_INDEXED) else _SCAN_SHARE
        self._blocks: Iterator[Samples] | None = None
        self._before = self._block = np.zeros((0, self.n_channels), np.float32)
        self._at = 0  # where `_block` starts

    def read(self, start: int, stop: int, pad: bool = True) -> Iterator[Samples]:
        """Yield the samples from `start` to `stop`. Unless they are to be padded, they end with the recording."""
        if start < 0:
            yield np.zeros((min(stop, 0) - start, self.n_channels), np.float32)
            start = 0
        reached = self._at + len(self._block)
        is_far = start - reached > _SEEK_S * self.rate + self._scan_share * start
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
                samples = np.zeros((min(stop - start, self.rate), self.n_channels), np.float32)
            start += len(samples)
            yield samples

    def take(self, start: int, stop: int) -> Samples:
        return np.concatenate([self._block[:0], *self.read(start, stop)])

    def _wind_to(self, start: int) -> None:
        """Open the recording at a whole second, which is a whole sample at any rate that it is decoded at."""
        second = start // self.rate
        self._blocks = self._from(second)
        self._before = self._block = self._block[:0]
        self._at = second * self.rate

    def _from(self, second: int) -> Iterator[Samples]:
        try:
            yield from self._recording.part(second).unmixed()
        except AudioError as error:
            if "there is no sound in it after" not in str(error):  # a picture may go on for longer
                raise

    def _advance(self) -> bool:
        assert self._blocks
        if (block := next(self._blocks, None)) is None:
            return False
        self._at += len(self._block)
        self._before, self._block = self._block[-round(_REWIND_S * self.rate) :], block
        return True


def spliced(tape: Tape, spans_s: Sequence[tuple[float, float]], to_the_end: bool = False) -> Iterator[Samples]:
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
            yield _crossfade(0, tape.take(start, start + n_faded))
        is_last = number + 1 == len(spans_s)
        if is_last and to_the_end:
            yield from tape.read(start + n_faded, start + size, pad=False)
            return
        if not is_last:
            n = min(n, int((spans_s[number + 1][1] - spans_s[number + 1][0]) * tape.rate) // 3)
        yield from tape.read(start + n_faded, start + size - n)
        fading = tape.take(start + size - n, start + size + n)
        if is_last:
            yield _crossfade(fading[:n], 0)


def _crossfade(old: Samples | int, new: Samples | int) -> Samples:
    size = len(new if isinstance(old, int) else old)  # type: ignore[arg-type]
    gain = np.sin((np.arange(size, dtype=np.float32)[:, None] + 0.5) * np.float32(np.pi / 2 / max(size, 1))) ** 2
    return old * (1 - gain) + new * gain
