"""Which of a window's words are sure enough to become final. A wrong one could never be taken back.

The coarse path lays some text on any speech. Offline, Whisper's transcription settles such doubts; a stream has no time
for that, so it waits for more sound instead.
"""

import numpy as np

from aligner.engine.model.windows import FRAME_S
from aligner.engine.table import sums
from aligner.engine.timing.tables import TimedWords
from aligner.tasks.stream.policy import StreamPolicy


def evidence_for(timed: TimedWords, n_letters: np.ndarray, n_read: np.ndarray, pace: StreamPolicy) -> np.ndarray:
    """What speaks for each word, by its confidence or by its letters alone. `n_read` of them are on the path."""
    confidence = timed.confidence.clip(1e-6, 1 - 1e-6)
    by_confidence = np.log(confidence / (1 - confidence)) - pace.chance_odds
    by_letters = timed.gain - n_read - pace.chance_gain
    evidence = np.maximum(by_confidence, by_letters).clip(-pace.most_evidence, pace.most_evidence)
    return evidence - pace.missing_letter * (n_letters - n_read)


def allowance_for(timed: TimedWords, speech: np.ndarray, is_overdue: np.ndarray, pace: StreamPolicy) -> np.ndarray:
    """Waiting would not help a word before a pause. One whose time is up need only be likelier than not."""
    after = timed.frames[:, 1:] + [pace.fading, pace.hold]
    before_pause = (after[:, 1] < len(speech)) & (sums(speech, after) == 0)
    return np.where(is_overdue, pace.chance_odds, pace.pause * before_pause)


def hurdles_of(n_skipped: np.ndarray, n_other: np.ndarray, pace: StreamPolicy) -> np.ndarray:
    """The evidence that it takes to skip so many letters, and so many frames of speech.

    Any speech fits a few words somewhere, and the more so the more text may be skipped.
    """
    skips = pace.skip * (n_skipped > 0) + pace.leap * np.log1p(n_skipped.clip(0))
    return skips + pace.rejoin * (n_other * FRAME_S >= pace.shortest_ad_lib_s)


def borne_out(evidence: np.ndarray, hurdles: np.ndarray) -> list[int]:
    """The words, in order, with the most evidence beyond their hurdles. A weak one is carried by its neighbours.

    `hurdles[i, j]` is for going on to word j after word i - 1, or in row 0 after the last final word.
    """
    totals, before = np.zeros(len(evidence) + 1), np.zeros(len(evidence) + 1, int)
    for word, own in enumerate(evidence):
        ways = totals[: word + 1] - hurdles[: word + 1, word]
        totals[word + 1], before[word + 1] = ways.max() + own, ways.argmax()
    chosen, last = [], int(totals.argmax())
    while last:
        chosen.append(last - 1)
        last = int(before[last])
    return chosen[::-1]
