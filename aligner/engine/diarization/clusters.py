"""Find a recording's speakers from the voices of its words, and give each word to one.

Pieces of speech are gathered into too many groups. Then the groups are joined where they are alike, and after each
joining every speaker's voice is refitted and the words are shared out again.
"""

import numpy as np

from aligner.engine.diarization import policy
from aligner.engine.diarization.agglomerate import WARD, agglomerate
from aligner.engine.diarization.halves import halved, second_voice
from aligner.engine.diarization.speech import Speech
from aligner.engine.diarization.voices import Voices, totals


def find_speakers(speech: Speech, vectors: np.ndarray, fewest: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Give each word's speaker, numbered from 0, and its log likelihoods [words, speakers] by the sound.

    `vectors` is [words, width], as `levelled` gives them. There must be `fewest` words or more.
    """
    piece = speech.pieces()
    if piece[-1] + 1 < fewest:
        piece = np.arange(len(speech))
    voices = Voices(speech, vectors, speech.change_costs())
    speaker = voices.joined(_first_groups(voices, piece, fewest), policy.PLAINLY_SAME, fewest)
    speaker = _joined_and_settled(voices, speaker, fewest, most)
    # Joining may have mixed two like voices up, in one group or in two.
    n_speakers = int(speaker.max()) + 1
    if 1 < n_speakers == most:
        speaker = _with_closest_pair_halved(voices, piece, speaker)
    for who in range(min(n_speakers, most - n_speakers)):
        speaker[second_voice(voices, piece, np.flatnonzero(speaker == who))] = speaker.max() + 1
    if speaker.max() + 1 > n_speakers:
        speaker = voices.settled(speaker, fewest)
    if (fewer := voices.joined_across_microphones(speaker, fewest)).max() < speaker.max():
        speaker = _joined_and_settled(voices, fewer, fewest, most)
    return speaker, voices.scores(speaker)


def _joined_and_settled(voices: Voices, speaker: np.ndarray, fewest: int, most: int) -> np.ndarray:
    """Share the words out and join a few speakers, in turn, until no two are alike."""
    while True:
        speaker = voices.settled(speaker, fewest)
        n_speakers = int(speaker.max()) + 1
        fewer = voices.joined(speaker, policy.SAME, max(fewest, n_speakers - 1 - n_speakers // 6), most)
        if fewer.max() + 1 == n_speakers:
            return speaker
        speaker = fewer


def _with_closest_pair_halved(voices: Voices, piece: np.ndarray, speaker: np.ndarray) -> np.ndarray:
    """Divide the words of the two most alike speakers afresh, if that fits them better."""
    n_speakers = int(speaker.max()) + 1
    fewer = voices.joined(speaker, -np.inf, n_speakers - 1)
    if fewer.max() + 1 == n_speakers:  # labels keep all apart
        return speaker
    rows = np.flatnonzero(fewer == np.bincount(fewer[np.unique(speaker, return_index=True)[1]]).argmax())
    fewer[rows[halved(voices.part(rows), piece[rows], np.inf) == 1]] = n_speakers - 1
    return fewer if fewer.max() + 1 == n_speakers and voices.fit(fewer) > voices.fit(speaker) else speaker


def _first_groups(voices: Voices, piece: np.ndarray, fewest: int) -> np.ndarray:
    """Group the pieces a block at a time, so that time and memory grow with the recording and no faster."""
    n_pieces = int(piece[-1]) + 1
    edges = np.searchsorted(piece, np.linspace(0, n_pieces, -(-n_pieces // policy.BLOCK) + 1).round()).tolist()
    group, n_groups = np.empty_like(piece), 0
    for rows in map(slice, edges, edges[1:]):
        block, own = voices.part(rows), piece[rows] - piece[rows.start]
        seconds = np.bincount(own, block.speech.seconds)
        n_seeds = max(min(2 + int(seconds.sum() / policy.SEED_S), policy.MOST_SEEDS), 2 * fewest)
        unnamed = np.zeros(len(seconds), bool)
        seeds = agglomerate(totals(block.vectors, own), seconds, unnamed, WARD, -np.inf, n_seeds, n_seeds)
        found = block.shared_out(block.with_labels(seeds[own]), fewest)
        group[rows] = n_groups + block.joined(found, policy.PLAINLY_SAME, fewest)
        n_groups = group[rows].max() + 1
    return voices.with_labels(group)
