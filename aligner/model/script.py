"""Words as the token sequence that the decoder is made to read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aligner.model.vocabulary import Vocabulary
from aligner.text.words import Spelling

FIRST, LATER, MARK, END = range(4)  # kinds of token
MAX_TOKENS = 443  # Whisper's 448 positions, less the prompt and the end token
_MAX_WORD_TOKENS = 100


@dataclass(frozen=True)
class Script:
    """One entry a token, the end token included. `recased` is the token that a word would start with in other case."""

    prompt: list[int]
    tokens: np.ndarray
    recased: np.ndarray
    kinds: np.ndarray
    owners: np.ndarray  # the word that each token spells; the end token's is `n_words`
    n_letters: np.ndarray  # one entry a word
    initials: str  # likewise

    @property
    def n_words(self) -> int:
        return len(self.n_letters)


def spell(vocabulary: Vocabulary, word: Spelling) -> tuple[list[int], list[int]]:
    """The tokens of a word and of its closing mark. Nobody says a "word" of hundreds of tokens, so its start serves."""
    return vocabulary.encode(word.space + word.body)[:_MAX_WORD_TOKENS], vocabulary.encode(word.mark)


def count_tokens(vocabulary: Vocabulary, word: Spelling) -> int:
    return sum(map(len, spell(vocabulary, word)))


def write_script(vocabulary: Vocabulary, language: str, words: Sequence[Spelling]) -> Script:
    rows = []
    for i, word in enumerate(words):
        body, mark = spell(vocabulary, word)
        recased = vocabulary.encode(word.space + word.body[0].swapcase() + word.body[1:])[0]
        rows.append((body[0], recased, FIRST, i))
        rows += [(token, token, LATER, i) for token in body[1:]]
        rows += [(token, token, MARK, i) for token in mark]
    rows.append((vocabulary.end, vocabulary.end, END, len(words)))
    tokens, recased_tokens, kinds, owners = np.array(rows).T.copy()
    n_letters = np.array([len(word.key) for word in words], int)
    initials = "".join(word.key[0] for word in words)
    return Script(vocabulary.prompt(language), tokens, recased_tokens, kinds, owners, n_letters, initials)
