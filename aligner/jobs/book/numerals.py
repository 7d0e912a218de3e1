"""Tell the numbers in a few words, so that "II", "2", "two" and "second" compare as equal."""

import re
from collections.abc import Sequence
from functools import cache

from aligner.jobs.book.script import letters_of

_ROMAN = re.compile(r"(?=.)c{0,3}(?:xc|xl|l?x{0,3})(?:ix|iv|v?i{0,3})")
_VALUES = {"i": 1, "v": 5, "x": 10, "l": 50, "c": 100}
_DIGITS = re.compile(r"(\d{1,4})(?:st|nd|rd|th)?")
_HIGHEST = 200  # that is known in words; Whisper writes a higher one in digits
_MOST_WORDS = 4  # of one number
# ICU's rule sets. One that a language lacks gives its plain cardinal.
_RULES = """numbering cardinal-verbose cardinal-masculine cardinal-feminine
    ordinal ordinal-masculine ordinal-feminine ordinal-neuter ordinal-r ordinal-s""".split()  # noqa: SIM905


def split_numbers(words: Sequence[str], language: str) -> tuple[list[int], str]:
    """Give the numbers among these words, and the letters of the other words."""
    keys, spelled = [letters_of(word) for word in words], _spelled(language)
    numbers, letters = [], ""
    while keys:
        size = next((size for size in range(_MOST_WORDS, 1, -1) if "".join(keys[:size]) in spelled), 1)
        key, keys = "".join(keys[:size]), keys[size:]
        if (number := spelled.get(key, _value(key))) is None:
            letters += key
        else:
            numbers.append(number)
    return numbers, letters


def spellings(number: int, language: str) -> list[str]:
    """Give the letters of each way to write a number in words."""
    return [letters for letters, value in _spelled(language).items() if value == number]


def _value(key: str) -> int | None:
    """Read an Arabic or Roman numeral."""
    if digits := _DIGITS.fullmatch(key):
        return int(digits[1])
    if not _ROMAN.fullmatch(key):
        return None
    values = [_VALUES[letter] for letter in key]
    return sum(-value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True))


@cache
def _spelled(language: str) -> dict[str, int]:
    """Numbers by their letters, as cardinals and ordinals of each gender."""
    from icu4py.messageformat import MessageFormat

    formats = [MessageFormat(f"{{n,spellout,%spellout-{rules}}}", language) for rules in _RULES]
    return {letters_of(one.format({"n": number})): number for one in formats for number in range(_HIGHEST + 1)}
