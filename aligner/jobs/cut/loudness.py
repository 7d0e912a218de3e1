"""How loud the recording is near the cuts, and the sounds there that the result does not list."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from aligner.audio.levels import STEP_MS, measure_levels
from aligner.base.progress import stage
from aligner.jobs.cut.tape import Tape

SpanS = tuple[float, float]
_STEPS_PER_S = 1000 // STEP_MS
_AROUND_S = 1.0  # of speech on each side of a pause, that its sounds are held against
_SILENCE_DB = -100
_STRAY_DB = 15  # below that speech; a breath is fainter
_NOISE_DB = 8  # above the noise floor
_OWN_DECAY_S = 0.1  # beside a word, in which a sound is taken to be that word's
_SHORTEST_S, _BRIDGED_S = 0.15, 0.25
_OVER_BLEED_DB, _OVER_NOISE_DB, _FAINTEST_VOICE_DB = 10, 20, 30


class Loudness:
    """The level of each channel in each step, measured in and around `spans_s` alone. It starts at `offset_s`."""

    def __init__(self, tape: Tape, offset_s: float, duration_s: float, spans_s: Iterable[SpanS]) -> None:
        n_seconds, first = int(duration_s) + 1, round(offset_s * tape.rate)
        is_wanted = np.zeros(n_seconds, bool)
        for start_s, end_s in spans_s:
            is_wanted[max(int(start_s - _AROUND_S), 0) : int(end_s + _AROUND_S) + 1] = True
        self._by_channel = np.full((n_seconds, _STEPS_PER_S, tape.n_channels), _SILENCE_DB, np.int8)
        with stage("Finding quiet points", int(is_wanted.sum())) as advance:
            for second in np.flatnonzero(is_wanted).tolist():
                block = tape.take(first + second * tape.rate, first + (second + 1) * tape.rate)
                full_scale = np.iinfo(block.dtype).max if block.dtype.kind == "i" else 1
                for channel in range(tape.n_channels):
                    samples = np.divide(block[:, channel], full_scale, dtype=np.float32)
                    self._by_channel[second, :, channel] = measure_levels([samples], tape.rate)
                advance(1)
        self._by_channel = self._by_channel.reshape(-1, tape.n_channels)[: int(duration_s * _STEPS_PER_S) + 1]
        self._levels = self._by_channel.max(1)

    def at(self, times_s: np.ndarray) -> np.ndarray:
        """Give the decibels of the two steps around each time."""
        steps = np.round(times_s * _STEPS_PER_S).astype(int)
        return self._levels.take(steps[:, None] + [-1, 0], mode="clip").mean(1)

    def strays(self, start_s: float, end_s: float) -> list[SpanS]:
        """Find what is heard in a pause about as loudly as the speech around it, such as laughter or music."""
        if end_s - start_s < 2 * _OWN_DECAY_S + _SHORTEST_S:
            return []
        around = self._levels[_steps(start_s - _AROUND_S, end_s + _AROUND_S)]
        beside = [self._levels[_steps(*span)] for span in ((start_s - _AROUND_S, start_s), (end_s, end_s + _AROUND_S))]
        speech = np.percentile(np.concatenate(beside) if any(map(len, beside)) else around, 90)
        floor = np.sort(around)[min(len(around) // 20, _STEPS_PER_S // 10)]
        inside = _steps(start_s + _OWN_DECAY_S, end_s - _OWN_DECAY_S)
        is_loud = self._levels[inside] > max(speech - _STRAY_DB, floor + _NOISE_DB)
        return list(_stretches(is_loud, inside.start))

    def other_voices(self, heard: Sequence[int], words_s: Iterable[SpanS]) -> list[SpanS]:
        """Find where a channel that was not aligned has sound of its own, and not just bleed from those `heard`."""
        in_words = np.zeros(len(self._levels), bool)
        for span in words_s:
            in_words[_steps(*span)] = True
        if not in_words.any():
            return []
        own = self._by_channel[:, heard].max(1).astype(np.int16)
        is_speech = in_words & (own >= np.median(own[in_words]))
        lingering = np.maximum.reduce([np.roll(own, n) for n in range(-2, 6)])  # bleed comes late, and rings on
        is_other = np.zeros(len(own), bool)
        for other in np.delete(self._by_channel, heard, 1).T:
            bleed = min(np.median((other - own)[is_speech]), 0)
            faintest = max(np.percentile(other, 5) + _OVER_NOISE_DB, np.median(own[is_speech]) - _FAINTEST_VOICE_DB)
            is_other |= other > np.maximum(lingering + bleed + _OVER_BLEED_DB, faintest)
        return list(_stretches(is_other, 0))


def _steps(start_s: float, end_s: float) -> slice:
    return slice(max(round(start_s * _STEPS_PER_S), 0), max(round(end_s * _STEPS_PER_S), 0))


def _stretches(is_loud: np.ndarray, first: int) -> Iterator[SpanS]:
    """Join the loud steps that lie close, and leave out what is as short as a click."""
    steps = first + np.flatnonzero(is_loud)
    for own in np.split(steps, np.flatnonzero(np.diff(steps) > _BRIDGED_S * _STEPS_PER_S) + 1):
        if len(own) >= _SHORTEST_S * _STEPS_PER_S:
            yield int(own[0]) / _STEPS_PER_S, int(own[-1] + 1) / _STEPS_PER_S
