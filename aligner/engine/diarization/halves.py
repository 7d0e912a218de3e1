"""Try whether one speaker's words are those of two like voices."""

from dataclasses import replace

import numpy as np

from aligner.engine.diarization import policy
from aligner.engine.diarization.agglomerate import Likeness, compare
from aligner.engine.diarization.speech import NOBODY
from aligner.engine.diarization.voices import Voices, levelled, renumbered, totals, unit

_MOST_SAMPLED = 96


def second_voice(voices: Voices, piece: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Give those of a speaker's `rows` that somebody else says, if any.

    Halves that answer each other again and again may be more alike than others: a voice seldom drifts so.
    """
    own = voices.part(rows)
    halves = halved(own, piece[rows], policy.HOPELESS_HALVES)
    n_answers = np.count_nonzero(np.diff(halves)[np.diff(rows) == 1])
    least = policy.SAME_IN_DIALOGUE if n_answers >= policy.FEWEST_ANSWERS else policy.SAME
    return rows[own.joined(halves, least, 1) == 1]


def halved(voices: Voices, piece: np.ndarray, too_alike: float) -> np.ndarray:
    """Divide the words between two speakers, or leave them to one if that fits as well or any has a label.

    The pieces are halved along each of the directions in which they differ most, and the likeliest outcome is kept.
    If all start out `too_alike`, none is worth refitting.
    """
    if (voices.speech.label != NOBODY).any():
        return np.zeros_like(piece)
    piece = renumbered(piece)
    pieces, seconds = totals(voices.vectors, piece), np.bincount(piece, voices.speech.seconds)
    likeness = Likeness.of_speakers()
    trials = (compare(totals(pieces, side), np.bincount(side, seconds), likeness)[0, -1] for side in _sides(pieces))
    if all(alike > too_alike for alike in trials):
        return np.zeros_like(piece)
    plain = _whitened(voices, piece)
    return max((plain.settled(side[piece], 1) for side in _sides(totals(plain.vectors, piece))), key=plain.fit)


def _whitened(voices: Voices, piece: np.ndarray) -> Voices:
    """Turn down the directions in which the words of one piece differ. They tell what is said, and not by whom."""
    seconds = voices.speech.seconds[:, None].astype(np.float32)
    means = totals(voices.vectors, piece) / totals(seconds, piece)
    residues = (voices.vectors - means[piece] * seconds) / np.sqrt(seconds)
    spreads, directions = np.linalg.eigh(residues.T @ residues)
    scales = (spreads.clip(0) / (spreads.mean() + 1e-12) + policy.WHITENING_FLOOR) ** -0.5
    return replace(voices, vectors=levelled(voices.vectors @ (directions * scales), voices.speech))


def _sides(pieces: np.ndarray) -> list[np.ndarray]:
    """Halve the pieces along each principal component. An even sample gives those much faster, and nearly."""
    centre = unit(pieces.sum(0))
    rows = pieces - np.outer(pieces @ centre, centre)
    sample = rows[:: -(-len(rows) // _MOST_SAMPLED)]
    components = rows @ (sample.T @ np.linalg.eigh(sample @ sample.T)[1][:, -policy.RESTARTS :])
    return [renumbered((side > 0).astype(int)) for side in components.T]
