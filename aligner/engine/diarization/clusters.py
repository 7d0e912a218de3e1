"""Find a recording's speakers from the voices of its words, and give each word to one.

Pieces of speech are gathered into too many groups. Then the groups are joined where they are alike, and after each
joining every speaker's voice is refitted and the words are shared out again.
"""

from dataclasses import dataclass

import numba
import numpy as np

from aligner.engine.chain import best_path
from aligner.engine.diarization import policy
from aligner.engine.diarization.agglomerate import COSINE, WARD, Likeness, agglomerate, compare
from aligner.engine.diarization.speech import NOBODY, Speech
from aligner.engine.networks.voice import LEARNED_WIDTH

_RULED_OUT = -1e6
_MOST_SAMPLED = 96


def find_speakers(speech: Speech, voices: np.ndarray, fewest: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Give each word's speaker, numbered from 0, and its log likelihoods [words, speakers] by the sound.

    `voices` is [words, width], as `levelled` gives them. There must be `fewest` words or more.
    """
    piece = speech.pieces()
    if piece[-1] + 1 < fewest:
        piece = np.arange(len(speech))
    words = _Words(speech, voices, speech.change_costs())
    speaker = words.joined(_first_groups(words, piece, fewest), policy.PLAINLY_SAME, fewest)
    while True:
        speaker = words.settled(speaker, fewest)
        n_speakers = int(speaker.max()) + 1
        fewer = words.joined(speaker, policy.SAME, max(fewest, n_speakers - 1 - n_speakers // 6), most)
        if fewer.max() + 1 == n_speakers:
            break
        speaker = fewer
    # Joining may have mixed two like voices up, in one group or in two.
    if 1 < n_speakers == most:
        speaker = _with_closest_pair_halved(words, piece, speaker)
    for who in range(min(n_speakers, most - n_speakers)):
        rows = np.flatnonzero(speaker == who)
        own = words.part(rows)
        speaker[rows[own.joined(_halves(own, piece[rows], policy.HOPELESS_HALVES), policy.SAME, 1) == 1]] = (
            speaker.max() + 1
        )
    if speaker.max() + 1 > n_speakers:
        speaker = words.settled(speaker, fewest)
    if (fewer := words.joined_across_microphones(speaker, fewest)).max() < speaker.max():
        speaker = words.settled(fewer, fewest)
    return speaker, words.scores(speaker)


def _with_closest_pair_halved(words: "_Words", piece: np.ndarray, speaker: np.ndarray) -> np.ndarray:
    """Divide the words of the two most alike speakers afresh, if that fits them better."""
    n_speakers = int(speaker.max()) + 1
    fewer = words.joined(speaker, -np.inf, n_speakers - 1)
    if fewer.max() + 1 == n_speakers:  # labels keep all apart
        return speaker
    rows = np.flatnonzero(fewer == np.bincount(fewer[np.unique(speaker, return_index=True)[1]]).argmax())
    fewer[rows[_halves(words.part(rows), piece[rows], np.inf) == 1]] = n_speakers - 1
    return fewer if fewer.max() + 1 == n_speakers and words.fit(fewer) > words.fit(speaker) else speaker


def _halves(words: "_Words", piece: np.ndarray, too_alike: float) -> np.ndarray:
    """Divide the words between two speakers, or leave them to one if that fits as well or any has a label.

    The pieces are halved along each of the directions in which they differ most, and the likeliest outcome is kept.
    If all start out `too_alike`, none is worth refitting.
    """
    if (words.speech.label != NOBODY).any():
        return np.zeros_like(piece)
    piece = _renumbered(piece)
    pieces = totals(words.voices, piece)
    centre = unit(pieces.sum(0))
    sides = _principal_components(pieces - np.outer(pieces @ centre, centre), policy.RESTARTS).T > 0
    seconds, likeness = np.bincount(piece, words.speech.seconds), Likeness.of_speakers()
    halves = [_renumbered(side.astype(int)) for side in sides]
    if all(compare(totals(pieces, one), np.bincount(one, seconds), likeness)[0, -1] > too_alike for one in halves):
        return np.zeros_like(piece)
    return max((words.settled(one[piece], 1) for one in halves), key=words.fit)


def _principal_components(rows: np.ndarray, n: int) -> np.ndarray:
    """[rows, n or fewer]. They come from an even sample of the rows, which is much faster and near enough."""
    sample = rows[:: -(-len(rows) // _MOST_SAMPLED)]
    return rows @ (sample.T @ np.linalg.eigh(sample @ sample.T)[1][:, -n:])


def _first_groups(words: "_Words", piece: np.ndarray, fewest: int) -> np.ndarray:
    """Group the pieces a block at a time, so that time and memory grow with the recording and no faster."""
    n_pieces = int(piece[-1]) + 1
    edges = np.searchsorted(piece, np.linspace(0, n_pieces, -(-n_pieces // policy.BLOCK) + 1).round()).tolist()
    group, n_groups = np.empty_like(piece), 0
    for rows in map(slice, edges, edges[1:]):
        block, own = words.part(rows), piece[rows] - piece[rows.start]
        seconds = np.bincount(own, block.speech.seconds)
        n_seeds = max(min(2 + int(seconds.sum() / policy.SEED_S), policy.MOST_SEEDS), 2 * fewest)
        unnamed = np.zeros(len(seconds), bool)
        seeds = agglomerate(totals(block.voices, own), seconds, unnamed, WARD, -np.inf, n_seeds, n_seeds)
        found = block.shared_out(block.with_labels(seeds[own]), fewest)
        group[rows] = n_groups + block.joined(found, policy.PLAINLY_SAME, fewest)
        n_groups = group[rows].max() + 1
    return words.with_labels(group)


@dataclass(frozen=True)
class _Words:
    """A method's `speaker` has a number for each word, with none left out. Words with one label have one number."""

    speech: Speech
    voices: np.ndarray
    change_costs: np.ndarray

    def part(self, rows: slice | np.ndarray) -> "_Words":
        return _Words(self.speech[rows], self.voices[rows], self.change_costs[rows])

    def with_labels(self, speaker: np.ndarray) -> np.ndarray:
        """Take the words of each label out into a group of their own."""
        label = self.speech.label
        return _renumbered(np.where(label == NOBODY, speaker, speaker.max() + 1 + label))

    def scores(self, speaker: np.ndarray) -> np.ndarray:
        return self.voices @ (policy.EVIDENCE * unit(totals(self.voices, speaker))).T

    def shared_out(self, speaker: np.ndarray, fewest: int) -> np.ndarray:
        """Refit each speaker's voice, and give each word to the likeliest, unless that leaves too few speakers."""
        scores, labelled = self.scores(speaker), np.flatnonzero(self.speech.label != NOBODY)
        scores[labelled] = _RULED_OUT
        scores[labelled, speaker[labelled]] = 0
        found = _renumbered(best_path(scores, self.change_costs))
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
        heard = policy.EVIDENCE * np.linalg.norm(totals(self.voices, speaker), axis=1).sum()
        return float(heard - self.change_costs[1:] @ (np.diff(speaker) != 0))

    def joined(self, speaker: np.ndarray, least: float, fewest: int, most: int | None = None) -> np.ndarray:
        sums, seconds = totals(self.voices, speaker), np.bincount(speaker, self.speech.seconds)
        is_named = np.bincount(speaker, self.speech.label != NOBODY) > 0
        return agglomerate(sums, seconds, is_named, Likeness.of_speakers(), least, fewest, most or len(sums))[speaker]

    def joined_across_microphones(self, speaker: np.ndarray, fewest: int) -> np.ndarray:
        """Join the speakers whom only the discriminant tells apart. It hears another microphone as another voice."""
        sums, seconds = totals(self.voices, speaker)[:, :LEARNED_WIDTH], np.bincount(speaker, self.speech.seconds)
        is_named = np.bincount(speaker, self.speech.label != NOBODY) > 0
        return agglomerate(sums, seconds, is_named, COSINE, policy.SAME_LEARNED, fewest, len(sums))[speaker]


def levelled(voices: np.ndarray, speech: Speech) -> np.ndarray:
    """Scale the sums of each word's voice vectors, so that each piece counts by its seconds alone."""
    piece = speech.pieces()
    scales = np.bincount(piece, speech.seconds) / (np.linalg.norm(totals(voices, piece), axis=1) + 1e-9)
    return voices * scales[piece, None].astype(np.float32)


def _renumbered(numbers: np.ndarray) -> np.ndarray:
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
