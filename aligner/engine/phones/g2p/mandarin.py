"""Mandarin, by way of pypinyin's readings. Tones are numbered 1 to 4, and 5 is the neutral one."""

from collections.abc import Sequence
from typing import Any

import regex

from aligner.base.memo import Memo
from aligner.engine.phones.g2p import spelt
from aligner.engine.phones.g2p.numerals import written_out
from aligner.engine.phones.lexicon import Marks, Variant, Variants
from aligner.text.syllables import is_nucleus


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
    numbered: dict[str, Any] = {"style": Style.TONE3, "neutral_tone_with_five": True}
    readings = [(lazy_pinyin(form, **numbered), 0.0) for form in dict.fromkeys(forms)]
    if len(forms[0]) == 1:  # The network hears no tone, so a reading that differs only in that is not offered.
        others = [x for x in pinyin(forms[0], heteronym=True, **numbered)[0] if x[:-1] != readings[0][0][0][:-1]]
        readings += [([syllable], _OTHER_READING_COST) for syllable in others[:1]]
    return tuple(filter(None, (_said(syllables, cost) for syllables, cost in readings)))


def _said(syllables: list[str], cost: float) -> Variant | None:
    phones: list[str] = []
    marks: list[Marks] = []
    for syllable in syllables:
        if not (own := _syllable(syllable[:-1])):
            return None
        vowel = next((at for at, phone in enumerate(own) if is_nucleus(phone)), 0)
        marks += [Marks(None, syllable[-1] if at == vowel else None, at == 0 < len(phones)) for at in range(len(own))]
        phones += own
    return Variant.of(phones, cost, marks)


def _syllable(pinyin: str) -> list[str]:
    from pypinyin.contrib.tone_convert import to_finals, to_initials

    initial, final = to_initials(pinyin), to_finals(pinyin)
    if final not in _FINALS:
        return list(pinyin.replace("ng", "ŋ")) if pinyin in ("m", "n", "ng") else []
    rhyme = ["ɨ"] if final == "i" and initial in _APICAL else ["o"] if pinyin == "o" else _FINALS[final]
    return _INITIALS.get(initial, []) + rhyme


_known = Memo(_variants)
