"""Mandarin, by way of pypinyin's readings. Tones are left out."""

from collections.abc import Sequence

import regex

from aligner.base.memo import Memo
from aligner.engine.phones.g2p import spelt
from aligner.engine.phones.g2p.numerals import written_out
from aligner.engine.phones.lexicon import Variant, Variants


def _table(text: str) -> dict[str, list[str]]:
    return {pinyin: phones for pinyin, *phones in map(str.split, text.split(","))}


_INITIALS = _table(
    "b p, p pʰ, m m, f f, d t, t tʰ, n n, l l, g k, k kʰ, h x, j tɕ, q tɕʰ, x ɕ, zh ʈʂ, ch ʈʂʰ, sh ʂ, r ɻ, z ts, "
    "c tsʰ, s s"
)
_FINALS = _table(
    "a a, o w o, e ɤ, ê ɛ, er ɚ, ai aɪ, ei eɪ, ao aʊ, ou oʊ, an a n, en ə n, ang a ŋ, eng ə ŋ, ong ʊ ŋ, i i, ia j a, "
    "ie j e, iao j aʊ, iou j oʊ, ian j ɛ n, in i n, iang j a ŋ, ing i ŋ, iong j ʊ ŋ, u u, ua w a, uo w o, uai w aɪ, "
    "uei w eɪ, uan w a n, uen w ə n, uang w a ŋ, ueng w ə ŋ, v y, ve ɥ e, van ɥ ɛ n, vn y n"
)
_APICAL = {"z", "c", "s", "zh", "ch", "sh", "r"}
_OTHER_READING_COST = 8.0


def pronounce(words: Sequence[str]) -> list[Variants]:
    return [_known[word] for word in words]


def _variants(word: str) -> Variants:
    from pypinyin import Style, lazy_pinyin, pinyin

    if not regex.search(r"[\p{Han}\d]", word):
        return spelt.pronounce([word], "en")[0]
    number = written_out(word, "zh")
    forms = [
        number,
        written_out(word, "zh", by_digit=True),
        regex.sub("^二(?!十|点)", "两", number, count=1) if "2" in word else number,
    ]
    forms = [regex.sub(r"[^\p{L}\p{N}]", "", form) for form in forms]
    if not regex.fullmatch(r"\p{Han}+", forms[0]):
        return ()
    readings = [(lazy_pinyin(form), 0.0) for form in dict.fromkeys(forms)]
    if len(forms[0]) == 1:
        others = pinyin(forms[0], Style.NORMAL, heteronym=True)[0][1:2]
        readings += [([syllable], _OTHER_READING_COST) for syllable in others]
    parts = [([_syllable(syllable) for syllable in syllables], cost) for syllables, cost in readings]
    return tuple(Variant.of([phone for part in some for phone in part], cost) for some, cost in parts if all(some))


def _syllable(pinyin: str) -> list[str]:
    from pypinyin.contrib.tone_convert import to_finals, to_initials

    initial, final = to_initials(pinyin), to_finals(pinyin)
    if final not in _FINALS:
        return list(pinyin.replace("ng", "ŋ")) if pinyin in ("m", "n", "ng") else []
    rhyme = ["ɨ"] if final == "i" and initial in _APICAL else ["o"] if pinyin == "o" else _FINALS[final]
    return _INITIALS.get(initial, []) + rhyme


_known = Memo(_variants)
