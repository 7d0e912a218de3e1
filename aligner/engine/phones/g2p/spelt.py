"""Words in alphabets: how each may be read out, and what running speech may make of it."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache, partial

import regex

from aligner.base.memo import Memo
from aligner.engine.networks.phone_features import manners_of
from aligner.engine.phones.g2p.casual import casual_forms, standard_form
from aligner.engine.phones.g2p.espeak import phones_of
from aligner.engine.phones.ipa import AsWritten, is_ipa
from aligner.engine.phones.lexicon import Marks, Variant, Variants
from aligner.engine.phones.marks import STRESSES, Notation, read_variant
from aligner.text.syllables import is_nucleus
from aligner.text.words import plain_words

_SLAVIC = {"be", "bg", "bs", "cs", "hr", "mk", "pl", "ru", "sk", "sl", "sr", "uk"}
_LIAISONS = {"s": "z", "x": "z", "z": "z", "t": "t", "d": "t", "n": "n"}
_YEARS = {"en": "{} {}", "de": "{} hundert {}", "nl": "{} {}"}
_MONEY = {"$": ("dollars", "cents"), "£": ("pounds", "pence"), "€": ("euros", "cents")}
_LIAISON_COST = 2.0
_LONGEST = 100  # characters of a word


def pronounce(words: Sequence[str], language: str) -> list[Variants]:
    known = _known(language)
    found = [known[word] for word in words]
    if language == "fr":
        for i, (word, following) in enumerate(zip(words, found[1:], strict=False)):
            link = _LIAISONS.get(word[-1].lower())
            if link and following and manners_of(following[0].sounds[0])[0] in ("vowel", "glide"):
                unlinked = [variant for variant in found[i] if variant.sounds[-1] != link]
                found[i] += tuple(Variant.joined([one, Variant.of([link], _LIAISON_COST)]) for one in unlinked)
    return found


@cache
def _known(language: str) -> Memo[str, Variants]:
    return Memo(partial(_variants, language=language))


def _variants(typed: str, language: str) -> Variants:
    typed = unicodedata.normalize("NFC", typed)
    if is_ipa(typed):  # one quoted in running text
        return AsWritten().pronounce([typed], language)[0]
    word = " ".join(spelling.body for *_, spelling in plain_words(typed))
    if not 0 < len(word) <= _LONGEST:
        return ()
    is_elided = language in ("fr", "it", "ca") and typed.endswith(("'", "’")) and len(word) < 3
    if is_elided or (language in _SLAVIC and word.lower() in "kosvwzвзкс" and len(word) == 1 and word.lower() != "o"):
        named = phones_of(word + ("а" if word > "z" else "e"), language)  # and not the letter's name
        readings = [[phone for phone in named if phone not in STRESSES][:-1]]
    else:
        readings = [phones_of(reading, language) for reading in dict.fromkeys(_readings(word, language))]
    found: dict[tuple[str, ...], Variant] = {}
    for symbols in filter(None, readings):
        careful = read_variant(symbols, Notation())
        for form, cost, is_weak in casual_forms(word.lower(), standard_form(careful.sounds, language), language):
            if form not in found or cost < found[form].cost or (is_weak and cost == found[form].cost):
                found[form] = Variant.of(form, cost, () if is_weak else _stressed_as(careful, form))
    return tuple(sorted(found.values(), key=lambda variant: variant.cost))


def _stressed_as(careful: Variant, form: Sequence[str]) -> list[Marks]:
    """The marks for another form of a word: each vowel has the stress of the one that it comes from."""
    theirs, ours = ([at for at, sound in enumerate(some) if is_nucleus(sound)] for some in (careful.sounds, form))
    pairs = list(zip(theirs, ours, strict=False))
    if len(theirs) != len(ours):
        matcher = SequenceMatcher(None, [careful.sounds[at][0] for at in theirs], [form[at][0] for at in ours])
        pairs = [pair for _, a, b, c, d in matcher.get_opcodes() for pair in zip(theirs[a:b], ours[c:d], strict=False)]
    marks = [Marks()] * len(form)
    for old, new in pairs:
        marks[new] = Marks(careful.marks[old].stress)
    return marks


def _readings(word: str, language: str) -> Iterator[str]:
    """Capitals may be a word or letters, and four digits a year or a number."""
    if language == "en" and (money := re.fullmatch(r"([$£€])([\d,]+)(?:\.(\d\d))?", word)):
        (unit, small), whole, cents = _MONEY[money[1]], money[2], int(money[3] or 0)
        amount = f"{whole} {unit.removesuffix('s') if whole == '1' else unit}"
        yield from [f"{amount} and {cents} {small}", f"{amount} {cents}", f"{whole} {cents}"] if cents else [amount]
        return
    if language in _YEARS and (year := re.fullmatch(r"(1[1-9]|20)([1-9]\ds?|0[1-9])", word)):
        yield _YEARS[language].format(year[1], re.sub("^0", "oh " * (language == "en"), year[2]))
    if word.isupper() and word.isalpha():
        yield word.lower()
        if 1 < len(word) <= 5:
            yield ".".join(word) + "."
    else:
        yield word
    if language == "en" and regex.fullmatch(r"[1-9](0[1-9]|[1-9]\d)", word):
        yield f"{word[0]} hundred and {int(word[1:])}"
