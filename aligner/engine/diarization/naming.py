"""Name the speakers: by the transcript's labels, then by samples of known voices, and the rest by number."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count

import numpy as np

from aligner.engine.diarization import policy
from aligner.engine.diarization.agglomerate import Likeness, compare
from aligner.engine.diarization.speech import NOBODY, Speech


def names_by_labels(speech: Speech, speaker: np.ndarray, labels: Sequence[str]) -> dict[int, str]:
    """Give each label to the speaker who says the most under it."""
    labelled = speech.label != NOBODY
    shared_s = np.zeros((speaker.max() + 1, len(labels)))
    np.add.at(shared_s, (speaker[labelled], speech.label[labelled]), speech.seconds[labelled])
    return {who: labels[label] for who, label in _pairs(shared_s, np.finfo(float).tiny)}


def names_by_voices(
    sums: np.ndarray, seconds: np.ndarray, known: Mapping[str, tuple[np.ndarray, float]], named: Mapping[int, str]
) -> dict[int, str]:
    """Give each `known` voice to the one speaker who is most like it, if any is, among those not yet `named`."""
    taken = {name.casefold() for name in named.values()}
    names = [name for name in known if name.casefold() not in taken]
    if not names:
        return {}
    prints, prints_s = map(np.array, zip(*map(known.__getitem__, names), strict=True))
    # A sample is not an odd moment of the recording's, so its being short beside that excuses nothing more.
    likeness = Likeness.of_speakers()._replace(lopsided=0.0)
    # Nor may a speaker of a few words pass for anyone.
    lengths_s = np.append(seconds, prints_s).clip(policy.ROUGHEST_S)
    alike = compare(np.vstack([sums, prints]), lengths_s, likeness)[: len(sums), len(sums) :]
    alike[list(named)] = -np.inf
    return {who: names[voice] for who, voice in _pairs(alike, policy.KNOWN)}


def numbers(taken: Sequence[str]) -> Iterator[str]:
    """Yield "Speaker 1" and so on, but for names that are taken in any spelling."""
    plain = {"".join(filter(str.isalnum, name.casefold())) for name in taken}
    return (f"Speaker {number}" for number in count(1) if f"speaker{number}" not in plain)


def _pairs(scores: np.ndarray, least: float) -> Iterator[tuple[int, int]]:
    """Pair rows with columns, the best first, while their score is `least` or more."""
    scores = scores.copy()
    while scores.size and scores.max() >= least:
        row, column = divmod(int(scores.argmax()), scores.shape[1])
        scores[row] = scores[:, column] = -np.inf
        yield row, column
