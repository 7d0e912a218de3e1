"""Where spaces stand between words, and the scripts that have none."""

from collections.abc import Sequence
from itertools import pairwise

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー"
"""For a character class of the `regex` module."""

IS_UNSPACED = regex.compile(f"[{UNSPACED}]")


def is_unspaced(text: str) -> bool:
    """Whether any of the text is in such a script."""
    return bool(IS_UNSPACED.search(text))


def joined(words: Sequence[str]) -> str:
    """Join words with a space between two, unless both are of a script that has no spaces."""
    gaps = ["" if is_unspaced(a) and is_unspaced(b) else " " for a, b in pairwise(words)]
    return "".join(word + gap for word, gap in zip(words, [*gaps, ""], strict=False))


def continue_words(pieces: Sequence[str]) -> list[bool]:
    """For each of Whisper's tokens or segments, whether it is the rest of the word that the one before it began.

    They carry the space before them. Pieces that have been stripped of it are all taken to be whole.
    """
    carry_spaces = any(piece[:1].isspace() for piece in pieces)
    continues, before = [], " "
    for piece in pieces:
        is_rest = carry_spaces and not (piece[:1].isspace() or before.isspace() or is_unspaced(piece[:1]))
        continues.append(not piece or (is_rest and not (before in ".?!" and piece[0].isupper() and " " in piece)))
        before = piece[-1:] or before
    return continues
