"""The ways in which a numeral may be said, from ICU's rules for each language."""

import re
from collections.abc import Iterator
from functools import cache

from icu4py.messageformat import MessageFormat

from aligner.engine.phones.g2p.numerals import written_out
from aligner.text.scripts import is_unspaced

NUMERAL = re.compile(
    r"(?P<before>[$€£¥])?(?P<number>\d+(?:[.,]\d+)*)"
    r"(?:(?P<ending>st|nd|rd|th|'?s|er|re|ème|e|\.?[ºª])\b|\s?(?P<after>[%$€£¥]))?"
)
_CARDINALS = ("numbering", "numbering-year", "numbering-verbose", "cardinal-masculine", "cardinal-feminine")
_ORDINALS = ("ordinal", "ordinal-verbose", "ordinal-masculine", "ordinal-feminine", "ordinal-n", "ordinal-r")
_UNITS = {"%": "percent", "$": "currency/USD", "€": "currency/EUR", "£": "currency/GBP", "¥": "currency/JPY"}
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")
_LONGEST = 15  # digits of a number; more are read one by one
_format = cache(MessageFormat)  # which takes milliseconds to make


def readings_of(numeral: re.Match[str], language: str) -> list[str]:
    """List the ways to say a match of NUMERAL, the plainest first. There are none if ICU lacks the language."""
    if language != "en" and _spelt(3, language) == "three":
        return []
    number, ending, sign = numeral["number"], numeral["ending"], numeral["before"] or numeral["after"]
    if ending and ending.endswith("s"):
        ways = [re.sub("y$", "ie", way) + "s" for way in _whole(number, language, _CARDINALS[:2])]
    elif ending:
        ways = list(_whole(number, language, _ORDINALS))
    else:
        ways = [*_whole(number, language, _CARDINALS), *_fraction(number, language)]
        if not sign and number.isdecimal() and (int(number[:3]) <= 31 or numeral.string[numeral.end() :][:1] == "."):
            ways += _whole(number, language, _ORDINALS)  # as in a date, or after a king's name
    if sign:
        ways = [*(_with_unit(way, number, sign, language) for way in ways), *_with_cents(number, sign, language)]
    if sign == "%" and language in ("ja", "zh"):
        ways = [written_out(number + sign, language)]
    return [way for way in dict.fromkeys(ways) if not (sign and sign in way)]


def _spelt(number: int, language: str, rules: str = "numbering") -> str:
    """ICU takes the language's default for rules that it lacks."""
    return _format(f"{{n,spellout,%spellout-{rules}}}", language).format({"n": number}).replace("\xad", "")


def _whole(number: str, language: str, kinds: tuple[str, ...]) -> Iterator[str]:
    digits = re.sub("[.,]", "", number) if _GROUPED.fullmatch(number) else number
    if not digits.isdecimal():
        return
    if len(digits) <= _LONGEST and (len(digits) <= 2 or int(digits[0])):
        ways = [_spelt(int(digits), language, rules) for rules in kinds]
        yield from ways
        if language == "en":
            yield from (re.sub(r"^one(?= (hundred|thousand|.illion))", "a", way) for way in ways)
            if 1100 <= int(digits) < 10_000 and int(digits) % 1000 > 100 and int(digits) % 100 and kinds is _CARDINALS:
                yield f"{_spelt(int(digits[:2]), language)} hundred and {_spelt(int(digits[2:]), language)}"
            if len(digits) == 3 and int(digits[1]) and kinds is _CARDINALS:
                yield f"{_spelt(int(digits[0]), language)} {_spelt(int(digits[1:]), language)}"
    if kinds is _CARDINALS and len(number) > 1 and number.isdecimal() and (len(number) > 2 or not int(number[0])):
        yield from _one_by_one(number, language)


def _one_by_one(digits: str, language: str) -> Iterator[str]:
    way = _join([_spelt(int(digit), language) for digit in digits])
    yield way
    if language == "en":
        yield way.replace("zero", "oh")


def _fraction(number: str, language: str) -> Iterator[str]:
    """Read the last mark as a decimal point, or every mark as a pause between numbers."""
    if not (parts := re.fullmatch(r"(.+)[.,](\d+)", number)):
        return
    point = _format("{n,spellout}", language).format({"n": 7.7}).replace(_spelt(7, language), "").strip()
    for whole in list(_whole(parts[1], language, _CARDINALS))[:1]:
        for rest in (*_one_by_one(parts[2], language), *list(_whole(parts[2], language, _CARDINALS))[:1]):
            yield _join([whole, point, rest])
    if not _GROUPED.fullmatch(number) and len(number) <= _LONGEST:
        yield _join([_spelt(int(part), language) for part in re.split("[.,]", number)])


def _with_unit(way: str, number: str, sign: str, language: str) -> str:
    pattern = f"{{n,number,::{_UNITS[sign]} unit-width-full-name precision-integer}}"
    named = _format(pattern, language).format({"n": 1 if number == "1" else 5})
    named = re.sub(
        r"US[- ]|British |Japanese |britische\w* |japanische\w* | des États-Unis| estadounidenses?", "", named
    )
    return re.sub(r"\d", way, " ".join(named.split()), count=1)


def _with_cents(number: str, sign: str, language: str) -> Iterator[str]:
    if sign != "%" and (parts := re.fullmatch(r"(.+)[.,](\d\d)", number)):
        for whole in list(_whole(parts[1], language, _CARDINALS))[:1]:
            amount, cents = _with_unit(whole, parts[1], sign, language), _spelt(int(parts[2]), language)
            yield _join([amount, cents]) if int(parts[2]) else amount
            if language == "en" and int(parts[2]):
                yield from (f"{whole} {cents}", f"{amount} and {cents} {'pence' if sign == '£' else 'cents'}")


def _join(words: list[str]) -> str:
    return ("" if is_unspaced(words[0]) else " ").join(words)
