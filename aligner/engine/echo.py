"""Find a window's echo, and filter it out. Whisper hears an echo as more speech, and times words by it."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from whisper.audio import HOP_LENGTH

# Delays are in steps of 10 ms. Every threshold is from held-out training speakers with echoes added, against the
# development recordings.
_SHORTEST, _LONGEST = 12, 100  # a shorter delay blurs no boundary by much
FEWEST_STEPS = 250
_LIKENESS = 0.14  # of the fine detail to itself one delay later. Speech has under 0.1, and a plain echo 0.2 to 0.35
_ELSEWHERE = 0.4  # of that likeness, the most at any other delay
_BEFORE, _AFTER = 2, 3  # the echo's response around its delay: a wall or a line smears it
_NOISE_FLOOR = 2.0  # standard deviations of the cepstrum, under which it shows no response
_LOUDEST = 0.9  # of the direct sound, at any frequency; the inverse of a louder echo would ring
_ECHOES = 8  # of room after the samples, for the inverse filter to die away in


def likenesses(mel: Tensor, own: Tensor) -> Tensor:
    """Correlate each window's fine detail with itself, and give [windows, 2 halves, delays].

    `mel` is [windows, steps, bands], and `own` marks each window's real steps.
    """
    # Differences across bands, and from the mean of 0.2 s, leave the harmonics and the onsets.
    detail = (mel[..., 8::4] - (mel[..., 6:-2:4] + mel[..., 10::4]) / 2) * own[..., None]
    detail = (detail - F.avg_pool1d(detail.mT, 21, 1, 10).mT) * own[..., None]
    size = 1 << (mel.shape[1] + 2 * _LONGEST).bit_length()
    is_early = own.cumsum(1) <= own.sum(1, keepdim=True) // 2
    halves = torch.fft.rfft(torch.stack([detail * is_early[..., None], detail * ~is_early[..., None]], 1), size, 2)
    products = torch.fft.irfft(torch.view_as_real(halves).square().sum((3, 4)), size)[..., : 2 * _LONGEST + 2]
    return products / products[..., :1].clamp(min=1e-9)


def echo_delays(likeness: np.ndarray, n_steps: np.ndarray) -> np.ndarray:
    """Give each window's delay, or 0. An echo is in both halves and has one delay, while music recurs at several."""
    delays = _SHORTEST + likeness.min(1)[:, _SHORTEST : _LONGEST + 1].argmax(1)
    peaks = likeness[np.arange(len(delays)), :, delays]
    is_elsewhere = np.abs(np.arange(_SHORTEST, likeness.shape[2]) - delays[:, None]) > _AFTER
    elsewhere = (likeness.mean(1)[:, _SHORTEST:] * is_elsewhere).max(1)
    is_echo = (peaks.min(1) > _LIKENESS) & (elsewhere < _ELSEWHERE * peaks.mean(1))
    return np.where(is_echo & (n_steps >= FEWEST_STEPS), delays, 0)


def without_echo(samples: Tensor, delay: int) -> Tensor:
    """Filter out of a window's samples an echo that comes about `delay` steps late.

    An echo multiplies the spectrum by 1 + H, which adds its own response to the cepstrum at its delay. Speech leaves
    only noise there. So H is read off the cepstrum, and divided out.
    """
    size = 1 << (len(samples) + _ECHOES * delay * HOP_LENGTH).bit_length()
    spectrum = torch.fft.rfft(samples, size)
    cepstrum = torch.fft.irfft((spectrum.abs().square() + 1e-12).log(), size)
    near = slice((delay - _BEFORE) * HOP_LENGTH, (delay + _AFTER) * HOP_LENGTH)
    noise = cepstrum[near.stop : near.stop + _AFTER * HOP_LENGTH].std()
    response = torch.zeros_like(cepstrum)
    response[near] = cepstrum[near] * (1 - (_NOISE_FLOOR * noise / cepstrum[near]).square()).clamp(min=0).nan_to_num()
    gains = torch.fft.rfft(response)
    gains = gains / (gains.abs() / _LOUDEST).clamp(min=1)
    return torch.fft.irfft(spectrum / (1 + gains), size)[: len(samples)]
