"""Whisper's log-mel features, with time as the first axis."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from whisper.audio import HOP_LENGTH, N_SAMPLES, mel_filters

from aligner.audio.bulk import join
from aligner.engine.echo import FEWEST_STEPS, echo_delays, likenesses, without_echo
from aligner.engine.ragged import Ragged, to_device, within
from aligner.kernels._mel import log_mel

STEP_S = 0.01  # one row of features; an encoder frame is two
WINDOW_STEPS = N_SAMPLES // HOP_LENGTH
_RANGE = 2.0  # Whisper keeps the 80 dB under the loudest cell, and this is 80 dB in its units
_DIGITAL_SILENCE = -1.5
_QUIET = 0.5  # speech that peaks at about -35 dBFS, the quietest that the calibrations were fitted on
_CREST = 0.6  # 24 dB: the most that the peaks of speech rise above its sustained level
_SUSTAINED = 200  # steps
_REACH = 5  # steps
_SAMPLES_AT_ONCE = 1 << 24


def log_mels(windows: Sequence[np.ndarray], n_mels: int, device: torch.device) -> Ragged:
    """Compute each window's log-mel features [steps, n_mels] in float16, for an even number of steps.

    They are Whisper's own, with three exceptions. Its floor follows the loudest cell, and ours ignores a brief thump.
    A very quiet window is turned up, all but that thump. And a plain echo is taken out. Neighbours in the batch change
    nothing.
    """
    lengths = np.fromiter(map(len, windows), np.int64)
    n_steps = 2 * np.maximum(1, -(-lengths // (2 * HOP_LENGTH)))
    longest = int(n_steps.max())
    n_together = max(1, _SAMPLES_AT_ONCE // (longest * HOP_LENGTH))  # a GPU works on these while the next are copied
    firsts = range(0, len(windows), n_together)
    mel = torch.cat([_log_mel(*_signals(windows[at : at + n_together], device), longest, n_mels) for at in firsts])
    own = within(to_device(n_steps, device), longest)
    if longest >= FEWEST_STEPS:
        delays = echo_delays(likenesses(mel, own).cpu().numpy(), n_steps)
        for row in np.flatnonzero(delays).tolist():
            signal, span = _signals(windows[row : row + 1], device)
            mel[row] = _log_mel(without_echo(signal, int(delays[row])), span, longest, n_mels)[0]
    usual = _usual_peak(level := mel.amax(2), own)
    gain = torch.minimum(_QUIET - usual, _QUIET - F.max_pool1d(level, 2 * _REACH + 1, 1, _REACH) + _CREST).clamp(min=0)
    floor = (usual.clamp(min=_QUIET) - _RANGE)[..., None]
    return Ragged(torch.maximum(mel + (gain * (level > _DIGITAL_SILENCE))[..., None], floor).half(), n_steps.tolist())


def with_bands(mel: Tensor, n_mels: int) -> Tensor:
    """Convert log-mel features [..., bands] to fewer bands, to within about 1 dB of computing those from the sound."""
    if mel.shape[-1] == n_mels:
        return mel
    power = torch.pow(1e4, mel.float())
    with torch.autocast(mel.device.type, enabled=False):
        merged = power @ _conversion(mel.device, mel.shape[-1], n_mels)
    return (torch.maximum(merged, power.amin(-1, keepdim=True)).log10_() / 4).to(mel.dtype)


def silence_of(mel: Tensor, own: Tensor) -> Tensor:
    """[batch, 1, 1]: the value that zeros would get in each window. `own` [batch, steps] marks its real steps."""
    return (_usual_peak(mel.amax(2).float(), own).clamp(min=_QUIET) - _RANGE)[..., None].to(mel.dtype)


def _usual_peak(level: Tensor, own: Tensor) -> Tensor:
    """[batch, 1]: the loudest of the steps' levels [batch, steps], unless it is a thump above sound that varies.

    Steady noise has no peak of its own, and is taken to be loud enough.
    """
    n_sounding = (own & (level > level.masked_fill(~own, torch.inf).amin(1, keepdim=True))).sum(1, keepdim=True)
    ranks = torch.cat([0 * n_sounding, (n_sounding // 3).clamp(max=_SUSTAINED), 9 * n_sounding // 10], 1)
    top, sustained, low = level.masked_fill(~own, -torch.inf).sort(descending=True).values.gather(1, ranks).split(1, 1)
    is_thump = (top > sustained + _CREST) & (sustained > low + _CREST / 2)
    return torch.where(
        is_thump, sustained + _CREST / 2, torch.where(top > low + _CREST / 2, top, top.clamp(min=_QUIET))
    )


def _log_mel(samples: Tensor, spans: Tensor, n_steps: int, n_mels: int) -> Tensor:
    return log_mel(samples, spans, n_steps, HOP_LENGTH, _filters(samples.device, n_mels))


def _signals(windows: Sequence[np.ndarray], device: torch.device) -> tuple[Tensor, Tensor]:
    """Send the windows to the device end to end, with their starts and lengths as [2, windows]."""
    lengths = np.fromiter(map(len, windows), np.int64)
    joined = torch.empty(lengths.sum(), dtype=torch.float32, pin_memory=device.type == "cuda")
    join(windows, joined.numpy())
    return joined.to(device, non_blocking=True), to_device(np.stack([lengths.cumsum() - lengths, lengths]), device)


@cache
@torch.inference_mode(False)
def _filters(device: torch.device, n_mels: int) -> Tensor:
    """Whisper keeps these for its other callers too, who may need gradients."""
    return mel_filters(device, n_mels).T


@cache
@torch.inference_mode(False)
def _conversion(device: torch.device, n_from: int, n_to: int) -> Tensor:
    """[n_from, n_to]: the mix of one bank's filters that is nearest to each of the other's."""
    source, target = (_filters(torch.device("cpu"), n).double() for n in (n_from, n_to))
    return (torch.linalg.pinv(source, rtol=0.01) @ target).to(device, torch.float32)
