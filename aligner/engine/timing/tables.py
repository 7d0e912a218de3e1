"""Words in windows before and after they are timed, and the order that their times must keep."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aligner.engine.model.windows import FRAME_S
from aligner.engine.table import Table

EXTRA, REPEAT, FALSE_START = -1, -2, -3
SHORTEST_S = 0.01


def is_stumble(word: np.ndarray) -> np.ndarray:
    """Mark the words of takes that the speaker goes back over. Only the last of each take has a mark."""
    return word <= REPEAT


@dataclass(frozen=True)
class PlacedWords(Table):
    """Words in the order spoken. Those that the text lacks take up their own sound.

    They are extra words that Whisper heard, and takes that the speaker goes back over.
    """

    window: np.ndarray
    spelling: np.ndarray
    word: np.ndarray  # its row in the table of words, or EXTRA, REPEAT or FALSE_START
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
    by_decoder: np.ndarray  # the confidence before the letters were heeded
    heard: np.ndarray  # what seems to be said instead, or None
    scores: Mapping[int, Scores]  # by window, if they were asked for

    @property
    def frames(self) -> np.ndarray:
        """[words, 2]: the first, and one past the last."""
        return np.rint(np.where(np.isnan(self.times), 0, self.times) / FRAME_S + 1e-3).astype(int)


def in_order(times: np.ndarray, duration_s: np.ndarray | float, n_words: np.ndarray | None = None) -> np.ndarray:
    """The nearest times [..., words, 2] that do not overlap, last more than zero and lie inside the window.

    A batch gives each item's duration and number of words.
    """
    if not times.size:
        return times
    edges = times.reshape(*times.shape[:-2], -1)
    places, duration = np.arange(edges.shape[-1]), np.asarray(duration_s)[..., None]
    counts = times.shape[-2] if n_words is None else n_words[..., None]
    shortest = np.minimum(SHORTEST_S, duration / counts)
    needed, spare = shortest * ((places + 1) // 2), np.maximum(0, duration - shortest * counts)
    slack = np.where(places < 2 * counts, np.clip(edges - needed, 0, spare), spare)
    rising = (np.maximum.accumulate(slack, -1) + np.minimum.accumulate(slack[..., ::-1], -1)[..., ::-1]) / 2
    return (rising + needed).reshape(times.shape)
