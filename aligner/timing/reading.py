"""A window's words, placed to the nearest step by the read-out and the path."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from aligner.model.force import Forced
from aligner.model.script import Script
from aligner.timing.path import word_spans
from aligner.timing.readout import Readout

MEDIAN_WIDTH = 3


@dataclass(frozen=True)
class Reading:
    """Row 2w + 1 of `scores` is word w, and the even rows are the pauses around the words."""

    script: Script
    scores: Tensor  # [rows, steps], log probabilities
    features: Tensor  # [channels, tokens, frames]
    speech: Tensor  # [frames], log odds
    spans: np.ndarray  # [words, 2], in steps


@torch.no_grad()
def read_out(
    readout: Readout, forced: Sequence[Forced], speech: Sequence[Tensor], median_width: int = MEDIAN_WIDTH
) -> list[Reading]:
    scores, features = [], []
    for one, voiced in zip(forced, speech, strict=True):
        script = one.script
        kinds, owners = torch.from_numpy(np.stack([script.kinds, script.owners])).to(voiced.device)
        tokens, pause, hidden = readout(readout.mix(one.log_attention(len(voiced)))[None], kinds[None], voiced[None])
        shares = pause.exp().repeat(2 * script.n_words + 1, 1)
        spelling = owners[:-1] == torch.arange(script.n_words, device=owners.device)[:, None]
        shares[1::2] = spelling.float() @ tokens[0, :-1].clamp(min=-30).exp()
        scores.append((shares + 1e-6).log())
        features.append(hidden[0])
    spans = word_spans(scores, median_width)
    return [Reading(f.script, *rest) for f, *rest in zip(forced, scores, features, speech, spans, strict=True)]  # type: ignore[arg-type]
