"""The coarse path as a prior on where attention puts each word, and as a second witness to its confidence."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from aligner.engine.model.windows import FRAME_S
from aligner.engine.policy import Policy
from aligner.engine.timing.tables import PlacedWords, TimedWords

_OPEN_MIND = 0.05  # the share that each witness leaves to the other


class Guided(NamedTuple):
    shares: Tensor  # [batch, words, steps]: the probability that a step is in each word
    pause: Tensor  # [batch, steps]: and that it is in none
    attended: Tensor  # the part of `shares` that attention vouches for


def prior_of(placed: PlacedWords, firsts: np.ndarray, policy: Policy) -> np.ndarray:
    """Pack what the coarse path says of each word as [words, 8], in frames from its window's start in `firsts`."""
    numbers: dict[str, int] = {}
    kinds = [numbers.setdefault(word.key, len(numbers)) for word in placed.spelling]
    earliest, latest = placed.room[:, 0] - policy.tolerance, placed.room[:, 1] + policy.tolerance
    start, end, is_read = placed.letters[:, 0], placed.room[:, 1] - policy.lead, placed.gain > 0
    frames = np.column_stack([start, placed.held, end, earliest, latest]) - firsts[:, None]
    return np.column_stack([frames, _slack(placed, policy), is_read, kinds])


def guide(shares: Tensor, pause: Tensor, prior: Tensor) -> Guided:
    """Combine attention's `shares` and `pause` with the coarse path's `prior` [batch, words, 8]."""
    start, held, end, earliest, latest, slack, is_read, kind = prior[..., None].unbind(2)
    frames = torch.arange(shares.shape[2], device=shares.device, dtype=shares.dtype) / 2

    def outside(low: Tensor, high: Tensor) -> Tensor:
        return torch.maximum(low - frames, frames - high).clamp_(min=0)

    # Attention cannot tell one repeat of a word from another, so they pool their shares, and the nearest takes them.
    repeats = (kind == kind.mT).float()
    claims = (shares + _OPEN_MIND) / outside(start, end).add_(1).pow_(3)
    pooled = (repeats @ shares) * claims / (repeats @ claims)
    kept = pooled * (outside(earliest, latest) / -slack).exp_()
    # Where attention has lost its place, what no word claims goes to the one that the coarse path holds there.
    taken = (1 - _OPEN_MIND) * ((start <= frames) & (frames < held))
    unclaimed = (1 - kept.sum(1, keepdim=True)).clamp_(min=_OPEN_MIND**2)
    attended = torch.where(is_read > 0, kept, kept.minimum(shares))
    return Guided(kept + taken * unclaimed, pause * (1 - taken.amax(1)), attended)


def with_letter_evidence(timed: TimedWords, policy: Policy) -> np.ndarray:
    """Raise confidence by letters that fit, and lower it by times that miss them or reach outside their room."""
    support = np.exp((policy.gain_weight * timed.gain).clip(-policy.most_against, policy.most_for))
    both = timed.confidence * support / (timed.confidence * support + 1 - timed.confidence)
    (start, end), (earliest, latest) = timed.times.T / FRAME_S, timed.room.T
    apart = np.max([start - timed.letters[:, 0], timed.held - end, earliest - start, end - latest], 0)
    return both * np.exp(-(apart - policy.tolerance).clip(0) / _slack(timed, policy))


def _slack(placed: PlacedWords, policy: Policy) -> np.ndarray:
    return np.where(placed.gain > 0, policy.firm_slack, policy.loose_slack)
