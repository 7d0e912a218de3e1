"""Pronunciations, in a dictionary's own symbols, for the words that it lacks.

With the extra `phones`, a word is read from its spelling, and the dictionary's entries show how it writes such sounds.
Otherwise they show how it reads letters. Nothing is learnt until a word is missing.
"""

import unicodedata
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import islice, product
from typing import TYPE_CHECKING

import regex

from aligner.base.memo import Memo
from aligner.engine.networks.phone_features import manners_of
from aligner.engine.phones import g2p
from aligner.engine.phones.guess.inventory import Inventory
from aligner.engine.phones.lexicon import Marks, Variant, Variants
from aligner.engine.phones.marks import Notation, read_symbol, read_variant
from aligner.text.alphabets import letters_of
from aligner.text.syllables import is_nucleus

if TYPE_CHECKING:
    from aligner.engine.phones.guess.analogy import Analogy

Entry = tuple[float, list[str]]  # a probability, and symbols
_Marked = tuple[str, str | None, str | None]  # a symbol, its stress and its tone

_FEWEST_WORDS = 300  # of a dictionary, to learn from it
_MOST_READ, _MOST_SPELT = 3000, 60_000  # words that are learnt from, by their sounds and by their letters
_MOST_GUESSES, _MOST_VARIANTS = 3, 8  # for one reading, and for a word
_DEAREST = 3.0  # nats by which a guess may be less likely than the best
_LEAST_LIKENESS = 0.6
_LONGEST = 100  # characters of a word
_PART = regex.compile(r"\d+(?:,\d{3})*|\p{Han}|[[\p{L}\p{M}]--\p{Han}]+(?:'[\p{L}\p{M}]+)*", regex.V1)
_WORD = regex.compile(r"[\p{L}\p{M}']+")


