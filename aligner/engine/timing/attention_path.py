"""From cross-attention to each word's steps: the head mix, the median filter and the wavefront DTW."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from aligner.engine.model.force import ForcedPass
from aligner.engine.model.script import FIRST
from aligner.engine.networks.readout import Readout
from aligner.engine.ragged import sizes
from aligner.engine.timing.prior import guide
from aligner.kernels.dtw import dtw
from aligner.kernels.median import median_filter

MEDIAN_WIDTH = 3


@dataclass(frozen=True)
class AttentionPath:
    """The DTW's path, and the scores that it was found in.

    Every tensor's first axis is the batch. What lies past an item's words or frames means nothing.
    """

    forced: ForcedPass
    n_words: Tensor
    n_frames: Tensor
    firsts: Tensor  # [words + 1]: where each word's first token is, and the end token
    attended: Tensor  # [words, steps]: the probability that a step is in each word, as far as attention supports it
    shares: Tensor  # [words, steps]: with what the coarse path adds
    pause: Tensor  # [steps]: and that it is in none
    scores: Tensor  # [2 * words + 1, steps]: their logarithms, with a pause row around every word
    features: Tensor  # [tokens, frames, channels]
    speech: Tensor  # [frames], log odds
    spans: Tensor  # [words, 2]: a word's first step, and the step after its last
    lost: Tensor  # [words]: whether the coarse path placed it more than its own attention did


@torch.no_grad()
def find_attention_path(
    readout: Readout,
    forced: ForcedPass,
    speech: Tensor,
    n_frames: Tensor,
    prior: Tensor | None = None,
    median_width: int = MEDIAN_WIDTH,
) -> AttentionPath:
    """Mix the heads' cross-attention into a score for each word and step, median-filter that, and run the DTW.

    `speech` is [batch, frames], as wide as the longest item's audio.
    """
    counts, device = [script.n_words for script in forced.scripts], speech.device
    n_words, most = sizes(counts, device), max(counts)
    mixed = readout.mix(forced.queries, forced.keys[:, :, : speech.shape[1]], n_frames, forced.n_tokens + 1)
    tokens, pause, features = readout(mixed, forced.kinds, speech, n_frames=n_frames if len(counts) > 1 else None)
    words = torch.arange(most + 1, device=device)[:, None]
    shares, pause = (forced.owners[:, None] == words[:-1]).float() @ tokens.clamp(min=-30).exp_(), pause.exp()
    firsts = ((forced.kinds == FIRST).cumsum(1)[:, None] <= words).sum(2).minimum(forced.n_tokens[:, None] - 1)
    own = shares
    shares, pause, attended = (own, pause, own) if prior is None else guide(own, pause, prior)

    scores = F.pad((pause + 1e-6).log(), (0, -pause.shape[1] % 4))  # the kernels are fastest on rows of fours
    scores = scores[:, None].repeat(1, 2 * most + 1, 1)
    scores[:, 1::2, : pause.shape[1]] = (shares + 1e-6).log_()
    skippable = (torch.arange(2 * most + 1, device=device) % 2 == 0).expand(len(counts), -1)
    spans = dtw(median_filter(scores, median_width, 2 * n_frames).neg_(), 2 * n_words + 1, 2 * n_frames, skippable)
    spans, steps = spans[:, 1::2].long(), torch.arange(shares.shape[2], device=device)
    lost = ((2 * own - shares) * ((steps >= spans[..., :1]) & (steps < spans[..., 1:]))).sum(2) < 0
    return AttentionPath(
        forced, n_words, n_frames, firsts, attended, shares, pause, scores, features, speech, spans, lost
    )
