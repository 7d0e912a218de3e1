"""What running speech makes of a word's careful form, after the textbooks. The sound then chooses.

A rule works on phones that each have a space on both sides.
"""

import re
from collections.abc import Sequence
from functools import cache

_VOWEL = r"[aeiouyæɑɒɐəɚɛɜɝɔøœɪʏʊʌᵻɨ]\S*"
_MOST = 8  # forms of a word

# Where eSpeak NG's symbols are not the usual ones.
_STANDARD = {
    "en": [("ɜː ɹ|ɜː|ɝ ɹ", "ɝ"), ("ɚ ɹ", "ɚ"), ("ɹ ɹ", "ɹ"), ("ᵻ", "ɪ"), ("ɐ", "ə"), ("oː?(?= ɹ)", "ɔː")],
    "de": [("ɜ", "ɐ"), ("[rɾ]", "ʁ"), ("ɑː", "aː"), ("ɑ", "a"), ("ɔø", "ɔʏ"), ("ʊ ɐ", "ʊ ʁ")],
    "fr": [(rf"y(?= {_VOWEL})", "ɥ")],
    "ru": [("y", "ɨ"), ("ɭ", "ɫ"), ("ɭʲ", "lʲ"), ("ʌ", "ɐ"), ("ɑ", "a"), ("ʃ", "ʂ"), ("ʒ", "ʐ"), ("tʃʲ", "tɕ")],
}
# A pattern, what it may become, and the cost of that in nats.
_CASUAL = {
    "en": [
        (r"(n|[sfkpʃ]|[zvl]) [td](?= $)", r"\1", 4.0),  # "an(d)", "las(t)"
        (r"([sfkn]) [td](?= [szmnl] )", r"\1", 4.0),  # "fac(t)s"
        ("ɾ", "t", 3.0),
        (rf"({_VOWEL}|ɹ) d(?= [əɚɪi]\S* )", r"\1 ɾ", 1.0),
        ("ʔ n̩", "t ə n", 2.0),
        (r"([tdszʃʒ]) [əɪ] n(?= (?:[tdsz] )*$)", r"\1 n̩", 4.0),
    ],
    "de": [
        (rf"({_VOWEL}) ʁ(?! {_VOWEL})", r"\1ɐ̯", -2.0),  # r is a vowel at the end of a syllable
        (r"([pb]) ə n(?= $)", r"\1 m̩", 1.0),
        (r"([kɡ]) ə n(?= $)", r"\1 ŋ̍", 1.0),
        (r"([tdszʃçxfvl]|ts) ə ([nl])(?= (?:[td] )?$)", "\\1 \\2\u0329", 1.0),
        (r"([nmŋ]) ə n(?= $)", r"\1", 4.0),
        (r"([nsçx]) t(?= $)", r"\1", 4.0),
    ],
    "fr": [("ə ", "", 2.0)],
    "es": [("θ", "s", 0.0), ("ʎ", "ʝ", 0.0)],
}
_WEAK_FORMS = {
    "en": "a ə, an ə n, and ə n d, and ə n, are ɚ, as ə z, at ə t, can k ə n, for f ɚ, from f ɚ m, had ə d, has ə z, "
    "have ə v, he i, her ɚ, him ɪ m, his ɪ z, of ə v, of ə, or ɚ, our ɑː ɹ, than ð ə n, that ð ə t, the ð i, "
    "them ð ə m, to t ə, to ɾ ə, was w ə z, you j ə, your j ɚ",
}
_HOMOGRAPHS = {"en": "read ɹ ɛ d, read ɹ iː d, live l ɪ v, live l aɪ v"}


def standard_form(phones: Sequence[str], language: str) -> str:
    form = f" {' '.join(phones)} "
    for pattern, instead in _STANDARD.get(language, ()):
        form = _compiled(pattern).sub(instead, form)
    return form


def casual_forms(word: str, form: str, language: str) -> list[tuple[tuple[str, ...], float, bool]]:
    """Each form of a lower-case word, its cost and whether it is weak, starting with its `standard_form`."""
    forms = [(form, 0.0, False)]
    for table, is_weak in ((_WEAK_FORMS, True), (_HOMOGRAPHS, False)):
        forms += [(other, 0.0, is_weak) for other in _listed(table.get(language, "")).get(word, ())]
    for pattern, instead, cost in _CASUAL.get(language, ()):
        changed = [(_compiled(pattern).sub(instead, old), old, paid, is_weak) for old, paid, is_weak in forms]
        forms += [(new, paid + cost, is_weak) for new, old, paid, is_weak in changed if new != old and new.strip()]
    return [(tuple(form.split()), cost, is_weak) for form, cost, is_weak in forms[:_MOST]]


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(f"(?<= )(?:{pattern})" + "(?= )" * (not pattern.endswith(" ")))


@cache
def _listed(table: str) -> dict[str, list[str]]:
    forms: dict[str, list[str]] = {}
    for entry in filter(None, table.split(", ")):
        word, phones = entry.split(" ", 1)
        forms.setdefault(word, []).append(f" {phones} ")
    return forms
