"""Text that is already IPA."""

import unicodedata
from collections.abc import Sequence

import regex

from aligner.base.memo import Memo
from aligner.engine.networks.phone_features import is_phone
from aligner.engine.phones.lexicon import Variants
from aligner.engine.phones.marks import Notation, read_variant

_LETTER = r"[\p{Ll}\p{Lu}\p{Lo}]"
_MARKS = r"[[\p{M}\p{Lm}˞˥-˩'’]--[\u035c\u0361ˈˌ]]*"
_SEGMENT = _LETTER + _MARKS
_AFFRICATE = rf"[tdʈɖ]\p{{M}}*(?=[ʃʒɕʑʂʐ]){_SEGMENT}"
_PHONE = regex.compile(
    rf"[ⁿᵐᵑʰˀ]*(?:{_AFFRICATE}|{_SEGMENT})(?:[\u035c\u0361]{_SEGMENT}|(?={_LETTER}\p{{M}}*\u032f){_SEGMENT})*", regex.V1
)
_PHONE_OR_MARK = regex.compile(rf"{_PHONE.pattern}|[ˈˌ.]|[\d\p{{No}}]+", regex.V1)
# Letters and marks that everyday spelling does not use. Many alphabets have ə, ɛ, ɔ, ŋ and the hooked letters.
_ONLY_IPA = regex.compile(r"[[\u0250-\u02a8ʰʲʷˈˌːˠˤ\u0361]--[əɛɔɓɗɖɣɨʉɩɲʋʒ]]", regex.V1)


def split_ipa(text: str) -> list[str]:
    """Its phones, without stress or punctuation. A tie, or the mark of a glide as in "ai̯", joins two letters."""
    return _PHONE.findall(text)


def split_with_marks(text: str) -> list[str]:
    """Its phones, and between them the marks of stress and syllables, and the numbers of tones."""
    return _PHONE_OR_MARK.findall(text)


def is_ipa(text: str) -> bool:
    """Whether a fifth of its words have a letter that only IPA has."""
    words = text.split(maxsplit=1000)[:1000]
    return 5 * sum(bool(_ONLY_IPA.search(word)) for word in words) >= max(1, len(words))


class AsWritten:
    """The lexicon for a transcript in IPA."""

    name = "ipa"

    def pronounce(self, words: Sequence[str], language: str) -> list[Variants]:
        return [_known[word] for word in words]


def _as_written(word: str) -> Variants:
    if regex.match(r"\p{P}*['‘]", word):
        word = regex.sub(r"['’]\p{P}*$", "", word)  # a closing quote, and not an ejective
    variant = read_variant(split_with_marks(unicodedata.normalize("NFC", word).lower()), Notation())
    is_ipa = variant.sounds and all(map(is_phone, variant.sounds)) and not regex.search(r"^\P{L}*\d", word)
    return (variant,) if is_ipa else ()


_known = Memo(_as_written)
