"""Find where the pieces of a text lie in a corrected version of it."""

from collections.abc import Sequence
from difflib import SequenceMatcher

import regex

from aligner.formats.asr.units import locate
from aligner.text.scripts import UNSPACED

_TOKEN = regex.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
_NO_LETTERS = regex.compile(r"[^\p{L}\p{M}\p{N}]+")


def letters_of(text: str) -> str:
    return _NO_LETTERS.sub("", text).casefold()


def places_in(text: str, pieces: Sequence[str]) -> list[tuple[int, int]]:
    """Each piece's span of the text. Every word of the text is in one of them, and a piece that is gone has none."""
    if (exact := locate(pieces, text)) is not None:
        return exact
    old = [(owner, token) for owner, piece in enumerate(pieces) for token in _TOKEN.findall(piece)]
    new = list(_TOKEN.finditer(text))
    keys = [letters_of(token) for _, token in old], [letters_of(token[0]) for token in new]
    places = [(0, 0)] * len(pieces)
    for kind, a, a_end, b, b_end in SequenceMatcher(None, *keys, autojunk=False).get_opcodes() if old else ():
        if kind == "insert":  # it joins the word before it, unless it opens a line
            opens_line = b == 0 or "\n" in text[new[b - 1].end() : new[b].start()]
            a = a_end = min(a, len(old) - 1) if opens_line else max(a - 1, 0)
        for number, token in enumerate(new[b:b_end]):
            owner = old[a + number * (a_end - a) // (b_end - b)][0]
            first, after = places[owner]
            places[owner] = (first if after else token.start(), token.end())
    return places
