"""One coarse path through the whole text: which frames each spoken word has."""

from dataclasses import dataclass

import numpy as np
import torch

from aligner.engine.matching.emissions import Sound
from aligner.engine.matching.trellis import Trellis
from aligner.engine.policy import Policy
from aligner.engine.ragged import sent
from aligner.engine.words import Words
from aligner.kernels.viterbi import viterbi

OUTSIDE = -1


@dataclass(frozen=True)
class CoarsePath:
    """A row for each frame. A word holds its frames until the next word's first letter, or until a leap."""

    word: np.ndarray  # its row in the table of words, or OUTSIDE
    entered: np.ndarray  # whether a letter starts there
    gain: np.ndarray  # its score


def lay_out(words: Words, sound: Sound, bounds: np.ndarray, policy: Policy) -> Trellis:
    """`bounds` are the recordings' first frames. A note stays only if a path that may leap it freely reads it well."""
    rows, in_note = np.arange(len(words)), words.note[:, 0] >= 0
    costs = np.array([policy.leap_inside, policy.leap_clause, policy.leap_sentence])[words.breaks]
    if in_note.any():
        edge = (np.diff(words.note[:, 0], prepend=-1) != 0) | (in_note & (np.diff(words.recording, prepend=-1) != 0))
        path = find_path(Trellis.of(words, rows, np.where(edge, 0, costs), sound.scores, bounds, policy), sound, policy)
        part, inside = edge.cumsum(), path.word != OUTSIDE
        gain = np.bincount(part[path.word[inside]], path.gain[inside], part[-1] + 1)[part]
        rows, costs = rows[~in_note | (gain >= policy.plain_gain)], np.where(edge, policy.leap_sentence, costs)
    return Trellis.of(words, rows, costs, sound.scores, bounds, policy)


def find_path(trellis: Trellis, sound: Sound, policy: Policy) -> CoarsePath:
    scores, device = sound.scores, sound.scores.device
    symbols = sent(np.append(trellis.symbol, 0), device)  # the last is for frames outside the text
    onset = sent(sound.onset, device)
    letter = viterbi(
        scores,
        letters=symbols[:-1],
        leap_costs=sent(trellis.leap_cost, device),
        cuts=torch.from_numpy(trellis.cuts),
        centres=sent(trellis.centres, device),
        band=policy.band,
        bonuses=policy.bonus + policy.onset * torch.stack([torch.zeros_like(onset), onset], 1),
        kinds=sent(trellis.opens.astype(int), device),
    ).long()
    entered = (letter != OUTSIDE) & (letter.diff(prepend=letter.new_full((1,), OUTSIDE)) != 0)
    own, blank = scores.gather(1, symbols[letter, None])[:, 0].float(), scores[:, 0].float()
    gain = torch.where(entered, own + policy.bonus, torch.maximum(own, blank)) * (letter != OUTSIDE)
    return CoarsePath(np.append(trellis.word, OUTSIDE)[letter.cpu().numpy()], entered.cpu().numpy(), gain.cpu().numpy())
