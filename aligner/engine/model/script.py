"""Words as the token sequence that the decoder is made to read."""

from array import array
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from aligner.base.memo import Memo
from aligner.engine.model.vocabulary import Vocabulary
from aligner.text.words import Spelling

PADDING, FIRST, LATER, MARK, END = range(-1, 4)  # kinds of token
MAX_TOKENS = 443  # Whisper's 448 positions, less the prompt and the end token
_MAX_WORD_TOKENS = 100  # nobody says a longer "word", so its start serves
_ROW_BYTES = 12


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


def count_tokens(vocabulary: Vocabulary, words: Iterable[Spelling]) -> np.ndarray:
    return np.fromiter(map(len, map(_speller(vocabulary), words)), int) // _ROW_BYTES


def n_fitting(vocabulary: Vocabulary, words: Iterable[Spelling], n_frames: int) -> int:
    """How many of the words Whisper can read at once, with a frame for each."""
    return min(int((count_tokens(vocabulary, words).cumsum() <= MAX_TOKENS).sum()), n_frames)


def write_script(vocabulary: Vocabulary, language: str, words: Sequence[Spelling]) -> Script:
    """Tokenise a window's words behind Whisper's prompt for the language."""
    end = array("i", (vocabulary.end, vocabulary.end, END)).tobytes()
    return Script(vocabulary.prompt(language), b"".join(map(_speller(vocabulary), words)) + end, words)


@cache
def _speller(vocabulary: Vocabulary) -> Callable[[Spelling], bytes]:
    return Memo(partial(_spell, vocabulary)).__getitem__


def _spell(vocabulary: Vocabulary, word: Spelling) -> bytes:
    space, body, mark, *_ = word
    tokens = vocabulary.encode(space + body)
    rows = [tokens[0], vocabulary.encode(space + body[0].swapcase() + body[1:])[0], FIRST]
    for token in tokens[1:_MAX_WORD_TOKENS]:
        rows += (token, token, LATER)
    for token in vocabulary.encode(mark) if mark else ():
        rows += (token, token, MARK)
    return array("i", rows).tobytes()
