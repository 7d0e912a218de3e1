"""Read stress, tone and the starts of syllables from a pronunciation as it is written."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from aligner.engine.phones.lexicon import Marks, Variant
from aligner.text.alphabets import Alphabet, to_ipa
from aligner.text.syllables import is_nucleus

STRESSES = {"ˈ": "primary", "ˌ": "secondary"}
_NUMBERED = {"1": "primary", "2": "secondary"}
_ALONE = regex.compile(r"[\p{Lm}\p{M}˥-˩\d\p{No}.'|_-]*")
_TONE = regex.compile(r"[˥-˩]+|[\d\p{No}]+")


class Notation(NamedTuple):
    """How a source writes its phones. Digits are tones, unless they `number_stress` as ARPAbet's do."""

    alphabet: Alphabet = "IPA"
    number_stress: bool = False


class Symbol(NamedTuple):
    sound: str  # in IPA; empty for a mark that stands alone
    stress: str | None
    tone: str | None
    opens_syllable: bool


@lru_cache(maxsize=4096)
def read_symbol(symbol: str, notation: Notation) -> Symbol:
    sound = to_ipa(symbol, notation.alphabet)
    stress = next((name for mark, name in STRESSES.items() if mark in sound), "primary" if sound == "'" else None)
    is_alone = bool(_ALONE.fullmatch(sound))
    # A stress mark stands before its syllable or, in some dictionaries, before the vowel itself.
    opens = (is_alone and sound in (".", "-", "|")) or (stress is not None and (is_alone or not is_nucleus(sound)))
    tone = "".join(_TONE.findall(symbol if notation.alphabet == "ARPAbet" else sound)) or None
    if notation.number_stress and tone and tone.isdecimal():
        return Symbol("" if is_alone else sound, None if is_alone else _NUMBERED.get(tone), None, opens)
    return Symbol("" if is_alone else sound, stress, tone, opens)


def read_variant(symbols: Sequence[str], notation: Notation, cost: float = 0.0) -> Variant:
    """Stress goes to the next vowel, and a tone to the last. Marks that stand alone are no phones."""
    written: list[str] = []
    sounds: list[str] = []
    marks: list[Marks] = []
    stress, vowel = None, None
    has_dot = has_stress_mark = False
    for symbol in symbols:
        own = read_symbol(symbol, notation)
        stress = own.stress or stress
        has_stress_mark |= own.opens_syllable and bool(own.stress)
        has_dot |= own.opens_syllable and not own.stress
        if own.sound:
            is_vowel = is_nucleus(own.sound)
            # Right before a vowel, a stress mark may just follow the habit of putting it there.
            opens = bool(sounds) and (has_dot or (has_stress_mark and (not is_vowel or vowel == len(sounds) - 1)))
            marks.append(Marks(stress if is_vowel else None, None, opens))
            written.append(symbol)
            sounds.append(own.sound)
            has_dot = has_stress_mark = False
            if is_vowel:
                stress, vowel = None, len(sounds) - 1
        if own.tone and marks:
            at = len(marks) - 1 if vowel is None else vowel
            marks[at] = marks[at]._replace(tone=own.tone)
    return Variant(tuple(written), tuple(sounds), tuple(marks), cost)
