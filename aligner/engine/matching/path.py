"""One coarse path through the whole text: which frames each spoken word has."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from aligner.engine.matching.emissions import Emissions
from aligner.engine.matching.trellis import Trellis
from aligner.engine.policy import Policy
from aligner.engine.ragged import to_device
from aligner.engine.words import Words
from aligner.kernels.viterbi import viterbi

OUTSIDE = -1


@dataclass(frozen=True)
class CoarsePath:
    """A row for each frame. A word holds its frames until the next word's first letter, or until a leap."""

    word: np.ndarray  # its row in the table of words, or OUTSIDE
    entered: np.ndarray  # whether a letter starts there
    gain: np.ndarray  # its score

    @cached_property
    def entries(self) -> np.ndarray:
        """The frames at which a letter starts."""
        return np.flatnonzero(self.entered)

    @cached_property
    def entered_words(self) -> np.ndarray:
        """The word of each of the `entries`."""
        return self.word.take(self.entries)


def build_trellis(words: Words, emissions: Emissions, bounds: np.ndarray, policy: Policy) -> Trellis:
    """Lay out the text's letters for the Viterbi search. `bounds` are the recordings' first frames.

    A note stays only if a path that may leap it freely reads it well.
    """
    rows, in_note = np.arange(len(words)), words.note[:, 0] >= 0
    costs = np.array([policy.leap_inside, policy.leap_clause, policy.leap_sentence])[words.breaks]
    if in_note.any():
        edge = (np.diff(words.note[:, 0], prepend=-1) != 0) | (in_note & (np.diff(words.recording, prepend=-1) != 0))
        path = find_coarse_path(
            Trellis.of(words, rows, np.where(edge, 0, costs), emissions.scores, bounds, policy), emissions, policy
        )
        part, inside = edge.cumsum(), path.word != OUTSIDE
        gain = np.bincount(part[path.word[inside]], path.gain[inside], part[-1] + 1)[part]
        rows, costs = rows[~in_note | (gain >= policy.plain_gain)], np.where(edge, policy.leap_sentence, costs)
    return Trellis.of(words, rows, costs, emissions.scores, bounds, policy)


def find_coarse_path(trellis: Trellis, emissions: Emissions, policy: Policy) -> CoarsePath:
    """Run the Viterbi search, which may leap over unspoken text and leave the text for untranscribed speech."""
    scores, device = emissions.scores, emissions.scores.device
    symbols = to_device(np.append(trellis.symbol, 0), device)  # the last is for frames outside the text
    onset = to_device(emissions.onset, device)
    letter = viterbi(
        scores,
        letters=symbols[:-1],
        leap_costs=to_device(trellis.leap_cost, device),
        cuts=torch.from_numpy(trellis.cuts),
        centres=to_device(trellis.centres, device),
        band=policy.band,
        bonuses=policy.bonus + policy.onset * torch.stack([torch.zeros_like(onset), onset], 1),
        kinds=to_device(trellis.opens.astype(int), device),
    ).long()
    entered = (letter != OUTSIDE) & (letter.diff(prepend=letter.new_full((1,), OUTSIDE)) != 0)
    own, blank = scores.gather(1, symbols[letter, None])[:, 0].float(), scores[:, 0].float()
    gain = torch.where(entered, own + policy.bonus, torch.maximum(own, blank)) * (letter != OUTSIDE)
    word = to_device(np.append(trellis.word, OUTSIDE), device)[letter]
    return CoarsePath(word.cpu().numpy(), entered.cpu().numpy(), gain.cpu().numpy())
