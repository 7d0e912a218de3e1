"""A phone's articulatory features, so that the network has a row for any symbol, even one that it never heard.

The features are few and graded: a sound that the training speech lacks lands beside its nearest neighbour there.
"""

import unicodedata
from functools import lru_cache

import numpy as np

from aligner.text.alphabets import as_ipa

MANNERS = ("pause", "vowel", "glide", "lateral", "rhotic", "tap", "nasal", "h", "fricative", "sibilant", "stop")
PLACES = ("labial", "dental", "alveolar", "postalveolar", "palatal", "velar", "uvular")
NAMES = (*MANNERS, "voiced", "sonorant", *PLACES, "high", "low", "front", "back", "round", "reduced")
N_FEATURES = len(NAMES)
PAUSE = ""

# For each manner, the consonants of each place. Voiced ones follow the space.
_CONSONANTS = {
    "stop": ("pʘ bɓ", "ǀ", "tǁ dɗ", "ʈǃ ɖᶑ", "cǂ ɟʄ", "k ɡgɠ", "qʡʔ ɢʛ"),
    "fricative": ("fɸ vβ", "θ ð", "ɬ ɮ", "ɧ", "ç ʝ", "x ɣ", "χħʜ ʁʕʢ"),
    "sibilant": ("", "", "s z", "ʃʂ ʒʐ", "ɕ ʑ", "", ""),
    "nasal": (" mɱ", "", " n", " ɳ", " ɲ", " ŋ", " ɴ"),
    "tap": (" ⱱʙ", "", " ɾrɺ", " ɽ", "", "", " ʀ"),
    "lateral": ("", "", " lɫ", " ɭ", " ʎ", " ʟ", ""),
    "rhotic": ("", "", "", " ɹɻ", "", "", ""),
}
# From high to low: the front, central and back vowels. Rounded ones follow the space.
_VOWELS = (
    ("i y", "ɨ ʉ", "ɯ u"),
    ("ɪ ʏ", "ᵻ ᵿ", "ɿʅ ʊ"),
    ("e ø", "ɘ ɵ", "ɤ o"),
    ("ᴇ", "əɚ", ""),
    ("ɛε œ", "ɜɝ ɞ", "ʌ ɔ"),
    ("æ", "ɐ", ""),
    (" ɶ", "a", "ɑ ɒ"),
)
_GLIDES = {"j": "i", "ɥ": "y", "ɰ": "ɯ", "w": "u", "ʍ": "u", "ʋ": "ʊ"}
_LIGATURES = str.maketrans({"ʦ": "ts", "ʣ": "dz", "ʧ": "tʃ", "ʤ": "dʒ", "ʨ": "tɕ", "ʥ": "dʑ"})
_MARKS = {
    "\u0325\u030a": {"voiced": 0.0},
    "\u0329\u030d": {"vowel": 0.5},
    "\u032c": {"voiced": 1.0},
    "\u0303": {"nasal": 0.3},
    "ʲ": {"palatal": 0.5},
    "ʷ": {"round": 0.5},
    "˞": {"rhotic": 0.7},
}


def _chart() -> dict[str, dict[str, float]]:
    chart: dict[str, dict[str, float]] = {"h": {"h": 1}, "ɦ": {"h": 1, "voiced": 0.5}}
    for manner, cells in _CONSONANTS.items():
        sonorant = manner not in ("stop", "fricative", "sibilant")
        for place, cell in zip(PLACES, cells, strict=True):
            for voiced, letters in enumerate(cell.split(" ")):
                chart |= {x: {manner: 1, place: 1, "voiced": voiced, "sonorant": sonorant} for x in letters}
    for row, columns in enumerate(_VOWELS):
        for column, cell in enumerate(columns):
            shape = {"high": max(0, 1 - row / 3), "low": max(0, row / 3 - 1), "front": column == 0, "back": column == 2}
            for rounded, letters in enumerate(cell.split(" ")):
                chart |= {x: {"vowel": 1, "voiced": 1, "sonorant": 1, "round": rounded, **shape} for x in letters}
    chart |= {glide: chart[vowel] | {"vowel": 0, "glide": 1} for glide, vowel in _GLIDES.items()}
    for letters, more in (("əɚᵻɐ", {"reduced": 1}), ("ɚɝ", {"rhotic": 0.7}), ("qɢʛχʁɴʀ", {"velar": 0.7})):
        chart |= {x: chart[x] | more for x in letters}
    for letter in "ɕʑ":
        chart[letter] |= {"postalveolar": 0.7}
    return chart


_CHART = _chart()


def _segments(phone: str) -> list[dict[str, float]]:
    """Empty if a letter is not IPA's. Marks of length, stress and tone say nothing here."""
    segments: list[dict[str, float]] = []
    for letter in unicodedata.normalize("NFD", as_ipa(phone).translate(_LIGATURES)).replace("c\u0327", "ç"):
        if letter in _CHART:
            segments.append(_CHART[letter])
        elif unicodedata.category(letter) in ("Lu", "Ll", "Lo"):
            return []
        elif segments:
            segments[-1] = segments[-1] | next((more for marks, more in _MARKS.items() if letter in marks), {})
    return segments


def is_phone(symbol: str) -> bool:
    """Whether it is IPA or upper-case ARPAbet."""
    return bool(_segments(symbol))


@lru_cache(maxsize=4096)
def features_of(phone: str) -> np.ndarray:
    """[2, N_FEATURES]: those of its first and last segments, which differ in a diphthong or an affricate."""
    segments = [{"pause": 1.0}] if phone == PAUSE else _segments(phone) or [{}]
    return np.array([[segments[i].get(name, 0) for name in NAMES] for i in (0, -1)], np.float32)


@lru_cache(maxsize=4096)
def manners_of(phone: str) -> tuple[str, str]:
    """How it starts and how it ends."""
    first, last = features_of(phone)[:, : len(MANNERS)].argmax(1)
    return MANNERS[first], MANNERS[last]
