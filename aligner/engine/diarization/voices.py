"""The voices of a recording's words, and the steps by which the words are shared out among speakers."""

from dataclasses import dataclass

import numba
import numpy as np

from aligner.engine.chain import best_path
from aligner.engine.diarization import policy
from aligner.engine.diarization.agglomerate import COSINE, Likeness, agglomerate
from aligner.engine.diarization.speech import NOBODY, Speech
from aligner.engine.networks.voice import LEARNED_WIDTH

_RULED_OUT = -1e6


@dataclass(frozen=True)
class Voices:
    """Words with their voices. A method's `speaker` has a number for each word, with none left out.

    Words with one label have one number.
    """

    speech: Speech
    vectors: np.ndarray  # [words, width]
    change_costs: np.ndarray

    def part(self, rows: slice | np.ndarray) -> "Voices":
        return Voices(self.speech[rows], self.vectors[rows], self.change_costs[rows])

    def with_labels(self, speaker: np.ndarray) -> np.ndarray:
        """Take the words of each label out into a group of their own."""
        label = self.speech.label
        return renumbered(np.where(label == NOBODY, speaker, speaker.max() + 1 + label))

    def scores(self, speaker: np.ndarray) -> np.ndarray:
        return self.vectors @ (policy.EVIDENCE * unit(totals(self.vectors, speaker))).T

    def shared_out(self, speaker: np.ndarray, fewest: int) -> np.ndarray:
        """Refit each speaker's voice, and give each word to the likeliest, unless that leaves too few speakers."""
        scores, labelled = self.scores(speaker), np.flatnonzero(self.speech.label != NOBODY)
        scores[labelled] = _RULED_OUT
        scores[labelled, speaker[labelled]] = 0
        found = renumbered(best_path(scores, self.change_costs))
        return found if found.max() + 1 >= fewest else speaker

    def settled(self, speaker: np.ndarray, fewest: int) -> np.ndarray:
        """Share the words out again and again, until hardly any moves."""
        for _ in range(policy.MOST_REFITS):
            before, speaker = speaker, self.shared_out(speaker, fewest)
            if np.mean(before != speaker) < policy.SETTLED:
                break
        return speaker

    def fit(self, speaker: np.ndarray) -> float:
        """The log likelihood of the words with these speakers."""
        heard = policy.EVIDENCE * np.linalg.norm(totals(self.vectors, speaker), axis=1).sum()
        return float(heard - self.change_costs[1:] @ (np.diff(speaker) != 0))

    def joined(self, speaker: np.ndarray, least: float, fewest: int, most: int | None = None) -> np.ndarray:
        """Join the speakers who are at `least` this alike, but leave from `fewest` to `most`."""
        return self._joined(speaker, slice(None), Likeness.of_speakers(), least, fewest, most)

    def joined_across_microphones(self, speaker: np.ndarray, fewest: int) -> np.ndarray:
        """Join the speakers whom only the discriminant tells apart. It hears another microphone as another voice."""
        return self._joined(speaker, slice(LEARNED_WIDTH), COSINE, policy.SAME_LEARNED, fewest, None)

    def _joined(
        self, speaker: np.ndarray, part: slice, likeness: Likeness, least: float, fewest: int, most: int | None
    ) -> np.ndarray:
        sums, seconds = totals(self.vectors, speaker)[:, part], np.bincount(speaker, self.speech.seconds)
        is_named = np.bincount(speaker, self.speech.label != NOBODY) > 0
        return agglomerate(sums, seconds, is_named, likeness, least, fewest, most or len(sums))[speaker]


def levelled(voices: np.ndarray, speech: Speech) -> np.ndarray:
    """Scale the sums of each word's voice vectors, so that each piece counts by its seconds alone."""
    piece = speech.pieces()
    scales = np.bincount(piece, speech.seconds) / (np.linalg.norm(totals(voices, piece), axis=1) + 1e-9)
    return voices * scales[piece, None].astype(np.float32)


def renumbered(numbers: np.ndarray) -> np.ndarray:
    return (np.bincount(numbers) > 0).cumsum()[numbers] - 1


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


@numba.njit(cache=True, nogil=True)
def totals(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """[groups, width]: the sum of each group's rows of `values`."""
    sums = np.zeros((group.max() + 1, values.shape[1]), np.float32)
    for row in range(len(group)):
        own, added = sums[group[row]], values[row]
        for at in range(len(own)):
            own[at] += added[at]
    return sums
