"""A recording with a channel for each speaker: which is whose, and each one without the others' bleed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from aligner.audio.read import Recording
from aligner.audio.source import SAMPLE_RATE, Samples
from aligner.engine.speakers import policy
from aligner.engine.table import covered

_FRAME = SAMPLE_RATE // 10  # samples over which a level is taken
_BRIEFEST_TURN = 5  # frames, of a speaker who hardly speaks
_RANGE_DB = 25  # under a channel's loudest frames, what is still speech
_FFT, _HOP, _CONTEXT, _CHUNK = 512, 256, 4096, 500 * 256  # samples
_OCTAVES = [16, 32, 64, 128]  # the bins at 500 Hz, 1, 2 and 4 kHz
_FADING = 0.7  # of the power at each step, as in a room whose echo lasts 0.6 s


@dataclass(frozen=True)
class Channels:
    """Channels count from 0 here."""

    recording: Recording
    levels: np.ndarray  # [frames, channels], in dB

    @classmethod
    def of(cls, recording: Recording) -> "Channels":
        powers = []
        for chunk in _chunks(recording.channels(), 10 * _FRAME, 0):
            frames = np.pad(chunk.T, [(0, 0), (0, -len(chunk) % _FRAME)]).reshape(chunk.shape[1], -1, _FRAME)
            powers.append(np.square(np.diff(frames)).mean(2).T)  # differences leave out hum and rumble
        return cls(recording, 10 * np.log10(np.concatenate(powers) + 1e-12))

    def pair(self, spans: Mapping[str, Sequence[tuple[float, float]]]) -> dict[str, int]:
        """Each speaker's channel, from the times at which they speak alone. Empty if the channels do not part them."""
        frames = {who: (np.array(own) * SAMPLE_RATE / _FRAME).round().astype(int) for who, own in spans.items()}
        speaking = {who: covered(own, len(self.levels)) for who, own in frames.items()}
        alone, loud = np.sum(list(speaking.values()), 0) == 1, self._loud().any(1)
        heard = {
            who: self.levels[own & loud & (alone | (not (own & alone & loud).any()))] for who, own in speaking.items()
        }
        if not all(map(len, heard.values())):
            return {}
        # A channel's gain is whatever all speakers have in common there.
        balances = np.array([np.median(own - own.mean(1, keepdims=True), 0) for own in heard.values()])
        gains = (balances.max(0) + balances.min(0)) / 2
        found = dict(zip(heard, (balances - gains).argmax(1).tolist(), strict=True))
        used = sorted(set(found.values()))
        wins = [np.mean(np.array(used)[(own - gains)[:, used].argmax(1)] == found[who]) for who, own in heard.items()]
        are_apart = len(used) > 1 and all(_bleed(self._balance(*two)) is not None for two in combinations(used, 2))
        return found if are_apart and min(wins) >= policy.STEADY else {}

    def alone(self, channel: int, others: Sequence[int], may_be_mute: bool = False) -> Recording:
        """The channel, less what is no more than the bleed of the `others`.

        If its speaker `may_be_mute`, a fainter copy of another channel is all bleed. Otherwise it is their shared mix.
        """
        limits = {other: limit for other in others if (limit := _bleed(self._balance(channel, other))) is not None}
        for other in others if may_be_mute else ():
            if (gain := self.gain_of_copy(channel, other)) is not None and gain < 0:
                limits[other] = gain + policy.ABOVE_BLEED_DB
        echo = self._echo(channel, list(limits))
        return self.recording.filtered(partial(_without_bleed, channel=channel, limits_db=limits, echo=echo))

    def gain_of_copy(self, channel: int, other: int) -> float | None:
        """By how many dB the channel is louder than the other, if both hold the same mix."""
        balance = self._balance(channel, other)
        return float(np.median(balance)) if len(balance) and _bleed(balance) is None else None

    def _echo(self, channel: int, others: list[int]) -> np.ndarray:
        """Marks frames with only faint sound, soon after another's speech. A telephone line returns it late."""
        own, theirs = self.levels[:, channel], self._loud()[:, others].any(1)
        is_clear = own > np.percentile(own, 99) - policy.FAINT_DB
        near_own = covered(np.flatnonzero(is_clear)[:, None] + [0, 3], len(own) + 2)[1:-1]
        reach = round(policy.LATEST_ECHO_S * SAMPLE_RATE / _FRAME)
        return covered(np.flatnonzero(theirs)[:, None] + [0, 1 + reach], len(own) + reach)[: len(own)] & ~near_own

    def _loud(self) -> np.ndarray:
        """A channel that holds only noise has no loud frames."""
        floor, peak = np.percentile(self.levels, [5, 99], axis=0)
        return self.levels > np.maximum(peak - _RANGE_DB, floor + policy.APART_DB)

    def _balance(self, channel: int, other: int) -> np.ndarray:
        """The channel's level less the other's, in the frames in which either is loud."""
        return (self.levels[:, channel] - self.levels[:, other])[self._loud()[:, [channel, other]].any(1)]


