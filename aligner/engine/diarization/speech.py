"""A result's timed words as a table, with what is known of where its speaker may change."""

from dataclasses import dataclass

import numpy as np

from aligner.engine.diarization import policy
from aligner.engine.table import Table

NOBODY = -1
_SHORTEST_S = 0.02


@dataclass(frozen=True)
class Speech(Table):
    times: np.ndarray  # [2], in seconds
    opens: np.ndarray  # whether it opens a line or a sentence
    label: np.ndarray  # the number of the speaker that the transcript gives it, or NOBODY

    @property
    def seconds(self) -> np.ndarray:
        return np.maximum(self.times[:, 1] - self.times[:, 0], _SHORTEST_S)

    @property
    def pauses_s(self) -> np.ndarray:
        """Before each word."""
        return np.maximum(self.times[:, 0] - np.append(-np.inf, self.times[:-1, 1]), 0)

    def change_costs(self) -> np.ndarray:
        """The cost in nats of a change of speaker before each word."""
        haste = (policy.CHANGE_IN_PHRASE - policy.CHANGE_AT_PAUSE) * np.exp(-self.pauses_s / policy.PAUSE_S)
        return np.where(self.opens, policy.CHANGE_AT_SENTENCE + haste / 4, policy.CHANGE_AT_PAUSE + haste)

    def pieces(self) -> np.ndarray:
        """The number of each word's piece. Pauses, sentences and labels end a run, which is then divided evenly."""
        breaks = self.opens | (self.pauses_s > policy.PAUSE_S) | (np.diff(self.label, prepend=NOBODY) != 0)
        run, seconds = breaks.cumsum() - 1, self.seconds
        run_s = np.bincount(run, seconds)
        share = (seconds.cumsum() - seconds / 2 - (run_s.cumsum() - run_s)[run]) / run_s[run]
        part = (share * np.maximum(1, (run_s / policy.PIECE_S).round())[run]).astype(int)
        return (breaks | (np.diff(part, prepend=0) != 0)).cumsum() - 1
