"""Write a window's words as people do: cased or not, punctuated or not, with numerals, and with mistakes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from aligner.text.words import Spelling, plain_words

_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {word: i for i, word in enumerate((_UNITS + "seventeen eighteen nineteen").split())}
_NUMBERS |= {word: 20 + 10 * i for i, word in enumerate(_TENS.split())} | {"hundred": 100, "thousand": 1000}
_SHORT_FORMS = {"mister": "Mr", "missus": "Mrs", "doctor": "Dr", "saint": "St", "percent": "%"}


@dataclass(frozen=True)
class Wording:
    """A word that nobody says lasts no time. `right` is false for those and for words that replace another."""

    words: list[Spelling]
    times: np.ndarray
    right: np.ndarray


class Lexicon(list[str]):
    """Running text to draw wrong words from."""

    @cached_property
    def _by_pattern(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for word in sorted({word.lower() for word in self if word.isalpha()}):
            for pattern in _patterns(word):
                found.setdefault(pattern, []).append(word)
        return found

    def near_miss(self, text: str, rng: Generator) -> str | None:
        """Draw a word with one letter changed, or a numeral with one digit changed."""
        if text.isdecimal():
            place = rng.integers(len(text))
            return text[:place] + str((int(text[place]) + rng.integers(1, 10)) % 10) + text[place + 1 :]
        word = text.lower()
        others = [other for pattern in _patterns(word) for other in self._by_pattern.get(pattern, ()) if other != word]
        return others[rng.integers(len(others))] if others and len(word) > 2 else None


def _patterns(word: str) -> list[str]:
    return [f"{word[:place]}?{word[place + 1 :]}" for place in range(len(word))]


def reword(words: Sequence[str], times: np.ndarray, lexicon: Lexicon, faults: float, rng: Generator) -> Wording:
    """`faults` is the chance that the text is wrong here and there, with words drawn from `lexicon`."""
    rows = [(word, start, end, True) for word, (start, end) in zip(words, times.tolist(), strict=True)]
    if rng.random() < 0.7:
        rows = _with_numerals(rows)
    if rng.random() < faults:
        rows = _with_faults(rows, lexicon, rng)
    style = rng.choice(["as given", "bare", "punctuated"], p=[0.25, 0.2, 0.55])
    spelt, kept, capital = [], [], True
    for i, (text, start, end, right) in enumerate(rows):
        if not (found := plain_words(text)):
            continue
        word = found[0][2]._replace(body="".join(w.body for *_, w in found), mark=found[-1][2].mark)
        if style == "bare":
            word = word._replace(body=word.body.lower(), mark="")
        elif style == "punctuated":
            pause = rows[i + 1][1] - end if i + 1 < len(rows) else 1.0
            if capital or word.body == "i" or rng.random() < 0.03:
                word = word._replace(body=word.body[0].upper() + word.body[1:])
            if not word.mark and rng.random() < (0.85 if pause > 0.35 else 0.5 if pause > 0.1 else 0.03):
                word = word._replace(mark=str(rng.choice(list("......?!;," if pause > 0.35 else ",,,,,,.;:"))))
            capital = word.mark in (".", "?", "!")
        spelt.append(word)
        kept.append((start, end, right))
    table = np.array(kept, float).reshape(-1, 3)
    return Wording(spelt, table[:, :2], table[:, 2] > 0)


_Row = tuple[str, float, float, bool]


def _with_numerals(rows: list[_Row]) -> list[_Row]:
    written: list[_Row] = []
    value = None
    for text, start, end, right in rows:
        number = _NUMBERS.get(text.lower())
        if number is None:
            text, value = _SHORT_FORMS.get(text.lower(), text), None
        elif value is None or start - written[-1][2] > 0.15:
            text, value = str(number), number
        else:
            if number == 1000:
                value *= number
            elif number == 100:  # it multiplies only what follows the thousands
                thousands, rest = divmod(value, 1000)
                value = 1000 * thousands + 100 * max(rest, 1)
            else:  # "twenty six" adds; "eighteen sixty" is read off in pairs
                value = value + number if value % (10 if number < 10 else 100) == 0 else int(f"{value}{number}")
            text, start = str(value), written.pop()[1]
        written.append((text, start, end, right))
    return written


def _with_faults(rows: list[_Row], lexicon: Lexicon, rng: Generator) -> list[_Row]:
    if len(rows) > 12 and rng.random() < 0.3:
        length = rng.integers(5, min(30, len(rows) - 5))
        first = int(np.clip(rng.integers(-length, len(rows)), 0, len(rows) - length))
        rows = rows[:first] + rows[first + length :]
    if len(rows) > 6 and rng.random() < 0.15:  # a phrase that nobody says, or that is said only once
        at, first = int(rng.choice([0, len(rows), int(rng.integers(len(rows)))])), int(rng.integers(len(rows) - 2))
        phrase = [row[0] for row in rows[first:]] if rng.random() < 0.5 else lexicon[int(rng.integers(len(lexicon))) :]
        moment = rows[at - 1][2] if at else rows[0][1]
        rows = rows[:at] + [(text, moment, moment, False) for text in phrase[: int(rng.integers(2, 9))]] + rows[at:]
    faulty, rate = [], rng.choice([0.03, 0.06, 0.12])
    for text, start, end, right in rows:
        other, draw = lexicon[int(rng.integers(len(lexicon)))], rng.random() / rate
        if draw < 1 and other.lower().strip(".,;:?!") != text.lower().strip(".,;:?!"):
            text, right = other, False
        elif draw < 1.25:
            faulty.append((other, start, start, False))
        elif draw < 1.4 and len(text) > 4:
            i = rng.integers(1, len(text) - 2)
            text = text[:i] + text[i + 1] + text[i] + text[i + 2 :]
        elif draw < (5 if text.isdecimal() else 2) and (near := lexicon.near_miss(text, rng)):
            text, right = near, False
        faulty.append((text, start, end, right))
    return faulty