def _bleed(balance: np.ndarray) -> float | None:
    """The balance in dB under which sound is the other channel's. None if both hold the same mix."""
    if not len(balance):
        return None
    outliers = min(1, 100 * _BRIEFEST_TURN / len(balance))  # percent
    middle = np.percentile(balance, [outliers, 100 - outliers]).mean()
    theirs, own = np.median(balance[balance <= middle]), np.median(balance[balance >= middle])
    return None if own - theirs < policy.APART_DB else float(min((own + theirs) / 2, theirs + policy.ABOVE_BLEED_DB))


def _without_bleed(
    blocks: Iterator[Samples], channel: int, limits_db: Mapping[int, float], echo: np.ndarray
) -> Iterator[Samples]:
    """Cells of the spectrogram in which another channel wins, or echoes, sink to the level of the channel's noise."""
    if not limits_db:
        yield from (block[:, channel] for block in blocks)
        return
    window, limits = torch.hann_window(_FFT).sqrt(), 10 ** (torch.tensor([*limits_db.values()])[:, None, None] / 10)
    octave_of = torch.bucketize(torch.arange(_FFT // 2 + 1), torch.tensor(_OCTAVES), right=True)
    for number, chunk in enumerate(_chunks(blocks, _CHUNK, _CONTEXT)):
        signals = torch.from_numpy(np.ascontiguousarray(chunk.T[[channel, *limits_db]]))
        spectra = torch.stft(signals, _FFT, _HOP, window=window, return_complex=True)
        power = spectra.real.square() + spectra.imag.square() + 1e-20
        cells = F.pad(power, (0, 0, 1, 1), "replicate").unfold(1, 3, 1).mean(3)
        # A room's echo makes single cells vary, so whole octaves must agree.
        octaves = F.avg_pool1d(torch.stack([band.mean(1) for band in power.tensor_split(_OCTAVES, 1)], 1), 5, 1, 2)
        kept = _own_share(cells, limits, 2) * _own_share(octaves, limits / 2, 12)[octave_of]
        centres = number * _CHUNK - _CONTEXT + _HOP * np.arange(kept.shape[1])
        kept[:, echo.take(centres // _FRAME, mode="clip")] = 0
        noise = cells[0].kthvalue(1 + cells.shape[2] // 20, 1, keepdim=True).values
        kept = kept.maximum((3 * noise / cells[0]).sqrt().clamp(max=1))
        clean = torch.istft(spectra[0] * kept, _FFT, _HOP, window=window, length=len(chunk))
        yield clean[_CONTEXT:-_CONTEXT].numpy()


def _own_share(power: Tensor, limits: Tensor, n_fading: int) -> Tensor:
    """From 0 to 1, for the first of [channels, bands, steps]. The others' sound lingers for so many steps."""
    theirs = F.pad((power[1:] * limits).amax(0), (n_fading, 0)).unfold(1, n_fading + 1, 1)
    return 1 / (1 + ((theirs * _FADING ** torch.arange(n_fading, -1, -1)).amax(2) / power[0]).pow(4))


def _chunks(blocks: Iterator[Samples], size: int, context: int) -> Iterator[Samples]:
    """Of `size` samples but for the last, each with `context` more on either side."""
    held: list[Samples] = []
    for block in blocks:
        held = held or [np.zeros((context, block.shape[1]), np.float32)]
        held.append(block)
        while sum(map(len, held)) >= size + 2 * context:
            joined = np.concatenate(held)
            yield joined[: size + 2 * context]
            held = [joined[size:]]
    if sum(map(len, held)) > context:
        yield np.pad(np.concatenate(held), [(0, context), (0, 0)])
