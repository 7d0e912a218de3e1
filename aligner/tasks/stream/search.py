"""The coarse path of a window that ends anywhere in the text."""

from dataclasses import replace

import numpy as np
import torch

from aligner.engine.matching.anchors import find_anchors
from aligner.engine.matching.emissions import Sound, symbols_of
from aligner.engine.matching.path import CoarsePath, find_path, lay_out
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

    def rows_to_search(self, next_row: int, sound: Sound, cursor: int) -> np.ndarray:
        """The next words and, if much speech after the `cursor` has found none, those that its letters point to."""
        pace, first = self._pace, self.starts[next_row]
        rows = self._rows_between(first, first + pace.near)
        if sound.speech[cursor:].sum() < pace.lost or first + pace.near >= len(self._symbols):
            return rows
        best = sound.scores[cursor:].argmax(1).cpu().numpy()
        anchors = find_anchors(best[(best > 0) & (np.diff(best, prepend=0) != 0)], self._symbols[first:])
        if not len(anchors.text):
            return rows
        start = first + max(0, anchors.text[-1] - anchors.heard[-1] - pace.far // 8)
        return np.union1d(rows, self._rows_between(start, start + pace.far))

    def _rows_between(self, start: int, end: int) -> np.ndarray:
        return np.arange(*np.searchsorted(self.starts[:-1], [start, end]))


def open_path(words: Words, sound: Sound, cursor: int, policy: Policy, pace: StreamPolicy) -> CoarsePath:
    """From the `cursor` to the window's end, where the speaker may be at any letter.

    A path must reach the text's end, so it is given more frames, which stand for the future and fit every letter.
    """
    size, n_letters = len(sound.speech), len(symbols_of(words.spelling)[0])
    future = sound.scores.new_full((n_letters, sound.scores.shape[1]), pace.nearness - policy.bonus)
    future[:, 0] = 0
    path = _path(words, torch.cat([sound.scores, future]), sound, cursor, policy)
    return CoarsePath(path.word[:size], path.entered[:size], path.gain[:size])


def last_path(words: Words, sound: Sound, cursor: int, policy: Policy) -> CoarsePath:
    """The speaker has stopped, perhaps before the text's end and inside a sentence."""
    anywhere = replace(policy, leap_inside=policy.leap_clause)
    return _path(words, sound.scores.clone(), sound, cursor, anywhere)


def _path(words: Words, scores: torch.Tensor, sound: Sound, cursor: int, policy: Policy) -> CoarsePath:
    scores[:cursor, 0], scores[:cursor, 1:] = 0, _NEVER
    sound = replace(sound, scores=scores, onset=np.pad(sound.onset, (0, len(scores) - len(sound.onset))))
    return find_path(lay_out(words, sound, np.array([0, len(scores)]), policy), sound, policy)
