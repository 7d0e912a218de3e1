"""A banded Viterbi path through CTC scores, which may leave the text and come back further on."""

import torch
from torch import Tensor

from aligner.kernels import _dispatch

__all__ = ["viterbi"]


def viterbi(
    scores: Tensor,
    letters: Tensor,
    leap_costs: Tensor,
    cuts: Tensor,
    centres: Tensor,
    band: int,
    bonuses: Tensor,
    kinds: Tensor,
) -> Tensor:
    """The letter that each frame belongs to on the best path, or -1: int32 [frames] on `scores`' device.

    `scores` is [frames, symbols], finite, with the blank as symbol 0, and `letters` gives the text's symbols. A letter
    takes one frame at its own score, and any further frames at that score or the blank's, whichever is higher. Its
    first frame also earns that frame's entry in `bonuses` [frames, kinds] for the letter's own of the `kinds`.
    Frames before the first letter score as blanks.

    The path may leap from before one letter to before the same or a later one, and pays `leap_costs` [letters + 1],
    none of them negative, at both places. A leap takes any number of frames, each at a score of 0.

    `cuts` [pieces + 1, 2] rise from (0, 0) to (frames, letters). The path goes through each such (frame, letter), and
    the pieces between are solved side by side. After frame t it stands at one of the `band` places between letters
    that are nearest to `centres[t]`, which never falls. It needs a byte for each frame and place in the band.
    """
    _dispatch.check_float("scores", scores)
    if scores.ndim != 2 or letters.ndim != 1:
        raise ValueError(f"scores must be [frames, symbols] and letters [letters], not {scores.shape}, {letters.shape}")
    if leap_costs.shape != (len(letters) + 1,):
        raise ValueError(f"leap_costs must have shape [{len(letters) + 1}], not {list(leap_costs.shape)}")
    cuts = cuts.to("cpu", torch.int64)
    ends = [[0, 0], [len(scores), len(letters)]]
    if cuts.ndim != 2 or not len(cuts) or cuts[[0, -1]].tolist() != ends or (cuts.diff(dim=0) < 0).any():
        raise ValueError(f"cuts must rise from {ends[0]} to {ends[1]}")
    if band < 1:
        raise ValueError(f"band must be at least 1, not {band}")
    letters = _dispatch.integers("letters", letters, len(letters), scores.device).clamp(0, scores.shape[1] - 1)
    if bonuses.ndim != 2 or len(bonuses) != len(scores):
        raise ValueError(f"bonuses must be [{len(scores)}, kinds], not {list(bonuses.shape)}")
    kinds = _dispatch.integers("kinds", kinds, len(letters), scores.device).clamp(0, bonuses.shape[1] - 1)
    centres = _dispatch.integers("centres", centres, len(scores), scores.device)
    if not (len(scores) and len(letters)):
        return torch.full((len(scores),), -1, dtype=torch.int32, device=scores.device)
    leap_costs, bonuses = (x.to(scores.device, torch.float32).contiguous() for x in (leap_costs, bonuses))
    given = scores.detach().contiguous(), letters, leap_costs, cuts, centres, band, bonuses, kinds
    return _dispatch.run("viterbi", scores, lambda kernels: kernels.viterbi(*given))
