"""Words in windows, before and after they are timed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aligner.engine.model.windows import FRAME_S
from aligner.engine.table import Table

EXTRA, FILLER = -1, -2


@dataclass(frozen=True)
class PlacedWords(Table):
    """Words in the order spoken. Those that the text lacks take up their own sound.

    They are extra words that Whisper heard, and fillers such as "uh".
    """

    window: np.ndarray
    spelling: np.ndarray
    word: np.ndarray  # its row in the table of words, or EXTRA or FILLER
    typed: np.ndarray  # an extra word's text, with the space before it
    letters: np.ndarray  # [2]: the frames of its first and last letters on the coarse path
    room: np.ndarray  # [2]: the frames beyond which the sound is plainly another word's
    held: np.ndarray  # the frame until which it is plainly this one's
    gain: np.ndarray  # how well the sound bears its letters out, in nats
    guided: bool  # whether the last four mean anything

    @classmethod
    def unguided(cls, window: np.ndarray, spelling: np.ndarray, typed: np.ndarray) -> "PlacedWords":
        """Extra words that only attention places."""
        spans, zeros = np.zeros((len(window), 2), int), np.zeros(len(window), int)
        return cls(window, spelling, zeros + EXTRA, typed, spans, spans, zeros, zeros, guided=False)


class Scores(NamedTuple):
    """What a window's path was found in: `values` is [rows, steps], and `words` gives each row's word there or -1."""

    values: np.ndarray
    words: np.ndarray
    step_s: float


@dataclass(frozen=True)
class TimedWords(PlacedWords):
    times: np.ndarray  # [2]: seconds on the windows' axis, or NaN once the word is found to be unspoken
    confidence: np.ndarray
    scores: Mapping[int, Scores]  # by window, if they were asked for

    @property
    def frames(self) -> np.ndarray:
        """[words, 2]: the first, and one past the last."""
        return (np.nan_to_num(self.times) / FRAME_S + 1e-3).round().astype(int)
