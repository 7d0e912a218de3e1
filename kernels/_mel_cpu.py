"""Log-mel features in PyTorch, by its FFT."""

import torch
import torch.nn.functional as F
from torch import Tensor

STAYS_ON_DEVICE = True


def log_mel(samples: Tensor, spans: Tensor, n_steps: int, hop: int, filters: Tensor) -> Tensor:
    (starts, lengths), n_fft = spans, 2 * (len(filters) - 1)
    size = n_steps * hop + n_fft
    signals = F.pad(samples, (0, size)).unfold(0, size, 1)[starts]
    signals.masked_fill_(torch.arange(size, device=samples.device) >= lengths[:, None], 0)
    hann = torch.hann_window(n_fft, dtype=torch.float32, device=samples.device)
    spectrum = torch.stft(signals, n_fft, hop, window=hann, return_complex=True).mT[:, :n_steps]
    power = torch.addcmul(spectrum.real.square(), spectrum.imag, spectrum.imag)
    return ((power @ filters).clamp_(min=1e-10).log10_() + 4) / 4
