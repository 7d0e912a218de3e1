"""The scripts that put no spaces between words."""

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー"
"""For a character class of the `regex` module."""

_IS_UNSPACED = regex.compile(f"[{UNSPACED}]")


def is_unspaced(text: str) -> bool:
    """Whether any of the text is in such a script."""
    return bool(_IS_UNSPACED.search(text))
