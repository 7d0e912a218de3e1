"""What has become final: the words in the text's order, and the speech that the text leaves out."""

from dataclasses import replace

import numpy as np

from aligner.engine.model.windows import FRAME_S
from aligner.engine.policy import Policy
from aligner.engine.table import runs
from aligner.engine.timing.tables import SHORTEST_S, TimedWords
from aligner.engine.words import Words
from aligner.formats.results.columns import with_notes
from aligner.result import Untranscribed, Word


class Ledger:
    """`next_row` is the first row of the `table` that is not final."""

    def __init__(self, table: Words, threshold: float, policy: Policy) -> None:
        self.table, self._threshold, self._policy = replace(table, note=table.note.copy()), threshold, policy
        self.next_row, self.end_s = 0, 0.0
        self.words: list[Word] = []
        self.stumbles: list[Untranscribed] = []
        self._text, self._signs = table.transcripts[0].text, sorted(table.signs[0], reverse=True)
        self._other_speech: list[list[int]] = []  # each stretch's first frame, its end, and its frames of speech
        self._may_go_on = False  # whether no word has come since the last such stretch
        self._timed_s = self._vouched_s = 0.0

    @property
    def is_done(self) -> bool:
        return self.next_row == len(self.table)

    def add(self, timed: TimedWords) -> None:
        """One word, with its row of the table and times from the stream's start. Those before it are unspoken."""
        row, confidence = int(timed.word[0]), round(float(timed.confidence[0]), 4)
        start = round(max(float(timed.times[0, 0]), self.end_s), 3)
        end = self.end_s = round(max(float(timed.times[0, 1]), start + SHORTEST_S), 3)
        is_sure, self._may_go_on = confidence >= self._threshold, False
        self._timed_s += end - start
        self._vouched_s += (end - start) * (is_sure or timed.gain[0] > self._policy.plain_gain)
        if (note := self.table.note[row, 0]) >= 0:  # it is read out, so it is text
            self.table.note[self.table.note[:, 0] == note] = -1
        (a, b), status = self.table.chars[row].tolist(), "aligned" if is_sure else "uncertain"
        self._pass_to(row, a)
        heard = None if is_sure else timed.heard[0]
        self.words.append(Word(self._text[a:b], start, end, confidence, status, a, b, heard=heard))
        self.next_row += 1

    def add_stumble(self, stumble: Untranscribed) -> None:
        """A repeat or a false start, with times from the stream's start."""
        start = round(max(stumble.start, self.end_s), 3)
        self.end_s = round(max(stumble.end, start + SHORTEST_S), 3)
        self.stumbles.append(replace(stumble, start=start, end=self.end_s))
        self._may_go_on = False

    def close(self) -> None:
        self._pass_to(len(self.table), len(self._text))

    def _pass_to(self, row: int, char: int) -> None:
        passed, signs = self.table[self.next_row : row], []
        while self._signs and self._signs[-1][0] < char:
            signs.append(self._signs.pop())
        unspoken = [Word(self._text[a:b], None, None, 0.0, "unspoken", a, b) for a, b in passed.chars.tolist()]
        self.words += with_notes(self._text, unspoken, passed.note.tolist(), signs)
        self.next_row = row

    def add_other_speech(self, speech: np.ndarray, first: int) -> None:
        """Frames from `first` on that no word will get."""
        for start, end in (runs(speech) + first).tolist():
            last = self._other_speech[-1] if self._may_go_on else None
            if last and (start - last[1]) * FRAME_S < self._policy.same_stretch_s:
                last[1:] = end, last[2] + end - start
                continue
            if self._other_speech and not self._is_long(self._other_speech[-1]):
                self._other_speech.pop()
            self._other_speech.append([start, end, end - start])
            self._may_go_on = True

    def untranscribed(self, duration_s: float) -> list[Untranscribed]:
        spans = (np.multiply(each[:2], FRAME_S).round(3) for each in self._other_speech if self._is_long(each))
        parts = [Untranscribed(float(start), min(float(end), duration_s), "") for start, end in spans]
        return sorted(parts + self.stumbles, key=lambda part: part.start)

    def vouched_share(self, untranscribed: list[Untranscribed]) -> float:
        return self._vouched_s / max(self._timed_s + sum(each.end - each.start for each in untranscribed), FRAME_S)

    def _is_long(self, stretch: list[int]) -> bool:
        return stretch[2] * FRAME_S >= self._policy.shortest_unheard_s
