"""Lay the text out against the frames, as the Viterbi kernel takes it: letters, leaps, a band and its pieces."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from aligner.engine.matching.anchors import find_anchors
from aligner.engine.matching.emissions import symbols_of
from aligner.engine.policy import Policy
from aligner.engine.table import indices
from aligner.engine.words import Words

_INSIDE_A_WORD = 100.0  # the cost of a leap there, which only the band's edge can force
_LONGEST_PIECE = 180_000  # frames: an hour, whose trace takes 184 MB


@dataclass(frozen=True)
class Trellis:
    word: np.ndarray  # [letters]: its row in the table of words
    symbol: np.ndarray  # [letters]
    opens: np.ndarray  # [letters]: whether it starts its word
    leap_cost: np.ndarray  # [letters + 1]: before each, and at the end
    cuts: np.ndarray  # [pieces + 1, 2]: frames and letters that the path goes through
    centres: np.ndarray  # [frames]: the letter in the middle of the band

    @classmethod
    def of(
        cls, words: Words, rows: np.ndarray, costs: np.ndarray, scores: Tensor, bounds: np.ndarray, policy: Policy
    ) -> "Trellis":
        """For these `rows` of the words. `costs` are those of a leap from or to each word's start."""
        symbols, spans = symbols_of(words.spelling[rows])
        word, leaps = rows.repeat(spans[:, 1] - spans[:, 0]), np.full(len(symbols), _INSIDE_A_WORD)
        leaps[spans[:, 0]] = costs[rows]
        kept, cuts, centres = _band(symbols, np.searchsorted(word, words.bounds), spans, scores, bounds, policy.band)
        opens = leaps[kept] < _INSIDE_A_WORD
        return cls(word[kept], symbols[kept], opens, np.append(leaps[kept], policy.leap_sentence), cuts, centres)


def _band(
    symbols: np.ndarray, firsts: np.ndarray, spans: np.ndarray, scores: Tensor, bounds: np.ndarray, band: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Marks the letters that could be spoken, and gives the kernel's cuts and centres among those.

    `firsts` are the recordings' first letters, and `spans` the words'. A short text needs no anchors.
    """
    kept, centres = np.ones(len(symbols), bool), firsts[:-1].repeat(np.diff(bounds))
    cuts = [np.column_stack([bounds, firsts])]
    long = np.flatnonzero((np.diff(firsts) >= band) | (np.diff(bounds) > _LONGEST_PIECE))
    best = scores.argmax(1).byte().cpu().numpy() if len(long) else None
    for number in long.tolist():
        assert best is not None
        (start, stop), (first, end) = bounds[number : number + 2], firsts[number : number + 2]
        own = best[start:stop]
        heard_at = start + np.flatnonzero((own > 0) & np.append(True, own[1:] != own[:-1]))
        anchors = find_anchors(best[heard_at].astype(int), symbols[first:end])
        heard, text = np.r_[0, anchors.heard, len(heard_at) + 1], first + np.r_[0, anchors.text, end - first]
        expected = np.interp(np.arange(len(heard_at) + 1), heard, text).astype(int)
        centres[start:stop] = expected.repeat(np.diff(heard_at, prepend=start - 1, append=stop - 1))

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
    ordered = ordered[np.lexsort(ordered.T[::-1])]
    return kept, np.column_stack([ordered[:, 0], place[ordered[:, 1]]]), place[centres]
