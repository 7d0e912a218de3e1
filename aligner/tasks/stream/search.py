"""The coarse path of a window that ends anywhere in the text."""

from dataclasses import replace

import numpy as np
import torch

from aligner.engine.matching.anchors import find_anchors
from aligner.engine.matching.emissions import Emissions, symbols_of
from aligner.engine.matching.path import CoarsePath, build_trellis, find_coarse_path
from aligner.engine.policy import Policy
from aligner.engine.words import Words
from aligner.tasks.stream.policy import StreamPolicy

_NEVER = -100.0


class Text:
    """For each word and for the end, `starts` counts the letters before it, and `to_say` those outside notes."""

    def __init__(self, words: Words, pace: StreamPolicy) -> None:
        symbols, spans = symbols_of(words.spelling)
        self._symbols, self.starts, self._pace = symbols, np.append(spans[:, 0], len(symbols)), pace
        self.to_say = np.append(0, (np.diff(self.starts) * (words.note[:, 0] < 0)).cumsum())

    def rows_to_search(self, next_row: int, emissions: Emissions, cursor: int) -> np.ndarray:
        """The next words and, if much speech after the `cursor` has found none, those that its letters point to."""
        pace, first = self._pace, self.starts[next_row]
        rows = self._rows_between(first, first + pace.near)
        if emissions.speech[cursor:].sum() < pace.lost or first + pace.near >= len(self._symbols):
            return rows
        best = emissions.scores[cursor:].argmax(1).cpu().numpy()
        anchors = find_anchors(best[(best > 0) & (np.diff(best, prepend=0) != 0)], self._symbols[first:])
        if not len(anchors.text):
            return rows
        start = first + max(0, anchors.text[-1] - anchors.heard[-1] - pace.far // 8)
        return np.union1d(rows, self._rows_between(start, start + pace.far))

    def _rows_between(self, start: int, end: int) -> np.ndarray:
        return np.arange(*np.searchsorted(self.starts[:-1], [start, end]))


def open_path(words: Words, emissions: Emissions, cursor: int, policy: Policy, pace: StreamPolicy) -> CoarsePath:
    """From the `cursor` to the window's end, where the speaker may be at any letter.

    A path must reach the text's end, so it is given more frames, which stand for the future and fit every letter.
    """
    size, n_letters = len(emissions.speech), len(symbols_of(words.spelling)[0])
    future = emissions.scores.new_full((n_letters, emissions.scores.shape[1]), pace.nearness - policy.bonus)
    future[:, 0] = 0
    path = _path(words, torch.cat([emissions.scores, future]), emissions, cursor, policy)
    return CoarsePath(path.word[:size], path.entered[:size], path.gain[:size])


def last_path(words: Words, emissions: Emissions, cursor: int, policy: Policy) -> CoarsePath:
    """The speaker has stopped, perhaps before the text's end and inside a sentence."""
    anywhere = replace(policy, leap_inside=policy.leap_clause)
    return _path(words, emissions.scores.clone(), emissions, cursor, anywhere)


def _path(words: Words, scores: torch.Tensor, emissions: Emissions, cursor: int, policy: Policy) -> CoarsePath:
    scores[:cursor, 0], scores[:cursor, 1:] = 0, _NEVER
    emissions = replace(
        emissions, scores=scores, onset=np.pad(emissions.onset, (0, len(scores) - len(emissions.onset)))
    )
    return find_coarse_path(build_trellis(words, emissions, np.array([0, len(scores)]), policy), emissions, policy)
