"""Words as the token sequence that the decoder is made to read."""

import struct
from collections.abc import Sequence
from functools import cache
from itertools import compress, pairwise
from operator import not_
from typing import Any, NamedTuple

import numpy as np

from aligner.engine.model.vocabulary import Vocabulary
from aligner.engine.table import indices
from aligner.text.words import Spelling

PADDING, FIRST, LATER, MARK, END = range(-1, 4)  # kinds of token
MAX_TOKENS = 443  # Whisper's 448 positions, less the prompt and the end token
_MAX_WORD_TOKENS = 100  # nobody says a longer "word", so its start serves
_MOST_KNOWN = 1 << 16  # words
_ROW = struct.Struct("3i")
_ROW_BYTES = _ROW.size


class Script(NamedTuple):
    """The tokens that the decoder is forced to read. `rows` packs three int32 for each, the end token included.

    They are the token, the one that its word would start with in the other case, and its kind.
    """

    prompt: list[int]
    rows: bytes
    words: Sequence[Spelling]

    @property
    def n_words(self) -> int:
        return len(self.words)

    @property
    def n_tokens(self) -> int:
        return len(self.rows) // _ROW_BYTES

    @property
    def kinds(self) -> np.ndarray:
        return table_of([self])[2, 0]

    @property
    def owners(self) -> np.ndarray:
        return table_of([self])[3, 0]


def table_of(scripts: Sequence[Script]) -> np.ndarray:
    """[4, scripts, tokens]: the three columns of `rows`, and each token's word.

    The end token's word is `n_words`, and that of padding is the greatest `n_words`.
    """
    packed = [script.rows for script in scripts]
    rows, lengths = np.frombuffer(b"".join(packed), np.int32).reshape(-1, 3), np.fromiter(map(len, packed), int)
    real = np.arange(0, lengths.max(), _ROW_BYTES) < lengths[:, None]
    table = np.empty((4, *real.shape), np.int64)
    table[:2], table[2] = rows[-1, 0], PADDING
    table[:3, real] = rows.T
    owners = ((table[2] == FIRST) | (table[2] == END)).cumsum(1) - 1
    table[3] = np.where(real, owners, owners.max())
    return table


def count_tokens(vocabulary: Vocabulary, words: Sequence[Spelling] | np.ndarray) -> np.ndarray:
    return np.fromiter(map(len, _rows_of(vocabulary, words)), int, len(words)) // _ROW_BYTES


def n_fitting(vocabulary: Vocabulary, words: Sequence[Spelling] | np.ndarray, n_frames: int) -> int:
    """How many of the words Whisper can read at once, with a frame for each."""
    return min(int((count_tokens(vocabulary, words).cumsum() <= MAX_TOKENS).sum()), n_frames)


def write_script(vocabulary: Vocabulary, language: str, words: Sequence[Spelling]) -> Script:
    """Tokenise a window's words behind Whisper's prompt for the language."""
    end = _ROW.pack(vocabulary.end, vocabulary.end, END)
    return Script(vocabulary.prompt(language), b"".join(_rows_of(vocabulary, words)) + end, words)


@cache
def _known_rows(vocabulary: Vocabulary) -> dict[Spelling, bytes]:
    return {}


def _rows_of(vocabulary: Vocabulary, words: Sequence[Spelling] | np.ndarray) -> list[bytes]:
    """Give each word's packed rows. Words that are new are spelt together, and remembered."""
    known = _known_rows(vocabulary)
    rows: list[Any] = list(map(known.get, words))
    if all(rows):
        return rows
    new = list(set(compress(words, map(not_, rows))))
    spelt = dict(zip(new, _spell(vocabulary, new), strict=True))
    if len(known) > _MOST_KNOWN:
        known.clear()
    known.update(spelt)
    return [own or spelt[word] for word, own in zip(words, rows, strict=True)]


def _spell(vocabulary: Vocabulary, words: list[Spelling]) -> list[bytes]:
    """Tokenise the words together, and pack each one's rows: those of its body, and then of its mark."""
    marks = list({word.mark for word in words} - {""})
    typed = [word.space + word.body for word in words]
    recased = [word.space + word.body[0].swapcase() + word.body[1:] for word in words]
    tokens, spans = vocabulary.encode_each([*typed, *recased, *marks])
    typed_spans, recased_spans, mark_spans = np.split(spans, [len(words), 2 * len(words)])
    typed_spans[:, 1] = np.minimum(typed_spans[:, 1], typed_spans[:, 0] + _MAX_WORD_TOKENS)
    span_of = {"": [0, 0]} | dict(zip(marks, mark_spans.tolist(), strict=True))

    parts = np.stack([typed_spans, [span_of[word.mark] for word in words]], 1)  # [words, body and mark, 2]
    sizes = parts[..., 1] - parts[..., 0]
    own = tokens[indices(parts.reshape(-1, 2))]
    kinds = np.tile(np.array([LATER, MARK], np.int32), len(words)).repeat(sizes.ravel())
    rows = np.column_stack([own, own, kinds])
    edges = np.append(0, sizes.sum(1).cumsum())
    rows[edges[:-1], 1] = tokens[recased_spans[:, 0]]
    rows[edges[:-1], 2] = FIRST
    packed = rows.tobytes()
    return [packed[start:end] for start, end in pairwise((_ROW_BYTES * edges).tolist())]
