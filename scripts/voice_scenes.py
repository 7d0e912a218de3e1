"""Made-up conversations for fit_voice_heads.py, as log-mel features. Each batch is made on the model's device.

A recording that is played faster or slower counts as another voice. Its pitch alone, its level, microphone, room, line
and codec vary without making it one.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from whisper.audio import HOP_LENGTH, N_FFT, mel_filters

from aligner.audio.windows import RATE
from aligner.jobs.training import sounds

SPEEDS = (0.84, 0.92, 1.0, 1.09, 1.18)
_TURNS = 32  # more than a window holds
_CAST = (2, 4, 8, 32, 32, 32)  # to draw a window's turns from. With few voices in a batch, a head learns slowly
_OVERSAMPLING = 4  # so that linear interpolation can play a recording at any speed
_BLOCK = 1 << 19  # samples
_BINS = N_FFT // 2 + 1
_ENVELOPE_QUEFRENCY = 28  # samples: under the period of any voice's pitch
_STEPS_PER_S = RATE // HOP_LENGTH


@dataclass(frozen=True)
class Scenes:
    mels: Tensor  # [windows, steps, n_mels]
    turn: Tensor  # [windows, steps]: the turn that each step is in, or -1
    loud: Tensor  # [windows, steps]: whether its voice sounds there
    voice: Tensor  # [windows, turns]: each turn's recording * len(speeds) + speed


class SceneMaker:
    def __init__(
        self, voices: list[np.ndarray], n_mels: int, device: torch.device, speeds: tuple[float, ...] = SPEEDS
    ) -> None:
        """`voices` has each person's speech, at unit power and without long pauses."""
        self.device, self.n_voices = device, len(voices) * len(speeds)
        self.speeds = torch.tensor(speeds, device=device)
        self.sizes = torch.tensor([len(voice) for voice in voices], device=device)
        self.starts = self.sizes.cumsum(0) - self.sizes
        joined = torch.from_numpy(np.concatenate(voices)).to(device)
        blocks = F.pad(joined, (0, _BLOCK - len(joined) % _BLOCK)).view(-1, _BLOCK)
        finer = (torch.fft.irfft(torch.fft.rfft(block), _OVERSAMPLING * _BLOCK) * _OVERSAMPLING for block in blocks)
        self.speech = torch.cat([block.half() for block in finer])
        rng = np.random.default_rng(0)
        kinds = [sounds.noise, sounds.noise, sounds.music, _hum] * 16
        self.noises = torch.from_numpy(np.concatenate([kind(8 * RATE, rng) for kind in kinds])).to(device)
        self.filters = mel_filters(device, n_mels).T
        self.hertz = torch.linspace(0, RATE / 2, _BINS, device=device)
        cepstra = torch.fft.irfft(torch.eye(_BINS, device=device))
        cepstra[:, _ENVELOPE_QUEFRENCY : 1 - _ENVELOPE_QUEFRENCY] = 0
        self.smoothing = torch.fft.rfft(cepstra).real

    def make(self, n: int, n_steps: int) -> Scenes:
        """Make `n` windows of so many steps."""
        with self.device:
            turn, since, talks = self._turns(n, n_steps)
            cast = torch.tensor(_CAST)[torch.randint(len(_CAST), (n, 1))]
            role = (torch.rand(n, _TURNS) * cast).long()
            voice = torch.randint(self.n_voices, (n, max(_CAST))).gather(1, role)
            pitch = (0.07 * torch.randn(n, _TURNS).clamp(-2.5, 2.5) * _chance(0.6, n, _TURNS)).exp()
            dry = self._played(voice, pitch, turn, since) * talks[..., None]
            loud = dry.square().mean(-1) > 0.02
            level_db = 4 * torch.randn(n, max(_CAST)).gather(1, role) + 2.5 * torch.randn(n, _TURNS)
            dry = dry * _gain(level_db).gather(1, turn)[..., None]
            wet = _chance(0.45, n, 1) * _gain(_uniform(-20, 0, n, 1) + 3 * torch.randn(n, max(_CAST))).gather(1, role)
            sound = dry.flatten(1) + _reverberation((dry * wet.gather(1, turn)[..., None]).flatten(1))
            others = sound.roll(1, 0) + sound.roll(2, 0) * _chance(0.5, n, 1)
            sound = _distorted(sound + others * _chance(0.2, n, 1) * _gain(_uniform(-30, -12, n, 1)))
            by_speaker = _colours(n, max(_CAST)).gather(1, role[..., None].expand(-1, -1, _BINS))
            colour = _gain(3.5 * torch.rand(n, 1, 1) * by_speaker + _colours(n, _TURNS))
            spectrum = _spectrum(sound)
            spectrum = spectrum * self._formants_restored(spectrum, pitch.gather(1, turn))
            spectrum = spectrum * colour.gather(1, turn[..., None].expand(-1, -1, _BINS))
            power = self._transmitted((spectrum + self._noise(n, n_steps)).abs().square())
            end = torch.where(_chance(0.8, n, 1), _uniform(0.75, 1.05, n, 1), _uniform(0.1, 1, n, 1)) * n_steps
            own = torch.arange(n_steps) < end
            mels = (((power * own[..., None]) @ self.filters).clamp(min=1e-10).log10() + 4) / 4
            mels = mels - mels.amax((1, 2), keepdim=True)
            mels = mels.clamp(min=-2) + _uniform(0.55, 1.7, n, 1, 1)
            return Scenes(mels, turn.masked_fill(~(talks & own), -1), loud & own, voice)

    def _turns(self, n: int, n_steps: int) -> tuple[Tensor, Tensor, Tensor]:
        """Each step's turn, the steps since that began, and whether the pause after it is yet to come."""
        length = ((0.9 * torch.randn(n, _TURNS)).exp() * 1.6).clamp(0.3, 6) * _STEPS_PER_S
        pause = -0.3 * torch.rand(n, _TURNS).clamp(min=1e-3).log() * _chance(0.7, n, _TURNS) * _STEPS_PER_S
        taken = (length + pause).long()
        ends, steps = taken.cumsum(1), torch.arange(n_steps).repeat(n, 1)
        turn = torch.searchsorted(ends, steps, right=True).clamp(max=_TURNS - 1)
        since = steps - (ends - taken).gather(1, turn)
        return turn, since, since < length.gather(1, turn)

    def _played(self, voice: Tensor, pitch: Tensor, turn: Tensor, since: Tensor) -> Tensor:
        """[windows, steps, samples]: each turn from a random place in its recording, at its speed times its pitch."""
        recording = voice // len(self.speeds)
        rate = self.speeds[voice % len(self.speeds)] * pitch * (1 + 0.008 * torch.randn(voice.shape))
        size, start = self.sizes[recording].gather(1, turn), self.starts[recording].gather(1, turn)
        rate = rate.gather(1, turn)
        first = (torch.rand(voice.shape).gather(1, turn).double() * size + since * HOP_LENGTH * rate.double()) % size
        place = _OVERSAMPLING * (first.frac().float()[..., None] + rate[..., None] * torch.arange(HOP_LENGTH))
        index = _OVERSAMPLING * (start + first.long())[..., None] + place.long()
        index = index.clamp(max=len(self.speech) - 2)
        return torch.lerp(self.speech[index].float(), self.speech[index + 1].float(), place.frac())

    def _formants_restored(self, spectrum: Tensor, pitch: Tensor) -> Tensor:
        """Gains that move the envelope back to where it was before each step was sped up by `pitch`."""
        envelope = (spectrum.abs() + 1e-2).log() @ self.smoothing
        source = (torch.arange(_BINS) * pitch[..., None]).clamp(max=_BINS - 1.001)
        moved = torch.lerp(envelope.gather(2, source.long()), envelope.gather(2, source.long() + 1), source.frac())
        return (moved - envelope).clamp(-2.5, 2.5).exp()

    def _noise(self, n: int, n_steps: int) -> Tensor:
        n_samples = n_steps * HOP_LENGTH
        noise = self.noises.unfold(0, n_samples, 1)[torch.randint(len(self.noises) - n_samples, (n,))]
        level_db = torch.where(_chance(0.6, n, 1, 1), _uniform(-35, -7, n, 1, 1), _uniform(-70, -35, n, 1, 1))
        return _spectrum(noise) * _gain(level_db + 4 * _colours(n, 1))

    def _transmitted(self, power: Tensor) -> Tensor:
        """Through a telephone or another narrow band, a codec that drops and roughens cells, and a noise gate."""
        n = len(power)
        is_call = _chance(0.3, n, 1, 1)
        lowest = torch.where(is_call, _uniform(60, 350, n, 1, 1), _uniform(10, 120, n, 1, 1))
        highest = torch.where(is_call, _uniform(3300, 3900, n, 1, 1), _uniform(5000, 12000, n, 1, 1))
        power = power / (1 + (lowest / (self.hertz + 1)) ** 6) / (1 + (self.hertz / highest).clamp(max=1.4) ** 60)
        rough = power * _gain(2 * torch.randn_like(power) * _uniform(0, 3, n, 1, 1) * _chance(0.4, n, 1, 1))
        step_power = power.mean(2, keepdim=True)
        masked = rough < step_power * _gain(2 * _uniform(-45, -22, n, 1, 1)) * _chance(0.2, n, 1, 1)
        gate = step_power.mean(1, keepdim=True) * _gain(2 * _uniform(-35, -15, n, 1, 1)) * _chance(0.25, n, 1, 1)
        return torch.where(masked, rough * 0.01, rough) * (step_power / (step_power + gate + 1e-12)) ** 2


