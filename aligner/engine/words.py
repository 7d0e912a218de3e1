"""The table of words: all that could be spoken in some transcripts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np

from aligner.engine.splitting import split_plain
from aligner.engine.table import Table, objects
from aligner.text.notes import has_notes
from aligner.text.transcript import Transcript
from aligner.text.words import Span, Spelling, TextWord, split_words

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
        is_plain = [not (one.split or one.seams or has_notes(one.text)) for one in transcripts]
        texts = [one.text if plain else "" for one, plain in zip(transcripts, is_plain, strict=True)]
        recording, chars, spelling = split_plain(texts)
        parts, signs = [(recording, chars, spelling, np.full_like(chars, -1))], list[Sequence[Span]]([()] * len(texts))
        for number in np.flatnonzero(np.logical_not(is_plain)).tolist():
            one = transcripts[number]
            found, notes, own_signs = one.split or split_words(one.text, one.seams)
            parts.append((np.full(len(found), number), *_columns_of(found, notes)))
            signs[number] = tuple(own_signs)
        columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
        order = np.argsort(columns[0], kind="stable")
        recording, chars, spelling, note = (column.take(order, 0) for column in columns)

        offsets = np.cumsum([0, *(len(transcript.text) for transcript in transcripts)])
        lines = [at + line.char_start for at, t in zip(offsets.tolist(), transcripts, strict=False) for line in t.lines]
        marks = map(attrgetter("mark"), spelling.tolist())
        breaks = np.append(SENTENCE, np.fromiter(map(BREAK_AFTER.__getitem__, marks), int, len(spelling)))
        breaks[np.searchsorted(chars[:, 0] + offsets[recording], lines)] = SENTENCE
        return cls(recording, chars, spelling, breaks[:-1], note, transcripts, signs)

    @property
    def bounds(self) -> np.ndarray:
        """[recordings + 1]: each recording's first row, and then the number of rows."""
        return np.searchsorted(self.recording, np.arange(len(self.transcripts) + 1))


def _columns_of(words: list[TextWord], notes: dict[int, Span]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the `chars`, `spelling` and `note` of one transcript's words."""
    cells: list[Any] = list(chain.from_iterable(words))  # three for each word
    chars = np.column_stack([np.array(cells[side::3], int) for side in (0, 1)])
    note = np.full_like(chars, -1)
    note[list(notes)] = np.reshape(list(notes.values()), (-1, 2))
    return chars, objects(cells[2::3]), note


def are_abbreviated(spellings: Iterable[Spelling]) -> np.ndarray:
    return np.fromiter(map(attrgetter("abbreviated"), spellings), bool)


def keys_of(spellings: Iterable[Spelling]) -> tuple[np.ndarray, np.ndarray]:
    """Give the bytes of the words' keys end to end, and each word's span of them [words, 2]."""
    keys = list(map(attrgetter("key"), spellings))
    lengths = np.fromiter(map(len, keys), int, len(keys))
    ends = lengths.cumsum()
    return np.frombuffer("".join(keys).encode("ascii", "replace"), np.uint8), np.column_stack([ends - lengths, ends])
