"""Cut training windows into the short stretches, each with its letters, that the letter head learns from."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from aligner.jobs.training.material import Example
from aligner.text.words import plain_words

_LONGEST = 250  # frames. In a short stretch, CTC cannot put a letter far from its sound.
_LONGEST_MARGIN = 50  # frames of a pause that stay with the word beside it
_FRAMES_A_SECOND = 50


@dataclass(frozen=True)
class Spelt:
    encoded: Tensor  # [frames, encoder width]
    letters: Tensor  # classes of the letter head; none in a pause
    speech: Tensor  # [frames]: 1 inside a word


def spelt_stretches(example: Example) -> Iterator[Spelt]:
    """Stretches with a numeral are left out, since its letters are not known."""
    starts, ends = (example.times * _FRAMES_A_SECOND).round().astype(int).clip(0, example.n_frames).T
    before, after = np.append(0, ends), np.append(starts, example.n_frames)
    margins = np.minimum((after - before) // 2, _LONGEST_MARGIN)
    places = np.unique([*(before + margins)[before > 0], *(after - margins)[after < example.n_frames]]).tolist()
    cuts = [0]
    for place, following in pairwise([*places, example.n_frames]):
        if following - cuts[-1] > _LONGEST:
            cuts.append(place)
    middles, speech = (starts + ends) / 2, example.speech()
    for first, end in pairwise([*cuts, example.n_frames]):
        inside = np.flatnonzero((first <= middles) & (middles < end))
        keys = [spelling.key for i in inside for *_, spelling in plain_words(example.words[i])]
        letters = "".join(re.sub(r"(.)\1+", r"\1", key) for key in keys)
        if end > first and re.fullmatch("[a-z]*", letters):
            end = end if letters else min(end, first + _LONGEST)
            classes = torch.tensor([ord(letter) - ord("a") + 1 for letter in letters], dtype=torch.long)
            yield Spelt(example.encoded[first:end], classes, speech[first:end])