def _hum(n: int, rng: np.random.Generator) -> np.ndarray:
    """The hum of the mains, or a rumble. It is loud, since speech is little harmed by it."""
    if rng.random() < 0.3:
        sound = sounds.filtered(
            rng.standard_normal(n), 1 / (1 + (np.linspace(0, 8000, 801) / rng.uniform(40, 160)) ** 3)
        )
    else:
        harmonics = np.arange(1, 7)
        phases = 2 * np.pi * rng.choice([50, 60]) * np.outer(np.arange(n) / RATE, harmonics)
        sound = np.sin(phases) @ (rng.random(6) ** 3 / harmonics ** rng.uniform(0, 2))
    return (4 * sound / sound.std()).astype(np.float32)


def _reverberation(sound: Tensor) -> Tensor:
    """What a room of each window's own adds to its sound, at the same power."""
    n, n_samples = sound.shape
    seconds = torch.arange(RATE) / RATE
    room = torch.randn(n, RATE) * (-6.9 * seconds / _uniform(0.12, 0.9, n, 1)).exp() * (seconds > 0.003)
    size = 1 << math.ceil(math.log2(n_samples + RATE))
    return torch.fft.irfft(torch.fft.rfft(sound, size) * torch.fft.rfft(F.normalize(room), size))[:, :n_samples]


def _distorted(sound: Tensor) -> Tensor:
    ceiling = _uniform(2, 8, len(sound), 1)
    return torch.where(_chance(0.15, len(sound), 1), ceiling * (sound / ceiling).tanh(), sound)


def _spectrum(sound: Tensor) -> Tensor:
    return torch.stft(sound, N_FFT, HOP_LENGTH, window=torch.hann_window(N_FFT), return_complex=True).mT[:, :-1]


def _colours(n: int, each: int) -> Tensor:
    """[n, each, bins]: smooth random responses of about 1 dB, with more detail at low frequencies, and a tilt."""
    curves = F.interpolate(torch.randn(n, each, 10), 512, mode="linear", align_corners=True)
    along = torch.linspace(0, 1, _BINS).sqrt()
    return curves[..., (511 * along).long()] + torch.randn(n, each, 1) * 3 * (along - 0.3)


def _gain(decibels: Tensor) -> Tensor:
    return (decibels * (math.log(10) / 20)).exp()


def _uniform(low: float, high: float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(shape)


def _chance(probability: float, *shape: int) -> Tensor:
    return torch.rand(shape) < probability
