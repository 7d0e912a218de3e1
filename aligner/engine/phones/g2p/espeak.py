"""eSpeak NG's phonemes for a word, as phones in IPA."""

import ctypes
import threading
from functools import cache

import regex

from aligner.base.memo import Memo
from aligner.engine.networks.phone_features import is_phone, manners_of
from aligner.engine.phones.ipa import split_ipa
from aligner.engine.phones.marks import STRESSES
from aligner.errors import ModelError

_VOICES = {"en": "en-us", "no": "nb", "nn": "nb", "pt": "pt-br"}
_UNUSABLE = {"fo", "th"}  # the one has no data, and the other reads letter by letter
_SCRIPTS = {
    "Cyrillic": "ba be bg kk mk ru sr tt uk",
    "Arabic": "ar fa sd ur",
    "Devanagari": "hi mr ne",
    "Bengali": "as bn",
    **{"Armenian": "hy", "Ethiopic": "am", "Georgian": "ka", "Greek": "el", "Gujarati": "gu", "Gurmukhi": "pa"},
    **{"Han": "yue", "Hangul": "ko", "Hebrew": "he", "Kannada": "kn", "Malayalam": "ml", "Myanmar": "my"},
    **{"Sinhala": "si", "Tamil": "ta", "Telugu": "te"},
}
_TONAL = {"my", "vi", "yue"}  # it writes their tones as digits, and the third as ɜ
_NO_WORD_STRESS = {*_TONAL, "fr", "ko"}  # it marks stress there all the same
_NOT_SOUND = regex.compile(r"\([a-z-]+\)|[\d.^\"-]")
_NO_AUDIO, _DO_NOT_EXIT, _UTF8, _IPA_WITH_SPACES = 2, 0x8000, 1, 2 | ord(" ") << 8
_lock = threading.Lock()  # the library has one voice and one buffer


def phones_of(text: str, language: str) -> list[str]:
    """Its phones, with a stress mark before each stressed one.

    None if it lacks the language or the script, where it would say the names of the letters.
    """
    if _foreign_letter(language).search(text) or not (said := _phonemes(text, language)):
        return []
    if language in _TONAL:
        said = regex.sub(r"(?<=[^\sˈˌ])ɜ", "", said)
    said = regex.sub("[ˈˌ]", "" if language in _NO_WORD_STRESS else r" \g<0> ", _NOT_SOUND.sub("", said))
    parts = [[phoneme] if phoneme in STRESSES else _split[phoneme] for phoneme in said.split()]
    return [phone for part in parts for phone in part] if all(parts) else []


@cache
def _foreign_letter(language: str) -> regex.Pattern[str]:
    script = next((name for name, languages in _SCRIPTS.items() if language in languages.split()), "Latin")
    phonetic = "" if language == "az" else r"|[\u0250-\u02af]"
    return regex.compile(rf"[\p{{L}}--\p{{Latin}}--\p{{Common}}--\p{{{script}}}]{phonetic}", regex.V1)


def _phonemes(text: str, language: str) -> str:
    with _lock:
        library = _library()
        current = library.espeak_GetCurrentVoice().contents[2]  # its identifier, such as "gmw/en-US"
        voice = _VOICES.get(language, language).encode()
        is_set = current and current.lower().rpartition(b"/")[2] == voice
        if language in _UNUSABLE or (not is_set and library.espeak_SetVoiceByName(voice)):
            return ""
        data, clauses = text.encode(errors="ignore"), []
        rest = ctypes.c_char_p(data)
        while rest.value:
            clauses.append(library.espeak_TextToPhonemes(ctypes.byref(rest), _UTF8, _IPA_WITH_SPACES) or b"")
    return b" ".join(clauses).decode(errors="replace")


@cache
def _library() -> ctypes.CDLL:
    import espeakng_loader

    library, data = ctypes.CDLL(espeakng_loader.get_library_path()), espeakng_loader.get_data_path()
    library.espeak_TextToPhonemes.restype = ctypes.c_char_p
    library.espeak_GetCurrentVoice.restype = ctypes.POINTER(ctypes.c_char_p * 3)
    if library.espeak_Initialize(_NO_AUDIO, 0, data.encode(), _DO_NOT_EXIT) <= 0:
        raise ModelError(f"{data}: eSpeak NG cannot read its data there")
    return library


def _phones_in(phoneme: str) -> list[str]:
    """Diphthongs and affricates stay whole, but "ɑːɹ" and "ja" are two phones each."""
    phones: list[str] = []
    for part in split_ipa(phoneme):
        pair = (manners_of(phones[-1])[1], manners_of(part)[0]) if phones else ()
        is_diphthong = pair == ("vowel", "vowel") and part not in "əɚɐ"
        if is_diphthong or pair in (("stop", "sibilant"), ("stop", "fricative")):
            phones[-1] += part
        else:
            phones.append(part)
    if phoneme == "əl":
        return ["l̩"]
    return phones if all(map(is_phone, phones)) else []


_split = Memo(_phones_in)
