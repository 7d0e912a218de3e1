"""Log-mel features in Triton. The Fourier transform is two products on the tensor cores, and never reaches memory.

The window is symmetric, so the sum of a frame's two halves meets the cosines, and their difference the sines.
"""

from functools import cache

import torch
import triton
import triton.language as tl
from torch import Tensor

from aligner.kernels._dispatch import LAUNCH_OPTIONS

_STEPS, _BINS, _LAGS, _WARPS, _STAGES = 128, 128, 16, 8, 2  # of a tile


@triton.jit(do_not_specialize=["n_steps"], do_not_specialize_on_alignment=["samples", "starts", "lengths"])
def mel_tiles(
    samples: tl.tensor,
    starts: tl.tensor,
    lengths: tl.tensor,
    waves: tl.tensor,
    filters: tl.tensor,
    out: tl.tensor,
    n_steps: tl.tensor,
    HOP: tl.constexpr,
    ALL_LAGS: tl.constexpr,
    ALL_BINS: tl.constexpr,
    REAL_BINS: tl.constexpr,
    BANDS: tl.constexpr,
    PADDED: tl.constexpr,
    STEPS: tl.constexpr,
    BINS: tl.constexpr,
    LAGS: tl.constexpr,
) -> None:
    tiles_down = tl.cdiv(n_steps, STEPS)
    item, first_step = tl.program_id(0) // tiles_down, tl.program_id(0) % tiles_down * STEPS
    samples += tl.load(starts + item)
    length, step = tl.load(lengths + item).to(tl.int32), first_step + tl.arange(0, STEPS)[:, None]
    band, mel = tl.arange(0, PADDED)[None, :], tl.zeros([STEPS, PADDED], tl.float32)
    for first_bin in range(0, tl.where(first_step * HOP - ALL_LAGS < length, ALL_BINS, 0), BINS):
        real, imaginary = tl.zeros([STEPS, BINS], tl.float32), tl.zeros([STEPS, BINS], tl.float32)
        bins = first_bin + tl.arange(0, BINS)
        for first_lag in range(0, ALL_LAGS, LAGS):
            lag = first_lag + tl.arange(0, LAGS)
            after, before = step * HOP + lag[None, :], tl.abs(step * HOP - lag[None, :])
            late, early = tl.load(samples + after, after < length, 0.0), tl.load(samples + before, before < length, 0.0)
            cosines = waves + bins[None, :] * ALL_LAGS + lag[:, None]
            real = tl.dot(late + early, tl.load(cosines), real, input_precision="tf32x3")
            imaginary = tl.dot(
                late - early, tl.load(cosines + ALL_BINS * ALL_LAGS), imaginary, input_precision="tf32x3"
            )
        weights = tl.load(filters + band * REAL_BINS + bins[:, None], (bins[:, None] < REAL_BINS) & (band < BANDS), 0.0)
        mel = tl.dot(real * real + imaginary * imaginary, weights, mel, input_precision="tf32x3")
    out += (item.to(tl.int64) * n_steps + step) * BANDS + band
    tl.store(out, tl.log(tl.maximum(mel, 1e-10)) * 0.10857362047581295 + 1, (step < n_steps) & (band < BANDS))


def log_mel(samples: Tensor, spans: Tensor, n_steps: int, hop: int, filters: Tensor) -> Tensor:
    (starts, lengths), (n_bins, n_bands) = spans.contiguous(), filters.shape
    out, waves = samples.new_empty(len(starts), n_steps, n_bands), _waves(n_bins, samples.device)
    sizes = (n_steps, hop, waves.shape[2], waves.shape[1], n_bins, n_bands, max(16, triton.next_power_of_2(n_bands)))
    tensors = (samples.contiguous(), starts, lengths, waves, filters.T.contiguous(), out)
    with torch.cuda.device_of(samples):
        mel_tiles[(len(starts) * -(-n_steps // _STEPS),)](
            *tensors, *sizes, _STEPS, _BINS, _LAGS, num_warps=_WARPS, num_stages=_STAGES, **LAUNCH_OPTIONS
        )
    return out


@cache
def _waves(n_bins: int, device: torch.device) -> Tensor:
    """[2, bins, lags from a frame's centre], in whole tiles: the windowed cosines and sines."""
    reach = n_bins - 1
    lags, bins = (torch.arange(n + -n % tile, dtype=torch.float64) for n, tile in ((reach, _LAGS), (n_bins, _BINS)))
    window = (lags * (torch.pi / 2 / reach)).cos().square() * (lags < reach)
    window[0] /= 2  # both halves hold the centre
    angles = bins[:, None] * lags * (torch.pi / reach)
    return (torch.stack([angles.cos(), angles.sin()]) * window).to(device, torch.float32)
