"""The reasons not to vouch for a word's part of the recording."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from aligner.jobs.clips.reading import UNCERTAIN, UNSPOKEN, Reading
from aligner.jobs.clips.spans import Spans
from aligner.jobs.clips.wording import Wording

UNTRANSCRIBED, HESITATION, SECOND_VOICE, STRAY = "untranscribed speech", "hesitation", "second voice", "stray sound"
# Such a sound counts against a word that is nearer than this, and against any sentence that it interrupts.
_REACH_MS = {SECOND_VOICE: 120, UNTRANSCRIBED: 200, HESITATION: 200, STRAY: 200}


class Doubt(NamedTuple):
    reason: str
    word: int  # the row of the word that it is in or beside


def find_doubts(
    reading: Reading, wording: Wording, words: np.ndarray, heard: Mapping[str, Spans]
) -> Iterator[tuple[int, Doubt]]:
    """Each doubt with its place among these timed `words` of one speaker, the gravest kind first.

    `heard` is all else that sounds, by reason.
    """
    (starts, ends), sentence = reading.times[words].T, wording.sentence[words]
    until = np.where(np.append(np.diff(sentence) == 0, False), np.roll(starts, -1), 0)
    for reason, reach_ms in _REACH_MS.items():
        for place in np.flatnonzero(heard[reason].touch(starts - reach_ms, np.maximum(ends + reach_ms, until))):
            yield int(place), Doubt(reason, int(words[place]))
    unspoken = np.flatnonzero(reading.status == UNSPOKEN)
    for word, after in zip(unspoken.tolist(), np.searchsorted(words, unspoken).tolist(), strict=True):
        beside = (at for at in (after - 1, after) if 0 <= at < len(words) and sentence[at] == wording.sentence[word])
        yield from ((at, Doubt("unspoken word", word)) for at in beside)
    for place in np.flatnonzero(reading.status[words] == UNCERTAIN):
        yield int(place), Doubt("uncertain word", int(words[place]))
