"""The table of words: all that could be spoken in some transcripts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from aligner.engine.splitting import columns_of, split_plain
from aligner.engine.table import Table
from aligner.text.notes import find_notes
from aligner.text.transcript import Transcript
from aligner.text.words import Span, Spelling, Split, split_at_notes, split_words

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
        splits = list(map(_split_alone, transcripts))
        texts = ["" if split else one.text for one, split in zip(transcripts, splits, strict=True)]
        recording, chars, spelling = split_plain(texts)
        parts = [(recording, chars, spelling, np.full_like(chars, -1))]
        parts += [_rows_of(number, split) for number, split in enumerate(splits) if split]
        signs = [tuple(split[2]) if split else () for split in splits]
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


def _split_alone(transcript: Transcript) -> Split | None:
    """Split a transcript that has notes or seams. None if it is plain, and can be split together with the others."""
    if transcript.split or transcript.seams:
        return transcript.split or split_words(transcript.text, transcript.seams)
    notes = list(find_notes(transcript.text))
    return split_at_notes(transcript.text, notes) if notes else None


def _rows_of(recording: int, split: Split) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Give the `recording`, `chars`, `spelling` and `note` of one transcript's words."""
    words, notes, _ = split
    chars, spelling = columns_of(words)
    note = np.full_like(chars, -1)
    note[list(notes)] = np.reshape(list(notes.values()), (-1, 2))
    return np.full(len(words), recording), chars, spelling, note


def are_abbreviated(spellings: Iterable[Spelling]) -> np.ndarray:
    return np.fromiter(map(attrgetter("abbreviated"), spellings), bool)


def keys_of(spellings: Iterable[Spelling]) -> tuple[np.ndarray, np.ndarray]:
    """Give the bytes of the words' keys end to end, and each word's span of them [words, 2]."""
    keys = list(map(attrgetter("key"), spellings))
    lengths = np.fromiter(map(len, keys), int, len(keys))
    ends = lengths.cumsum()
    return np.frombuffer("".join(keys).encode("ascii", "replace"), np.uint8), np.column_stack([ends - lengths, ends])
