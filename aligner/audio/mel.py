"""Whisper's log-mel features, for one window at a time."""

import numpy as np
import torch
import torch.nn.functional as F
from whisper.audio import HOP_LENGTH, N_FFT, N_SAMPLES, mel_filters

STEP_S = 0.01  # one mel column; an encoder frame is two
WINDOW_STEPS = N_SAMPLES // HOP_LENGTH
_RANGE = 2.0  # Whisper keeps the 80 dB under the loudest cell, and this is 80 dB in its units
_DIGITAL_SILENCE = -1.5


def log_mel(samples: np.ndarray, n_mels: int, device: torch.device) -> torch.Tensor:
    """[n_mels, steps] in float16, for an even number of steps that covers the samples.

    The floor follows this window's own maximum, so a loud neighbour in a batch cannot change it.
    """
    n_steps = 2 * max(1, -(-len(samples) // (2 * HOP_LENGTH)))
    signal = F.pad(torch.from_numpy(samples).to(device), (0, n_steps * HOP_LENGTH + N_FFT - len(samples)))
    spectrum = torch.stft(
        signal, N_FFT, HOP_LENGTH, window=torch.hann_window(N_FFT, device=device), return_complex=True
    )
    power = spectrum.real[:, :n_steps].square() + spectrum.imag[:, :n_steps].square()
    mel = ((mel_filters(device, n_mels) @ power).clamp(min=1e-10).log10() + 4) / 4
    return torch.maximum(mel, mel.max() - _RANGE).half()


def with_silence(mel: torch.Tensor, n_steps: int) -> torch.Tensor:
    """The features that the same audio has when zeros follow it up to `n_steps`."""
    floor = (mel.max() - _RANGE).clamp(min=_DIGITAL_SILENCE)
    return torch.cat([mel, floor.expand(len(mel), n_steps - mel.shape[1])], dim=1)
