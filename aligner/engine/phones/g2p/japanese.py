"""Japanese, by way of Janome's readings, which depend on the words around."""

import re
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

import regex
from anyascii import anyascii

from aligner.engine.phones.g2p import spelt
from aligner.engine.phones.g2p.numerals import written_out
from aligner.engine.phones.lexicon import Variant, Variants

_KATAKANA = {code: code + 0x60 for code in range(ord("ぁ"), ord("ゖ") + 1)}
_MORA = re.compile("([ァ-ヶー])([ァィゥェォャュョ]?)")
_ONSETS = {"sh": "ɕ", "ch": "tɕ", "j": "dʑ", "f": "ɸ", "y": "j", "r": "ɾ", "g": "ɡ", "hʲ": "ç", "nʲ": "ɲ"}
_lock = threading.Lock()


def pronounce(words: Sequence[str]) -> list[Variants]:
    texts = [written_out(word, "ja") for word in words]
    readings, bounds = list(_by_character("".join(texts))), pairwise([0, *accumulate(map(len, texts))])
    found: list[Variants] = []
    for word, text, (start, end) in zip(words, texts, bounds, strict=True):
        own = readings[start:end]
        if own[0] is None or (end < len(readings) and readings[end] is None):  # the word is part of a longer reading
            own = list(_by_character(text))
        kana = regex.sub(r"[^\p{L}\p{N}]", "", "".join(filter(None, own)))
        is_kana = re.fullmatch("[ァ-ヶー]+", kana)
        phones = _phones(kana) if is_kana else []
        found.append((Variant.of(phones),) if phones else spelt.pronounce([word], "en")[0])
    return found


def _by_character(text: str) -> Iterator[str | None]:
    """The reading of each character. Kanji that are read together have it on the first, and None on the rest."""
    with _lock:
        tokens = [(token.surface, token.phonetic) for token in _tokenizer().tokenize(f"。{text}。")]
    pieces: list[str | None] = []
    for surface, reading in tokens:
        kana = surface.translate(_KATAKANA)
        if reading == "*" or (len(reading) == len(kana) and not regex.search(r"\p{Han}", kana)):
            pieces += kana if reading == "*" else reading
        else:
            n = max(n for n in range(len(kana)) if reading.endswith(kana[len(kana) - n :]))
            pieces += [reading[: len(reading) - n], *[None] * (len(kana) - n - 1), *kana[len(kana) - n :]]
    return iter(pieces[1:-1])


@cache
def _tokenizer() -> Any:
    from janome.tokenizer import Tokenizer

    return Tokenizer()


def _phones(kana: str) -> list[str]:
    """A long vowel or consonant is one phone."""
    phones: list[str] = []
    doubled = False
    for mora, small in _MORA.findall(kana):
        if mora == "ン":
            phones.append("ɴ")
        elif mora not in "ッー":
            sound, glide = anyascii(mora).lower(), anyascii(small).lower()
            onset, vowel = sound[:-1] or ("w" if glide and sound == "u" else ""), (glide or sound)[-1]
            if onset in ("k", "g", "n", "h", "b", "p", "m", "r") and (glide[:1] == "y" or vowel == "i"):
                onset = _ONSETS.get(onset + "ʲ", _ONSETS.get(onset, onset) + "ʲ")
            phones += [_ONSETS.get(onset, onset) + "ː" * doubled] if onset and mora != "ヲ" else []
            phones.append(vowel.replace("u", "ɯ"))
        elif mora == "ー" and phones:
            phones[-1] = phones[-1].rstrip("ː") + "ː"
        doubled = mora == "ッ"
    return phones + ["ʔ"] * doubled
