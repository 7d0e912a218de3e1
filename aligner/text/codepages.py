"""Recognise a legacy code page, or show the user the readings that cannot be told apart.

chardet ranks the code pages, but always names one. A reading is believed only if it is also spelled as words are,
and is in a language that its code page was made for.
"""

from dataclasses import dataclass, replace

import chardet
import py3langid
import regex

from aligner.errors import TranscriptError

_WESTERN = "af br ca da de en es et eu fi fo fr ga gl id is it la lb ms nb nl nn no oc pt sq sv sw tl"
_CENTRAL = "bs cs hr hu pl ro sk sl sq sr"
_CYRILLIC = "be bg mk ru sr uk"
# Where two pages give the same text, the earlier one is named.
_PAGES = {
    "cp1252": _WESTERN,
    "cp1250": _CENTRAL,
    "cp1251": _CYRILLIC,
    "cp1253": "el",
    "cp1254": "az tr",
    "cp1255": "he",
    "cp1256": "ar fa ur",
    "cp1257": "et lt lv",
    "cp1258": "vi",
    "cp874": "th",
    "cp932": "ja",
    "gb18030": "zh",
    "cp950": "zh",
    "cp949": "ko",
    "iso8859-15": _WESTERN,
    "mac-roman": _WESTERN,
    "cp850": _WESTERN,
    "iso8859-2": _CENTRAL,
    "cp852": _CENTRAL,
    "koi8-r": "bg ru",
    "koi8-u": "uk",
    "cp866": "bg ru",
    "iso8859-5": _CYRILLIC,
    "iso8859-7": "el",
    "euc_jis_2004": "ja",
}
_KNOWN_LANGUAGES = set(" ".join(_PAGES.values()).split())
_CHARDET_NAMES = {"cp950": "big5hkscs"}
# Letters that a language lacks, and that a neighbouring code page puts where it has others.
_FOREIGN_LETTERS = (
    dict.fromkeys(_WESTERN.split(), "ıÿýþ")
    | dict.fromkeys(_CENTRAL.split(), "ąľĽśŚźŹĄ")
    | {"en": "ıÿýþÒÓÕ", "de": "ıÿýþšŠÐŸ", "is": "ıÿçü", "fo": "ıÿçüþ", "pl": "šŠžŽľĽťŤ", "sk": "ąśŚźŹĄ"}
)

# Line by line: rare signs; a sign inside a word or stuck to one; a change of case; a change of script;
# an accent with no letter, or six accented letters in a row.
_MISSPELLED = regex.compile(
    r"""
      [\p{Co}¤¦¨¬¯¸ˆ˜ˇ˘˙˚˛˝ƒ\u2580-\u259f\u2550-\u256c\uff61-\uff9f]
    | (?<=CASED) SYMBOL (?=CASED) | (?<!\S) [±¹³¶¼¾‡‰÷®] (?=CASED) | (?<=CASED) [±¶¼¾÷¿¡] | ’ (?=\p{Greek})
    | (?<=\p{Ll}) [\p{Lu}--\p{ASCII}] | (?<=[\p{Ll}--\p{ASCII}]) \p{Lu} | (?<=\p{Lu}\p{Lu}) [\p{Ll}--\p{ASCII}--ß]
    | (?<=\p{Latin}) [\p{Cyrillic}\p{Greek}\p{Hebrew}] | (?<=[\p{Cyrillic}\p{Greek}\p{Hebrew}]) \p{Latin}
    | (?<![\p{L}\p{M}]) \p{M} | (?<=[\p{Latin}--\p{ASCII}]{5}) [\p{Latin}--\p{ASCII}]
    """.replace("CASED", r"[\p{Lu}\p{Ll}]").replace("SYMBOL", r"[[\p{S}\p{P}\p{No}]--\p{ASCII}--[‘’´·–—―…]]"),
    regex.VERBOSE | regex.VERSION1,
)
_ONLY_PUNCTUATION = regex.compile(r"[\p{ASCII}‘’“”–—…€]*")
_MAX_MISSPELLED_SHARE = 0.03
# How much better than a rival a reading must score, and the least score that is more than chance.
_MARGIN, _LEAST_SCORE = 1.25, 0.08
_SAMPLE_BYTES = 20_000


