"""One coarse path through the whole text: which frames each spoken word has."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from aligner.kernels.viterbi import viterbi
from aligner.matching.anchors import find_anchors
from aligner.matching.policy import Policy
from aligner.matching.sound import Sound, symbols_of
from aligner.runtime.ragged import sent
from aligner.runtime.table import indices
from aligner.text.table import Words

OUTSIDE = -1
_INSIDE_A_WORD = 100.0  # the cost of a leap there, which only the band's edge can force
_LONGEST_PIECE = 180_000  # frames: an hour, whose trace takes 184 MB


@dataclass(frozen=True)
class CoarsePath:
    """A row for each frame. A word holds its frames until the next word's first letter, or until a leap."""

    word: np.ndarray  # its row in the table of words, or OUTSIDE
    entered: np.ndarray  # whether a letter starts there
    gain: np.ndarray  # its score


def find_path(words: Words, sound: Sound, bounds: np.ndarray, policy: Policy) -> CoarsePath:
    """`bounds` are the recordings' first frames. Notes are free to leap, and count only if they are plainly read."""
    in_note = words.note[:, 0] >= 0
    opens = (np.diff(words.note[:, 0], prepend=-1) != 0) | (in_note & (np.diff(words.recording, prepend=-1) != 0))
    costs = np.array([policy.leap_inside, policy.leap_clause, policy.leap_sentence])[words.breaks]
    path = _path(words, np.arange(len(words)), np.where(opens, 0, costs), sound, bounds, policy)
    if not in_note.any():
        return path
    part, inside = opens.cumsum(), path.word != OUTSIDE
    unread = in_note & (np.bincount(part[path.word[inside]], path.gain[inside], part[-1] + 1)[part] < policy.plain_gain)
    return _path(words, np.flatnonzero(~unread), np.where(opens, policy.leap_sentence, costs), sound, bounds, policy)


def _path(
    words: Words, rows: np.ndarray, costs: np.ndarray, sound: Sound, bounds: np.ndarray, policy: Policy
) -> CoarsePath:
    """Through these `rows` of the words. `costs` are those of a leap from or to each word's start."""
    symbols, spans = symbols_of(words.spelling[rows])
    owners, edges = rows.repeat(spans[:, 1] - spans[:, 0]), np.full(len(symbols), _INSIDE_A_WORD)
    edges[spans[:, 0]] = costs[rows]
    kept, cuts, centres = _band(
        symbols, np.searchsorted(owners, words.bounds), spans, sound.scores, bounds, policy.band
    )
    opens, scores, device = edges[kept] < _INSIDE_A_WORD, sound.scores, sound.scores.device
    owners, letters = np.append(owners[kept], OUTSIDE), sent(np.append(symbols[kept], 0), device)
    leaps = sent(np.append(edges[kept], policy.leap_sentence), device), torch.from_numpy(cuts), sent(centres, device)
    onset = sent(sound.onset, device)
    bonuses = policy.bonus + policy.onset * torch.stack([torch.zeros_like(onset), onset], 1)
    letter = viterbi(scores, letters[:-1], *leaps, policy.band, bonuses, sent(opens.astype(int), device)).long()

    entered = (letter != OUTSIDE) & (letter.diff(prepend=letter.new_full((1,), OUTSIDE)) != 0)
    own, blank = scores.gather(1, letters[letter, None])[:, 0].float(), scores[:, 0].float()
    gain = torch.where(entered, own + policy.bonus, torch.maximum(own, blank)) * (letter != OUTSIDE)
    return CoarsePath(owners[letter.cpu().numpy()], entered.cpu().numpy(), gain.cpu().numpy())


def _band(
    symbols: np.ndarray, firsts: np.ndarray, spans: np.ndarray, scores: Tensor, bounds: np.ndarray, band: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Marks the letters that could be spoken, and gives the kernel's cuts and centres among those.

    `firsts` are the recordings' first letters, and `spans` the words'. A short text needs no anchors.
    """
    kept, centres = np.ones(len(symbols), bool), firsts[:-1].repeat(np.diff(bounds))
    cuts = [np.column_stack([bounds, firsts])]
    long = np.flatnonzero((np.diff(firsts) >= band) | (np.diff(bounds) > _LONGEST_PIECE))
    best = scores.argmax(1).cpu().numpy() if len(long) else None
    for number in long.tolist():
        assert best is not None
        (start, stop), (first, end) = bounds[number : number + 2], firsts[number : number + 2]
        heard_at = start + np.flatnonzero((best[start:stop] > 0) & (np.diff(best[start:stop], prepend=0) != 0))
        anchors = find_anchors(best[heard_at], symbols[first:end])
        heard, text = np.r_[0, anchors.heard, len(heard_at) + 1], first + np.r_[0, anchors.text, end - first]
        centres[start:stop] = np.interp(np.searchsorted(heard_at, np.arange(start, stop)), heard, text)

        # Between two anchors, text that is further from both than the speech could reach is unspoken.
        reach = 2 * np.diff(heard) + band // 8
        far = np.column_stack([text[:-1] + reach, text[1:] - reach])[np.diff(text) > 2 * reach]
        kept[indices(spans[:, 0][np.searchsorted(spans[:, 0], far, side="right") - 1])] = False

        sure = np.column_stack([heard_at[anchors.heard], first + anchors.text])[anchors.sure]
        sure = sure[np.diff((sure[:, 1] - first) // (band // 4), prepend=0) > 0]
        hourly = np.arange(start, stop, _LONGEST_PIECE)[1:]
        hourly = hourly[np.diff(np.searchsorted(sure[:, 0], np.append(start, hourly))) == 0]
        cuts += [sure, np.column_stack([hourly, centres[hourly]])]
    place, ordered = np.append(0, kept.cumsum()), np.concatenate(cuts)
    ordered = ordered[np.argsort(ordered[:, 0])]
    return kept, np.column_stack([ordered[:, 0], place[ordered[:, 1]]]), place[centres]
