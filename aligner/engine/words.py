"""The table of words: all that could be spoken in some transcripts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np

from aligner.engine.table import Table, objects
from aligner.text.transcript import Transcript
from aligner.text.words import Span, Spelling, split_words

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
    signs: Sequence[Sequence[Span]]  # for each transcript, the notes with no words to say

    @classmethod
    def of(cls, transcripts: Sequence[Transcript]) -> "Words":
        cells, counts, signs, in_notes = list[Any](), [], [], dict[int, Span]()
        for one in transcripts:  # one at a time: many small objects that linger set off Python's cycle collector
            found, notes, own_signs = one.split or split_words(one.text, one.seams)
            for word, span in notes.items():
                in_notes[len(cells) // 3 + word] = span
            cells += chain.from_iterable(found)  # three for each word: its start, end and spelling
            counts.append(len(found))
            signs.append(tuple(own_signs))
        recording, spelling = np.repeat(np.arange(len(counts)), counts), objects(cells[2::3])
        chars = np.column_stack([np.fromiter(cells[side::3], int) for side in (0, 1)])
        note = np.full_like(chars, -1)
        note[list(in_notes)] = np.reshape(list(in_notes.values()), (-1, 2))

        offsets = np.cumsum([0, *(len(transcript.text) for transcript in transcripts)])
        lines = [at + line.char_start for at, t in zip(offsets.tolist(), transcripts, strict=False) for line in t.lines]
        breaks = np.array([SENTENCE, *[BREAK_AFTER[word.mark] for word in spelling]])
        breaks[np.searchsorted(chars[:, 0] + offsets[recording], lines)] = SENTENCE
        return cls(recording, chars, spelling, breaks[:-1], note, transcripts, signs)

    @property
    def bounds(self) -> np.ndarray:
        """[recordings + 1]: each recording's first row, and then the number of rows."""
        return np.searchsorted(self.recording, np.arange(len(self.transcripts) + 1))


def are_abbreviated(spellings: Iterable[Spelling]) -> np.ndarray:
    return np.fromiter(map(attrgetter("abbreviated"), spellings), bool)


def keys_of(spellings: Iterable[Spelling]) -> tuple[np.ndarray, np.ndarray]:
    """Give the bytes of the words' keys end to end, and each word's span of them [words, 2]."""
    keys = list(map(attrgetter("key"), spellings))
    lengths = np.fromiter(map(len, keys), int, len(keys))
    ends = lengths.cumsum()
    return np.frombuffer("".join(keys).encode("ascii", "replace"), np.uint8), np.column_stack([ends - lengths, ends])
