"""Write phones in IPA with the symbols of a dictionary, one sound at a time."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from aligner.engine.phones.lexicon import Marks, Variant
from aligner.engine.phones.marks import Notation, read_symbol, read_variant
from aligner.text.alphabets import CMU_PHONES, letters_of
from aligner.text.syllables import is_nucleus

# How else transcribers write a sound, the nearest first. "+" joins two phones.
_ALTERNATIVES = """aɪ aj ai ɑɪ, aʊ aw au, eɪ ej ei e, oʊ ow əʊ əw ou o, ɔɪ ɔj oɪ oj, ɔʏ ɔɪ ɔy, u ʉ, ʌ ɐ ə, ə ʌ ɐ, ɐ ə ʌ,
    ɔ ɒ o, ɑ ɒ a, a ɑ æ, æ a, ɛ e, e ɛ eɪ, o ɔ oʊ, ɚ ɝ ə+ɹ ə+r ə, ɝ ɚ ɜ+ɹ ɜ+r ɜ, ɹ r ɻ, r ɹ ɾ ʁ, ʁ ʀ r ɹ, ɾ r, l ɫ, ɫ l,
    l̩ ɫ̩ ə+l, n̩ ə+n, m̩ ə+m, ŋ̍ ə+n, β b, ɣ g, x χ, ʋ v, ɥ y, ɴ n"""
_OTHERWISE = {
    sound: [other.split("+") for other in others] for sound, *others in map(str.split, _ALTERNATIVES.split(","))
}
_ALLOPHONES = {"en": {"ɾ": "t", "ʔ": "t"}, "es": {"ð": "d"}}
_DETAIL = re.compile("[ːˑˈˌ˥-˩\u032f\u0361\u035c\u032a\\d]")


class Inventory:
    def __init__(self, entries: Iterable[list[str]], notation: Notation) -> None:
        """ARPAbet is a closed set, so all of it may be used. Of other alphabets, only what the entries have."""
        counts = Counter(symbol for symbols in entries for symbol in symbols)
        if notation.alphabet == "ARPAbet":
            numbers = "012" if any(symbol[-1].isdigit() for symbol in counts) else [""]
            whole = [x + n for x, sound in CMU_PHONES.items() for n in (numbers if is_nucleus(sound) else [""])]
            counts.update(map(str.lower, whole) if counts.most_common(1)[0][0].islower() else whole)
        read = {symbol: read_symbol(symbol, notation) for symbol, _ in counts.most_common()}
        self._notation = notation
        self._has_free_stress = any(own.stress and not own.sound for own in read.values())
        self._has_free_tone = any(own.tone and not own.sound for own in read.values())
        self._symbols: dict[str, list[str]] = {}
        for symbol, own in read.items():
            if own.sound:
                self._symbols.setdefault(_broad(own.sound), []).append(symbol)

    def write(self, said: Variant, language: str) -> Variant | None:
        """None if the dictionary has no symbol for one of the sounds."""
        symbols, marks = list[str](), list[Marks]()
        for sound, own in zip(said.sounds, said.marks, strict=True):
            if not (found := self._written(sound, own.stress, language)):
                return None
            symbols += found
            marks += [own, *[Marks()] * (len(found) - 1)]
        variant = read_variant(symbols, self._notation, said.cost)
        kept = (
            Marks(
                theirs.stress if self._has_free_stress else ours.stress,
                theirs.tone if self._has_free_tone else ours.tone,
                theirs.opens_syllable,
            )
            for ours, theirs in zip(variant.marks, marks, strict=True)
        )
        return variant._replace(marks=tuple(kept))

    def _written(self, sound: str, stress: str | None, language: str) -> list[str]:
        broad = _broad(sound)
        phoneme = _ALLOPHONES.get(language, {}).get(broad)
        ways = [[sound], *([[phoneme]] if phoneme else _OTHERWISE.get(broad, [])), list(letters_of(broad))]
        for sounds in ways:
            found = [self._symbol(one, None if at else stress) for at, one in enumerate(sounds)]
            if all(found):
                return found
        return []

    def _symbol(self, sound: str, stress: str | None) -> str:
        """The commonest symbol for a sound, of those that state no other stress and no tone. Empty if there is none."""
        broad = _broad(sound)
        alike = self._symbols.get(broad, [])
        if self._notation.alphabet == "ARPAbet":  # in which AH0 and AH1 are one phone
            alike = alike + self._symbols.get({"ə": "ʌ", "ʌ": "ə", "ɚ": "ɝ", "ɝ": "ɚ"}.get(broad, ""), [])
        read = {symbol: read_symbol(symbol, self._notation) for symbol in alike}
        usable = [symbol for symbol, own in read.items() if own.stress in (stress, None) and not own.tone]
        return min(usable, key=lambda symbol: (read[symbol].stress != stress, read[symbol].sound != sound), default="")


def _broad(sound: str) -> str:
    return _DETAIL.sub("", unicodedata.normalize("NFC", sound)).replace("ɡ", "g")
