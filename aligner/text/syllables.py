"""Divide a word's phones into syllables: where its pronunciation says so, and else by the longest onset."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Protocol

from aligner.text.alphabets import Alphabet, letters_of, to_ipa

_VOWELS = "iyɨʉɯuɪʏᵻᵿɿʅʊeøɘɵɤoᴇəɚɛεœɜɝɞʌɔæɐɶaɑɒ"
_GLIDES, _LATERALS, _RHOTICS, _NASALS, _SIBILANTS = "jwɥɰʍʋ", "lɫɭʎʟ", "rɾɹɻɽɺʀʁ", "mɱnɳɲŋɴ", "szʃʒʂʐɕʑ"
_SONORANTS = _GLIDES + _LATERALS + _RHOTICS + _NASALS
_DIPHTHONGS = {"aɪ", "aʊ", "ɑɪ", "ɑʊ", "eɪ", "ɛɪ", "oʊ", "əʊ", "ɔɪ", "ɔʏ", "œʏ"}  # if written as two phones
# Languages in which a sibilant and a consonant open a syllable inside a word, as in "re.store".
_SIBILANT_ONSETS = {
    "en",
    "nl",
    "sv",
    "no",
    "nn",
    "da",
    "be",
    "bg",
    "bs",
    "cs",
    "hr",
    "pl",
    "ru",
    "sk",
    "sl",
    "sr",
    "uk",
}
# Those in which only a glide can follow another consonant in an onset, and those in which nothing can.
_GLIDE_ONSETS = {"zh", "yue", "ja", "ko", "vi"}
_SINGLE_ONSETS = {"ar", "az", "et", "fa", "fi", "hu", "kk", "tr", "uz"}


class Segment(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def stress(self) -> str | None: ...
    @property
    def tone(self) -> str | None: ...
    @property
    def opens_syllable(self) -> bool: ...


@lru_cache(maxsize=4096)
def is_nucleus(sound: str) -> bool:
    """Whether a sound in IPA is a vowel or a syllabic consonant."""
    n_vowels = sum(letter in _VOWELS for letter in letters_of(sound))
    return n_vowels > sound.count("\u032f") + sound.count("\u0311") or "\u0329" in sound or "\u030d" in sound


def syllables_of(phones: Sequence[Segment], alphabet: Alphabet, language: str) -> list[slice]:
    """The phones of each syllable of a word. A word with no vowel is one syllable."""
    sounds = [to_ipa(phone.text, alphabet) for phone in phones]
    starts = [0]
    for left, right in pairwise(at for at, sound in enumerate(sounds) if is_nucleus(sound)):
        between = range(left + 1, right + 1)
        if stated := [at for at in between if phones[at].opens_syllable]:
            starts.append(stated[-1])
        elif len(between) > 1 or alphabet == "ARPAbet" or not _are_one_vowel(phones[left : right + 1], alphabet):
            starts.append(next(at for at in between if _is_onset(tuple(sounds[at:right]), language)))
    return [slice(*span) for span in pairwise([*starts, len(phones)])] if phones else []


def _are_one_vowel(pair: Sequence[Segment], alphabet: Alphabet) -> bool:
    """Whether two vowels are a diphthong: a usual one, or one whose tone is written once, at its end."""
    first, second = pair
    if second.stress or first.tone:
        return False
    return (
        bool(second.tone) or (to_ipa(first.text, alphabet) + to_ipa(second.text, alphabet)).lstrip("ˈˌ") in _DIPHTHONGS
    )


@lru_cache(maxsize=4096)
def _is_onset(sounds: tuple[str, ...], language: str) -> bool:
    """Whether these consonants can open a syllable that follows another."""
    letters = [letters_of(sound) or "?" for sound in sounds]
    if not letters:
        return True
    if letters[0] == "ɴ" or (letters[0] == "ŋ" and language in ("en", "de", "nl", "sv", "zh", "ko")):
        return False
    if len(letters) == 1:
        return True
    if language in _SINGLE_ONSETS or len(letters) > 3:
        return False
    first, second = letters[:2]
    if language in _GLIDE_ONSETS:
        return len(letters) == 2 and second in _GLIDES and first not in _GLIDES
    if first in _SIBILANTS and second not in _GLIDES:
        may_open = language in _SIBILANT_ONSETS or (language == "de" and first == "ʃ")
        if language == "en":
            may_open = (first == "s" and second in "ptkcmnɲlʎf") or (first == "ʃ" and second in _RHOTICS)
        return may_open and second not in _SIBILANTS and _is_onset(sounds[1:], language)
    return _rises(first, second, language) and (len(letters) == 2 or (letters[2] in _GLIDES and language != "en"))


def _rises(first: str, second: str, language: str) -> bool:
    """Whether sonority rises enough between two consonants for both to be in an onset."""
    if second in _GLIDES:
        if language == "en":
            return first in ("pbkɡgcɟfvmh" if second == "j" else "tdkɡgsθ")
        return first not in _GLIDES and (language not in ("de", "nl") or first not in _SONORANTS)
    if len(first) > 1 or first in _SONORANTS + "hʔçx" or (language == "en" and first in "vð"):
        return False
    return second in _RHOTICS or (second in _LATERALS and first not in "tdθð")