class Guesser:
    def __init__(
        self, entries: Mapping[str, list[Entry]], notation: Notation, look_up: Callable[[str], Variants]
    ) -> None:
        self._entries, self._notation, self._look_up = entries, notation, look_up
        self._by_sounds = Memo(self._learn_sounds)

    def guess(self, typed: str, key: str, language: str) -> Variants:
        """`key` is the word as the entries are named. It gets no variants if it cannot be written in their symbols."""
        if len(key) > _LONGEST:
            return ()
        found = list(self._from_sounds(typed, language)) if g2p.is_installed() else []
        distinct: dict[tuple[str, ...], Variant] = {}
        for variant in sorted(found or self._from_letters(key, language), key=lambda variant: variant.cost):
            distinct.setdefault(variant.sounds, variant._replace(guessed=True))
        return tuple(distinct.values())[:_MOST_VARIANTS]

    def with_s(self, stems: Variants) -> Variants:
        """Add the English ending 's, whose sound depends on the one before. None if there are no symbols for it."""
        found = []
        for stem in stems:
            last = letters_of(stem.sounds[-1])[-1:]
            sounds = ["ɪ", "z"] if last in "szʃʒ" else ["s"] if last in "ptkcfθʔ" else ["z"]
            if ending := self._inventory.write(Variant.of(sounds), "en"):
                found.append(Variant.joined([stem, ending._replace(guessed="'s" not in self._entries)]))
        return tuple(found)

    def _from_sounds(self, typed: str, language: str) -> Iterator[Variant]:
        (readings,) = g2p.FromSpelling().pronounce([typed], language)
        for said in readings:
            if said.cost > max(readings[0].cost, 0):  # a casual form, which dictionaries do not list
                continue
            learnt = self._variants(self._by_sounds[language].rewrite(_marked(said.sounds, said.marks)))
            if alike := [variant for variant in learnt if _likeness(variant, said) >= _LEAST_LIKENESS]:
                yield from alike
            elif written := self._inventory.write(said._replace(cost=0.0), language):
                yield written

    def _from_letters(self, key: str, language: str) -> list[Variant]:
        """Each part of a compound, or of a numeral written out, is looked up before it is guessed."""
        parts = [word for part in _PART.findall(key) for word in _written_out(part, language)]
        if regex.search(r"[\p{S}%&@#]|\d[.:/,]\d{1,2}\b|\d\.\d|\d[[\p{L}]--\p{Han}]", key, regex.V1):
            return []  # an amount, a date or an ordinal, which is not read as its parts are
        found = [
            self._look_up(part) or self._variants(self._by_letters.rewrite(unicodedata.normalize("NFD", part)))
            for part in parts
        ]
        return [Variant.joined(some) for some in islice(product(*found), _MOST_VARIANTS) if some]

    def _variants(self, guesses: list[tuple[tuple[_Marked, ...], float]]) -> Variants:
        """The likeliest few, and of them those with one primary stress if there are any."""
        guesses = [one for one in guesses if [stress for _, stress, _ in one[0]].count("primary") == 1] or guesses
        return tuple(
            Variant(
                tuple(symbol for symbol, *_ in phones),
                tuple(read_symbol(symbol, self._notation).sound for symbol, *_ in phones),
                tuple(Marks(stress, tone) for _, stress, tone in phones),
                cost - guesses[0][1],
            )
            for phones, cost in guesses[:_MOST_GUESSES]
            if cost - guesses[0][1] <= _DEAREST
        )

    @cached_property
    def _inventory(self) -> Inventory:
        return Inventory((symbols for own in self._entries.values() for _, symbols in own), self._notation)

    @cached_property
    def _by_letters(self) -> "Analogy[_Marked]":
        words = self._sample(_MOST_SPELT)
        return _analogy([(unicodedata.normalize("NFD", word), self._likeliest(word)) for word in words], order=6)

    def _learn_sounds(self, language: str) -> "Analogy[_Marked]":
        spelling = g2p.FromSpelling()
        examples: list[tuple[Sequence[Hashable], Sequence[_Marked]]] = []
        has_habits = self._notation.alphabet != "ARPAbet"  # which has one way to write each sound
        for word in self._sample(_MOST_READ) if has_habits else ():
            for said in spelling.pronounce([word], language)[0][:1]:
                examples.append((_marked(said.sounds, said.marks), self._likeliest(word)))
        return _analogy(examples, order=3)

    def _sample(self, most: int) -> list[str]:
        """Words from all over the dictionary, whatever the order of its lines."""
        words = sorted(filter(_WORD.fullmatch, self._entries))
        return words[:: 1 + len(words) // most] if len(words) >= _FEWEST_WORDS else []

    def _likeliest(self, word: str) -> list[_Marked]:
        variant = read_variant(max(self._entries[word], key=lambda entry: entry[0])[1], self._notation)
        return _marked(variant.symbols, variant.marks)


def _marked(symbols: Sequence[str], marks: Sequence[Marks]) -> list[_Marked]:
    return [(symbol, own.stress, own.tone) for symbol, own in zip(symbols, marks, strict=True)]


def _likeness(one: Variant, other: Variant) -> float:
    """From 0 to 1, by the manners of their sounds. What another language's dictionary teaches can be far off."""
    a, b = (["vowel" if is_nucleus(x) else manners_of(x)[0] for x in variant.sounds] for variant in (one, other))
    return SequenceMatcher(None, a, b).ratio()


def _written_out(part: str, language: str) -> list[str]:
    if not part[0].isdecimal():
        return [part]
    from icu4py.messageformat import MessageFormat

    digits = part.replace(",", "")
    numbers = list(digits) if digits[0] == "0" or len(digits) > 12 else [digits]
    text = " ".join(MessageFormat("{n,spellout}", language).format({"n": int(number)}) for number in numbers)
    return _PART.findall(text.replace("\xad", "").lower())


def _analogy(examples: Sequence[tuple[Sequence[Hashable], Sequence[_Marked]]], order: int) -> "Analogy[_Marked]":
    from aligner.engine.phones.guess.analogy import Analogy  # which loads numba

    return Analogy(examples, order)
