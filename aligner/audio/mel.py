"""Whisper's log-mel features, with time as the first axis."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from whisper.audio import HOP_LENGTH, N_FFT, N_SAMPLES, mel_filters

STEP_S = 0.01  # one row of features; an encoder frame is two
WINDOW_STEPS = N_SAMPLES // HOP_LENGTH
_RANGE = 2.0  # Whisper keeps the 80 dB under the loudest cell, and this is 80 dB in its units
_DIGITAL_SILENCE = -1.5
_THREADED = 200_000  # samples, from which torch's threads copy faster than NumPy


def log_mels(windows: Sequence[np.ndarray], n_mels: int, device: torch.device) -> list[Tensor]:
    """Each window's [steps, n_mels] in float16, for an even number of steps that covers its samples.

    The floor follows each window's own maximum, so a loud neighbour in the batch cannot change it.
    """
    n_steps = [2 * max(1, -(-len(samples) // (2 * HOP_LENGTH))) for samples in windows]
    signal = torch.empty(len(windows), max(n_steps) * HOP_LENGTH + N_FFT, pin_memory=device.type == "cuda")
    for row, samples in zip(signal.numpy(), windows, strict=True):
        if len(samples) > _THREADED and samples.flags.writeable:
            torch.from_numpy(row[: len(samples)]).copy_(torch.from_numpy(samples))
        else:
            row[: len(samples)] = samples
        row[len(samples) :] = 0
    signal = signal.to(device, non_blocking=True)
    hann = torch.hann_window(N_FFT, device=device)
    spectrum = torch.stft(signal, N_FFT, HOP_LENGTH, window=hann, return_complex=True).mT[:, : max(n_steps)]
    power = spectrum.real.square() + spectrum.imag.square()
    mel = ((power @ mel_filters(device, n_mels).T).clamp_(min=1e-10).log10_() + 4) / 4
    own = torch.arange(max(n_steps)) < torch.tensor(n_steps)[:, None]
    mel = torch.maximum(mel, silence_of(mel, own.to(device, non_blocking=True))).half()
    return [rows[:n] for rows, n in zip(mel, n_steps, strict=True)]


def silence_of(mel: Tensor, own: Tensor) -> Tensor:
    """[batch, 1, 1]: the value that zeros would get in each window. `own` [batch, steps] marks its real steps."""
    loudest = mel.amax(2).masked_fill(~own, -torch.inf).amax(1)
    return (loudest - _RANGE).clamp(min=_DIGITAL_SILENCE)[:, None, None]
