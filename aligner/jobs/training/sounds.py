"""Noise, music, rooms and lines: the ways in which a real recording differs from a clean clip."""

import numpy as np
import torch
from numpy.random import Generator

from aligner.audio.windows import RATE


def noise(n: int, rng: Generator) -> np.ndarray:
    """Anything from a hiss to a rumble, steady or swelling, at unit power."""
    sound = filtered(rng.standard_normal(n, np.float32), (_HERTZ + 50) ** -rng.uniform(0, 1.2))
    if rng.random() < 0.3:
        sound *= np.interp(np.arange(n), np.linspace(0, n, 2 + n // 4000), rng.random(2 + n // 4000) ** 2 + 0.05)
    return _unit(sound)


def music(n: int, rng: Generator) -> np.ndarray:
    """A few instruments of random timbre, held or struck, over drums, at unit power."""
    beat, bars = int(RATE * rng.uniform(0.2, 0.6)), 16
    loop, key = np.zeros(beat * bars, np.float32), rng.uniform(55, 110)
    for _ in range(rng.integers(2, 6)):
        length, octave = beat * rng.choice([1, 1, 2, 4]), 2.0 ** rng.integers(0, 4)
        t = np.arange(length) / RATE
        envelope = np.minimum(t / rng.choice([0.003, 0.08]), 1) * np.exp(-rng.choice([0.3, 3, 8]) * t)
        partials = np.arange(1, rng.integers(2, 10))
        strengths = rng.random(len(partials)) / partials ** rng.uniform(0.3, 1.5)
        cycle = np.sin(2 * np.pi * np.outer(np.arange(1024) / 1024, partials)) @ strengths
        wavering = t + rng.choice([0, 3e-4]) * np.sin(2 * np.pi * 5.5 * t)
        for start in range(0, len(loop), length):
            pitch = key * octave * 2 ** (rng.choice([0, 2, 3, 4, 5, 7, 9, 10]) / 12)
            loop[start : start + length] += envelope * cycle[(1024 * pitch * wavering).astype(int) % 1024]
    if rng.random() < 0.6:
        drums = [noise(beat, rng) * np.exp(-rng.uniform(15, 60) * np.arange(beat) / RATE) for _ in range(2)]
        loop += 2 * loop.std() * np.tile(np.concatenate(drums), bars // 2)
    return _unit(np.resize(loop, n))


def bustle(n: int, rng: Generator) -> np.ndarray:
    """Knocks, rustles and breaths on a microphone, here and there. The loudest have about unit power."""
    sound = np.zeros(n + RATE, np.float32)
    for start in rng.integers(n, size=1 + rng.poisson(rng.uniform(0.2, 1.5) * n / RATE)):
        is_knock = rng.random() < 0.5
        through = np.linspace(0, 1, int(RATE * (rng.uniform(0.03, 0.3) if is_knock else rng.uniform(0.2, 1))))
        envelope = np.exp(-7 * through) if is_knock else np.sin(np.pi * through) ** rng.uniform(0.5, 2)
        shape = (_HERTZ + 50) ** -rng.uniform(0, 1.5) * 10 ** (np.interp(_HERTZ, _KNEES, rng.normal(0, 8, 5)) / 20)
        event = _unit(filtered(rng.standard_normal(len(through), np.float32), shape))
        sound[start : start + len(event)] += event * envelope * 10 ** -rng.uniform(0, 1)
    return sound[:n]


def murmured(samples: np.ndarray, rng: Generator) -> np.ndarray:
    """As through a wall or from somebody's earphones, at unit power."""
    low, high = rng.uniform(100, 700), rng.uniform(700, 2500)
    return _unit(filtered(reverberant(samples, rng), 1 / (1 + (low / (_HERTZ + 1)) ** 2) / (1 + (_HERTZ / high) ** 3)))


def echoed(samples: np.ndarray, rng: Generator) -> np.ndarray:
    late = np.pad(coloured(samples, rng), (int(RATE * rng.uniform(0.06, 0.6)), 0))[: len(samples)]
    return samples + late * rng.uniform(0.15, 0.7)


def reverberant(samples: np.ndarray, rng: Generator, is_hall: bool = False) -> np.ndarray:
    decay_s, direct_db = (rng.uniform(0.6, 1.7), rng.uniform(-11, 2)) if is_hall else rng.uniform([0.2, 0], [0.9, 12])
    t = np.arange(int(RATE * decay_s)) / RATE
    room = rng.standard_normal(len(t)) * np.exp(-6.9 * t / t[-1]) * (t > 0.005)
    room *= 10 ** (-direct_db / 20) / np.linalg.norm(room)
    room[0] = 1
    size = _fft_size(len(samples) + len(room))
    return np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(room.astype(np.float32), size))[: len(samples)]


def telephone(samples: np.ndarray) -> np.ndarray:
    return filtered(samples, 1 / (1 + (300 / (_HERTZ + 1)) ** 6) / (1 + (_HERTZ / 3400) ** 40))


def coloured(samples: np.ndarray, rng: Generator) -> np.ndarray:
    """As through another microphone."""
    return filtered(samples, 10 ** (np.interp(_HERTZ, _KNEES, rng.normal(0, 4, 5)) / 20))


def drawn_out(samples: np.ndarray, factor: float) -> np.ndarray:
    """Slower at the same pitch, as in singing or dictation, by a phase vocoder."""
    window = torch.hann_window(512)
    spectrum = torch.stft(torch.from_numpy(samples), 512, 128, window=window, return_complex=True)
    source = (torch.arange(0, spectrum.shape[1] - 1, 1 / factor)).long().clamp(max=spectrum.shape[1] - 2)
    phase = spectrum.angle().diff(dim=1)[:, source].cumsum(1)
    return torch.istft(torch.polar(spectrum.abs()[:, source], phase), 512, 128, window=window).numpy()


def filtered(samples: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """With no delay, so that labels stay true. `gains` run evenly from 0 Hz to half the rate."""
    size = _fft_size(len(samples))
    spectrum = np.fft.rfft(samples, size)
    spectrum *= np.interp(np.linspace(0, _HERTZ[-1], len(spectrum)), _HERTZ, gains).astype(np.float32)
    return np.fft.irfft(spectrum)[: len(samples)]


_HERTZ = np.linspace(0, RATE / 2, 801)
_KNEES = (0, 300, 1000, 3000, 8000)


def _fft_size(n: int) -> int:
    return 1 << n.bit_length()


def _unit(sound: np.ndarray) -> np.ndarray:
    return (sound / (sound.std() + 1e-9)).astype(np.float32)
