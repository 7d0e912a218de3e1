"""Numerals in Chinese characters, for Mandarin and Japanese."""

import re
import unicodedata

_NUMERAL = re.compile(r"([0-9]+(?:,[0-9]{3})*)(?:\.([0-9]+))?(%?)")
_DIGITS = str.maketrans("0123456789", "零一二三四五六七八九")
_PERCENT = {"zh": "百分之{}", "ja": "{}パーセント"}
_LONGEST = 12  # digits of a number; more are read one by one


def written_out(word: str, language: str, by_digit: bool = False) -> str:
    from icu4py.messageformat import MessageFormat

    def spell(found: re.Match[str]) -> str:
        whole = found[1].replace(",", "")
        if by_digit or whole[0] == "0" or len(whole) > _LONGEST:
            text = whole.translate(_DIGITS)
        else:
            text = MessageFormat("{n,spellout}", language).format({"n": int(whole)}).replace("〇", "零")
        text += f"点{found[2].translate(_DIGITS)}" if found[2] else ""
        return _PERCENT[language].format(text) if found[3] else text

    return _NUMERAL.sub(spell, unicodedata.normalize("NFKC", word))
