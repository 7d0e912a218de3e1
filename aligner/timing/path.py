"""From scores to times: the median filter and the wavefront DTW, over a ragged batch."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from aligner.kernels.dtw import dtw
from aligner.kernels.median import median_filter

SHORTEST_S = 0.01


def stack(matrices: Sequence[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """Pads [..., rows, steps] tensors into one, and gives each one's rows and steps. The kernels are fastest on fours."""
    sizes = torch.tensor([m.shape[-2:] for m in matrices], dtype=torch.int32)
    most_rows, most_steps = sizes.amax(0).tolist()
    batch = matrices[0].new_zeros(len(matrices), *matrices[0].shape[:-2], most_rows, -(-most_steps // 4) * 4)
    for slot, m in zip(batch, matrices, strict=True):
        slot[..., : m.shape[-2], : m.shape[-1]] = m
    n_rows, n_steps = sizes.T.contiguous().to(batch.device)
    return batch, n_rows, n_steps


def word_spans(scores: Sequence[Tensor], median_width: int) -> list[np.ndarray]:
    """Each word's first step and the step after its last. Odd rows are words, even rows pauses that may be skipped."""
    batch, n_rows, n_steps = stack(scores)
    skippable = (torch.arange(batch.shape[1], device=batch.device) % 2 == 0).expand(batch.shape[:2])
    spans = dtw(-median_filter(batch, median_width, n_steps), n_rows, n_steps, skippable).cpu().numpy()
    return [rows[1 : len(s) : 2].astype(int) for rows, s in zip(spans, scores, strict=True)]


def in_order(times: np.ndarray, duration_s: float) -> np.ndarray:
    """The nearest times [words, 2] that do not overlap, last more than zero and lie inside the window."""
    if not len(times):
        return times
    shortest = min(SHORTEST_S, duration_s / len(times))
    needed = shortest * ((np.arange(times.size) + 1) // 2)
    slack = np.clip(times.ravel() - needed, 0, max(0, duration_s - needed[-1]))
    rising = (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
    return (rising + needed).reshape(-1, 2)
