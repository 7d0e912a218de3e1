"""Words as the token sequence that the decoder is made to read."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import numpy as np

from aligner.model.vocabulary import Vocabulary
from aligner.text.words import Spelling

PADDING, FIRST, LATER, MARK, END = range(-1, 4)  # kinds of token
MAX_TOKENS = 443  # Whisper's 448 positions, less the prompt and the end token
_MAX_WORD_TOKENS = 100  # nobody says a longer "word", so its start serves


@dataclass(frozen=True)
class Script:
    """`table` has a row for each token, the end token included.

    Its columns are the token, the one that its word would start with in the other case, its kind, and its word's
    number. The end token's word is `n_words`.
    """

    prompt: list[int]
    table: np.ndarray
    words: Sequence[Spelling]

    @property
    def n_words(self) -> int:
        return len(self.words)

    @property
    def tokens(self) -> np.ndarray:
        return self.table[:, 0]

    @property
    def kinds(self) -> np.ndarray:
        return self.table[:, 2]

    @property
    def owners(self) -> np.ndarray:
        return self.table[:, 3]


def n_fitting(vocabulary: Vocabulary, words: Iterable[Spelling], n_frames: int) -> int:
    """How many of the words Whisper can read at once, with a frame for each."""
    tokens = list(accumulate(len(_spell(vocabulary, word)) for word in words))
    return min(bisect_right(tokens, MAX_TOKENS), n_frames)


def write_script(vocabulary: Vocabulary, language: str, words: Sequence[Spelling]) -> Script:
    rows = [(*row, i) for i, word in enumerate(words) for row in _spell(vocabulary, word)]
    rows.append((vocabulary.end, vocabulary.end, END, len(words)))
    return Script(vocabulary.prompt(language), np.array(rows, np.int64), words)


@lru_cache(maxsize=1 << 16)
def _spell(vocabulary: Vocabulary, word: Spelling) -> tuple[tuple[int, int, int], ...]:
    first, *later = vocabulary.encode(word.space + word.body)[:_MAX_WORD_TOKENS]
    recased = vocabulary.encode(word.space + word.body[0].swapcase() + word.body[1:])[0]
    mark = vocabulary.encode(word.mark) if word.mark else []
    return ((first, recased, FIRST), *((t, t, LATER) for t in later), *((t, t, MARK) for t in mark))