@dataclass(frozen=True, slots=True)
class _Reading:
    """`text` is a sample. `languages` are those of all the pages that read the file in this way."""

    page: str
    text: str
    score: float
    languages: tuple[str, ...]


def guess_code_page(data: bytes, name: str) -> str:
    readings = _readings(data)
    for reading in readings:
        # Every Windows page has this punctuation in the same places, so the language does not matter.
        if reading.page == "cp1252" and _ONLY_PUNCTUATION.fullmatch(reading.text) and _is_well_spelled(reading.text):
            return reading.page
    believed = [reading for reading in readings if _is_believable(reading)]
    if any(reading.page == "cp1252" for reading in believed):  # It is far commoner than its kin.
        believed = [reading for reading in believed if reading.page == "cp1252" or _PAGES[reading.page] != _WESTERN]
    close = [r for r in believed if believed[0].score <= max(_MARGIN * r.score, _LEAST_SCORE)]
    # Two pages of one script may differ in a single letter, which hardly moves the score.
    fewest = min((_n_faults(reading.text) for reading in close), default=0)
    close = [reading for reading in close if _n_faults(reading.text) == fewest]
    if len(close) == 1:
        return close[0].page
    shown = (close or sorted(readings, key=lambda reading: not _is_well_spelled(reading.text)))[:3]
    examples = " or ".join(f"{reading.page} ({_example(reading, shown)!r})" for reading in shown)
    advice = f"name it with --encoding, such as {examples}" if shown else "name it with --encoding"
    raise TranscriptError(f"{name}: it is not UTF-8, and its encoding is unclear; {advice}")


def _readings(data: bytes) -> list[_Reading]:
    """One for each different text that the code pages make of the whole file, the likeliest first."""
    sample = b"\n".join(line for line in data.splitlines() if not line.isascii())[:_SAMPLE_BYTES]
    # Plain words are the same in every reading, and would only dilute the differences between the scores.
    words = b" %s " % b" ".join(word for word in sample.split() if not word.isascii())
    scores = _scores(words)
    found: dict[int, _Reading] = {}
    for page, languages in _PAGES.items():
        try:
            key = hash(data.decode(page))
        except UnicodeError:
            continue
        same = found.get(key) or _Reading(page, sample.decode(page, "ignore"), 0.0, ())
        score = max(same.score, scores[page])
        if (read := words.decode(page, "ignore")).isupper():  # As captions are. chardet knows only running text.
            score = max(score, _scores(read.lower().encode(page, "ignore"))[page])
        found[key] = replace(same, score=score, languages=(*same.languages, *languages.split()))
    return sorted(found.values(), key=lambda reading: -reading.score)


def _scores(words: bytes) -> dict[str, float]:
    names = {page: _CHARDET_NAMES.get(page, page) for page in _PAGES}
    guesses = chardet.detect_all(words, ignore_threshold=True, include_encodings=names.values(), compat_names=False)
    confidence = {guess["encoding"]: guess["confidence"] for guess in guesses}
    return {page: confidence.get(name, 0.0) for page, name in names.items()}


def _is_believable(reading: _Reading) -> bool:
    if not _is_well_spelled(reading.text):
        return False
    if reading.score < _LEAST_SCORE and regex.search(r"(?V1)[\p{L}--\p{Latin}--µ]", reading.text):
        return False
    language = next(code for code, _ in py3langid.rank(reading.text) if code in _KNOWN_LANGUAGES)
    return language in reading.languages and _is_well_spelled(reading.text, _FOREIGN_LETTERS.get(language, ""))


def _is_well_spelled(text: str, foreign_letters: str = "") -> bool:
    n_special = len(text) - len(text.encode("ascii", "ignore"))
    n_faults = _n_faults(text) + sum(map(text.count, foreign_letters))
    return n_faults <= _MAX_MISSPELLED_SHARE * n_special and not regex.search("[\x80-\x9f]", text)


def _n_faults(text: str) -> int:
    return len(_MISSPELLED.findall(text))


def _example(reading: _Reading, among: list[_Reading]) -> str:
    """A word that is not the same in all the readings."""
    shared = set.intersection(*(set(other.text.split()) for other in among)) if len(among) > 1 else set()
    return next((word[:20] for word in reading.text.split() if not word.isascii() and word not in shared), "")
