"""The coarse path as a prior on where attention puts each word, and as a second witness to its confidence."""

import numpy as np
import torch
from torch import Tensor

from aligner.matching.policy import Policy
from aligner.model.windows import FRAME_S
from aligner.timing.tables import Placed, Timed

_OPEN_MIND = 0.05  # the share that each witness leaves to the other


def prior_of(placed: Placed, firsts: np.ndarray, policy: Policy) -> np.ndarray:
    """[words, 7] for `guide`, in frames from `firsts`, the start of each word's window."""
    numbers: dict[str, int] = {}
    kinds = [numbers.setdefault(word.key, len(numbers)) for word in placed.spelling]
    room = placed.room + np.array([-policy.tolerance, policy.tolerance])
    frames = np.column_stack([placed.letters[:, 0], placed.held, placed.room[:, 1] - policy.lead, room])
    return np.column_stack([frames - firsts[:, None], _slack(placed, policy), kinds])


def guide(shares: Tensor, prior: Tensor) -> tuple[Tensor, Tensor]:
    """Attention's `shares` [batch, words, steps] given the `prior` [batch, words, 7], and what each word gains.

    Attention cannot tell one repeat of a word from another, so the repeats pool their shares, and the one that the
    coarse path has nearest takes them. Each word's shares then fade outside its room. Where attention has lost its
    place, what no word claims goes to the one whose letters are there, or whose sound runs on from them.
    """
    start, held, end, earliest, latest, slack, kind = prior[..., None].unbind(2)
    frames = torch.arange(shares.shape[2], device=shares.device) / 2
    repeats = (kind == kind.mT).float()
    claims = (shares + _OPEN_MIND) / (1 + torch.maximum(start - frames, frames - end).clamp_(min=0)).pow_(3)
    pooled = (repeats @ shares) * claims / (repeats @ claims)
    kept = pooled * (torch.maximum(earliest - frames, frames - latest).clamp_(min=0) / -slack).exp_()
    unclaimed = (1 - _OPEN_MIND) * (1 - kept.sum(1, keepdim=True)).clamp_(min=0) + _OPEN_MIND**2
    return kept, ((start <= frames) & (frames < held)) * unclaimed


def witnessed(timed: Timed, policy: Policy) -> np.ndarray:
    """Confidence, raised by letters that fit, and lowered by times that miss them or reach outside their room."""
    (start, end), (earliest, latest) = timed.times.T / FRAME_S, timed.room.T
    apart = (
        np.max([start - timed.letters[:, 0], timed.held - end, earliest - start, end - latest], 0) - policy.tolerance
    )
    support = (policy.gain_weight * timed.gain).clip(-policy.most_against, np.where(apart > 0, 0, policy.most_for))
    odds = np.exp(support - apart.clip(0) * policy.firm_slack / _slack(timed, policy))
    sure = timed.confidence.clip(max=0.9999)
    return sure * odds / (sure * odds + 1 - sure)


def _slack(placed: Placed, policy: Policy) -> np.ndarray:
    return np.where(placed.gain > 0, policy.firm_slack, policy.loose_slack)
