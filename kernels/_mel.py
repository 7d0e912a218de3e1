"""Log-mel features of signals that lie end to end."""

from torch import Tensor

from aligner.kernels import _dispatch


def log_mel(samples: Tensor, spans: Tensor, n_steps: int, hop: int, filters: Tensor) -> Tensor:
    """Compute Whisper's features before their floor, as [signals, n_steps, bands] in float32.

    `spans` [2, signals] has each signal's start in the float32 `samples`, and its length. It is mirrored before its
    start, and zeros follow it. `filters` is [bins, bands], for a Hann window of 2 * (bins - 1) samples.
    """
    arguments = (samples, spans, n_steps, hop, filters)
    suits = _dispatch.multiplies_fast(samples)
    return _dispatch.run("mel", samples, lambda kernels: kernels.log_mel(*arguments), suits_triton=suits)
