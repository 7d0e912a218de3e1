"""What the decoder makes of a window, and the signs that it has failed."""

import zlib
from typing import NamedTuple

import numba
import numpy as np

from aligner.engine.model.vocabulary import Vocabulary

CHECK_EVERY = 8  # tokens between looks for a loop
_LONGEST_LOOP = 40  # tokens
_MOST_COMPRESSION = 2.4  # Whisper's own limit


class Decoded(NamedTuple):
    """One window's text. `log_probs` has an entry for each character of `text`: its token's."""

    text: str
    log_probs: np.ndarray
    no_speech: float
    overflowed: bool = False  # it ran out of room before the window's end
    looped: bool = False  # it was stuck on a phrase, and ends after the first round of that
    reluctant: bool = False  # Whisper would rather have written nothing

    @property
    def is_repetitive(self) -> bool:
        """Whether it looped, or compresses as only a loop with small changes does."""
        data = self.text.encode()
        return self.looped or len(data) > _MOST_COMPRESSION * len(zlib.compress(data))


@numba.njit(cache=True, nogil=True)
def n_repeated(tokens: np.ndarray) -> int:
    """If the tokens are stuck on a phrase, how many of them come after its first round."""
    n = len(tokens)
    for period in range(1, min(_LONGEST_LOOP, n // 5, n - 32) + 1):
        n_same = 0
        while n_same < n - period and tokens[n - 1 - n_same] == tokens[n - 1 - n_same - period]:
            n_same += 1
        if n_same >= max(4 * period, 32):
            return n_same
    return 0


def as_text(vocabulary: Vocabulary, tokens: list[int], log_probs: np.ndarray) -> tuple[str, np.ndarray]:
    """A character may span several tokens, and bytes that make no character are dropped."""
    pieces = vocabulary.pieces(tokens)
    of_byte, data = np.repeat(log_probs, [len(piece) for piece in pieces] or 0), b"".join(pieces)
    if data.isascii():
        return data.decode(), of_byte
    characters, kept, at = [], [], 0
    for character in data.decode("utf-8", "surrogateescape"):
        size = len(character.encode("utf-8", "surrogateescape"))
        if not "\udc80" <= character <= "\udcff" and character != "\ufffd":
            characters.append(character)
            kept.append(min(of_byte[at : at + size]))
        at += size
    return "".join(characters), np.array(kept)
