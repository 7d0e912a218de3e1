"""Where a stream stands in its sound: what is settled, and how much of that the next window still needs."""

from dataclasses import replace

import numpy as np

from aligner.engine.matching.emissions import Emissions
from aligner.engine.model.windows import FRAME_S
from aligner.engine.timing.assemble import stumbles_of
from aligner.engine.timing.tables import TimedWords
from aligner.result import Untranscribed
from aligner.tasks.stream.ledger import Ledger
from aligner.tasks.stream.policy import StreamPolicy


class Position:
    """Frames count from the window's start, which is frame `origin` of the stream and moves on after each step.

    What lies before the `cursor` is settled, and in the ledger. The `context` is the final words there, which are timed
    again only so that the next ones have neighbours.
    """

    def __init__(self, ledger: Ledger, pace: StreamPolicy) -> None:
        self._ledger, self._pace = ledger, pace
        self.origin = self.cursor = 0
        self.n_given_up = 0  # frames of speech since the last final word
        self.context: TimedWords | None = None

    def pass_word(self, said: TimedWords, emissions: Emissions) -> None:
        """Make the last of these words final. Any others are takes that the speaker went back over."""
        for _, stumble in stumbles_of(said):
            self.pass_stumble(stumble, emissions)
        word = said[-1:]
        start, end = word.frames[0].tolist()
        self.give_up(emissions, start)
        self._ledger.add(_shifted(word, self.origin))
        self.cursor, self.n_given_up = max(self.cursor, end, int(word.letters[0, 1]) + 1), 0
        self.context = self.context + said if self.context else said

    def pass_stumble(self, stumble: Untranscribed, emissions: Emissions) -> None:
        self.give_up(emissions, round(stumble.start / FRAME_S))
        origin_s = self.origin * FRAME_S
        self._ledger.add_stumble(replace(stumble, start=origin_s + stumble.start, end=origin_s + stumble.end))
        self.cursor = max(self.cursor, round(stumble.end / FRAME_S))

    def give_up(self, emissions: Emissions, until: int) -> None:
        """No word will get the sound from the cursor to there."""
        if until > self.cursor:
            speech = emissions.speech[self.cursor : until]
            self._ledger.add_other_speech(speech, self.origin + self.cursor)
            self.cursor, self.n_given_up = until, self.n_given_up + int(speech.sum())

    def pass_time(self, emissions: Emissions, size: int, awaited: int) -> None:
        """Gives up speech that has waited too long, unless a word goes on from frame `awaited`; and then any pause."""
        pace = self._pace
        n_kept = min(max(pace.patience, size - awaited + pace.run_up), pace.longest_word)
        self.give_up(emissions, size - (pace.context if self._ledger.is_done else n_kept))
        after = self.cursor + pace.fading
        next_sound = after + int(np.append((emissions.speech | emissions.voice)[after:size], True).argmax())
        self.give_up(emissions, min(next_sound, size - pace.hold) - pace.run_up)

    def move_window(self) -> int:
        """Says by how many frames. It starts before a word of the context, or else near the cursor."""
        pace, start = self._pace, max(0, self.cursor - self._pace.run_up)
        if self.context:
            starts, ends = self.context.frames.T
            is_recent = (ends > self.cursor - pace.context) & (starts > self.cursor - 2 * pace.context)
            if is_recent.any():
                start = int(max(starts[is_recent][0] - pace.run_up, ends[~is_recent].max(initial=0)))
            self.context = _shifted(self.context[is_recent], -start)
        self.origin, self.cursor = self.origin + start, self.cursor - start
        return start


def _shifted(timed: TimedWords, frames: int) -> TimedWords:
    moved = {name: vars(timed)[name] + frames for name in ("letters", "room", "held")}
    return replace(timed, times=timed.times + frames * FRAME_S, **moved)
