"""The table of words: all that could be spoken in some transcripts."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from aligner.runtime.table import Table, objects
from aligner.text.transcript import Transcript
from aligner.text.words import Span, split_words

INSIDE, CLAUSE, SENTENCE = range(3)  # kinds of break; a line's edge counts as a sentence's
BREAK_AFTER = {"": INSIDE} | dict.fromkeys(",;:，、", CLAUSE) | dict.fromkeys(".?!。？！", SENTENCE)


@dataclass(frozen=True)
class Words(Table):
    recording: np.ndarray
    chars: np.ndarray  # [2]: where it starts and ends in its transcript
    spelling: np.ndarray
    breaks: np.ndarray  # the kind before it
    note: np.ndarray  # [2]: where the label or bracket that holds it starts and ends, or -1
    transcripts: Sequence[Transcript]
    signs: Sequence[list[Span]]  # for each transcript, the notes with no words to say

    @classmethod
    def of(cls, transcripts: Sequence[Transcript]) -> "Words":
        found, notes, signs = zip(*(one.split or split_words(one.text, one.seams) for one in transcripts), strict=True)
        counts, rows = np.array([len(own) for own in found]), list(chain.from_iterable(found))
        recording, spelling = np.repeat(np.arange(len(found)), counts), objects([row[2] for row in rows])
        chars = np.column_stack([np.array([row[side] for row in rows], int) for side in (0, 1)])
        note = np.full_like(chars, -1)
        for first, own in zip((counts.cumsum() - counts).tolist(), notes, strict=True):
            for word, span in own.items():
                note[first + word] = span

        offsets = np.cumsum([0, *(len(transcript.text) for transcript in transcripts)])
        lines = [at + line.char_start for at, t in zip(offsets.tolist(), transcripts, strict=False) for line in t.lines]
        breaks = np.array([SENTENCE, *[BREAK_AFTER[word.mark] for word in spelling]])
        breaks[np.searchsorted(chars[:, 0] + offsets[recording], lines)] = SENTENCE
        return cls(recording, chars, spelling, breaks[:-1], note, transcripts, signs)

    @property
    def bounds(self) -> np.ndarray:
        """[recordings + 1]: each recording's first row, and then the number of rows."""
        return np.searchsorted(self.recording, np.arange(len(self.transcripts) + 1))
