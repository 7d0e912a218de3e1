"""A pronunciation dictionary, as the Montreal Forced Aligner or CMU writes one."""

import logging
import math
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import dropwhile, islice, product

import regex

from aligner.base.digests import file_version
from aligner.base.memo import Memo
from aligner.base.tables import find_columns, possible_headers, separator_after_word, split_exactly, split_line
from aligner.engine.networks.phone_features import is_phone, manners_of
from aligner.engine.phones.guess import Entry, Guesser
from aligner.engine.phones.ipa import split_ipa, split_with_marks
from aligner.engine.phones.lexicon import Variant, Variants
from aligner.engine.phones.marks import Notation, read_symbol, read_variant
from aligner.errors import TranscriptError
from aligner.formats.read import read_text
from aligner.text.alphabets import alphabet_of, letters_of

_log = logging.getLogger("aligner")
_NUMBER = re.compile(r"\d*\.?\d+(?:e-?\d+)?")
_DECIMAL = re.compile(r"\d*\.\d+(?:e-?\d+)?|\d+e-\d+")
_HEADINGS = {
    "word": ("word", "words", "orthography"),
    "phones": ("phones", "phonemes", "pronunciation", "transcription", "ipa"),
}
_NOT_SPEECH = {"sil", "sp", "spn", "nsn"}
_TRIMMED = regex.compile(r"^[^\w']+|[^\w']+$")
_BARE = regex.compile(r"^\W+|\W+$")
_STRAIGHT = str.maketrans("’‘ʼ‐‑", "'''--")
_MOST_VARIANTS = 16  # of a compound

_Row = tuple[int, str, list[str]]  # a line's number, its word, and the fields after that


class Dictionary:
    def __init__(self, name: str, entries: dict[str, list[Entry]], notation: Notation, noises: set[str]) -> None:
        """`noises` are the words whose entry says that they have no phones. They are not guessed."""
        self.name, self._entries, self._notation, self._noises = name, entries, notation, noises
        self._guesser = Guesser(entries, notation, self._look_up)
        self._known: Memo[str, Memo[str, Variants]] = Memo(
            lambda language: Memo(partial(self._pronounce, language=language))
        )

    def pronounce(self, words: Sequence[str], language: str) -> list[Variants]:
        known = self._known[language]
        return [known[word] for word in words]

    def _pronounce(self, word: str, language: str) -> Variants:
        key = _key(word)
        bare = _BARE.sub("", key)
        # CMU's entry for 's is the name of the letter.
        has_ending = language == "en" and bare.endswith("'s") and self._entries.keys().isdisjoint((key, bare))
        stems = self._look_up(bare.removesuffix("'s")) if has_ending else ()
        if found := self._guesser.with_s(stems) or self._look_up(word):
            return found
        is_noise = not self._noises.isdisjoint((key, key.rstrip(".,;:!?"), bare))
        return () if is_noise else self._guesser.guess(word, key, language)

    def _look_up(self, word: str) -> Variants:
        """As typed, then with less and less punctuation, and last as the parts of "well-known" or "l'eau"."""
        key = _key(word)
        trimmed, bare = _TRIMMED.sub("", key), _BARE.sub("", key)
        dotted = [trimmed + "."] if trimmed + "." in key and "." in trimmed else []
        splits = [[form] for form in (key, *dotted, trimmed, bare, trimmed + "." * (trimmed + "." in key))]
        splits += [re.split(pattern, bare) for pattern in ("-+", "-+|(?<=')", "-+|(?=')")]
        parts = next((parts for parts in splits if all(part in self._entries for part in parts)), [])
        variants = {}
        for entries in islice(product(*(self._entries[part] for part in parts)), _MOST_VARIANTS * len(parts)):
            said = [read_variant(symbols, self._notation, -math.log(max(odds, 1e-3))) for odds, symbols in entries]
            variant = Variant.joined(said)
            variants[variant.symbols, variant.marks] = variant
        return tuple(sorted(variants.values(), key=lambda variant: variant.cost))


def read_dictionary(path: str) -> Dictionary:
    """It is read again only when the file has changed."""
    try:
        version = file_version(path)
    except OSError as error:
        raise TranscriptError(f"{path}: the dictionary cannot be read: {str(error.strerror).lower()}") from None
    return _read(path, version)


@lru_cache(maxsize=4)
def _read(path: str, version: tuple[int, ...]) -> Dictionary:
    rows, noises = [], set()
    for row in _rows(read_text(path)):
        if row[2][-1].lower() in _NOT_SPEECH and all(map(_NUMBER.fullmatch, row[2][:-1])):
            noises.add(_key(row[1]))
        else:
            rows.append(row)
    written = set().union(*(fields for _, _, fields in rows))
    alphabet = alphabet_of({field.strip('"') for field in written if not _NUMBER.fullmatch(field)})
    found = list(_x_sampa_entries(rows) if alphabet == "X-SAMPA" else _entries(rows))
    symbols = set().union(*(entry[1] for _, _, entry in found))
    notation = Notation(alphabet, alphabet == "ARPAbet" or (alphabet == "IPA" and not _numbers_tones(symbols)))
    marks = {symbol for symbol in symbols if not read_symbol(symbol, notation).sound}
    foreign = {symbol for symbol in symbols - marks if not _is_one_phone(symbol, notation)}
    entries: dict[str, list[Entry]] = {}
    faults = []
    for number, word, entry in found:
        if not foreign.isdisjoint(entry[1]):
            symbol = next(x for x in entry[1] if x in foreign)
            faults.append(f"line {number} has {symbol!r}, which is not IPA, ARPAbet or X-SAMPA like the rest")
        elif not marks.issuperset(entry[1]):
            entries.setdefault(_key(word), []).append(entry)
    if len(faults) > 1 + len(found) / 10 or not entries:
        cause = faults[0].removesuffix(" like the rest") if faults else "it has no entries"
        raise TranscriptError(f"{path}: {cause}; a dictionary has a word and its phones on each line")
    if faults:
        _log.warning(f"{path}: {faults[0]}; that line{f' and {len(faults) - 1:,} more' * (len(faults) > 1)} left out")
    return Dictionary(os.path.basename(path), entries, notation, noises)


def _numbers_tones(symbols: set[str]) -> bool:
    """Whether the digits are tones, and neither stress (0 to 2) nor a column of counts."""
    numbers = set(re.findall(r"\d+", " ".join(symbols)))
    return not numbers <= {"0", "1", "2"} and all(re.fullmatch(r"\d|[1-5]{2,3}", number) for number in numbers)


def _is_one_phone(symbol: str, notation: Notation) -> bool:
    """Most words in lower case are IPA too, nearly any is X-SAMPA, and prose is no dictionary."""
    sound = read_symbol(symbol, notation).sound
    if notation.alphabet == "ARPAbet":
        return is_phone(symbol.upper()) and not re.search(r"[<>*&]", symbol)
    if notation.alphabet == "IPA":
        return is_phone(sound) and not re.search(r"[a-z]{4}|[<>*&]", sound)
    letters, (first, last) = letters_of(sound), manners_of(sound)
    is_affricate = len(letters) == 2 and first == "stop" and last in ("sibilant", "fricative", "stop")
    is_diphthong = len(letters) <= 3 and {first, last} <= {"vowel", "glide", "rhotic"}
    is_translated = not re.search(r"[A-Z<>*&@\\_]", sound)
    return is_translated and is_phone(sound) and (len(set(letters)) == 1 or is_affricate or is_diphthong)


def _rows(text: str) -> Iterator[_Row]:
    lines = _named_columns(text.splitlines())
    mark = separator_after_word(lines)
    for number, line in enumerate(lines, 1):
        line = line.partition(" #")[0].strip()
        word, _, rest = line.partition("\t" if "\t" in line else mark if mark in line else " ")
        rest = rest.replace(mark, " ").strip()
        if rest.endswith('"'):  # a spreadsheet's cell. Any other quotation mark may be X-SAMPA's stress
            rest = re.sub(r'"("?)', r"\1", rest.removeprefix('"'))
        if line.startswith((";;;", "# ")) or not (fields := rest.split()):
            continue
        word = word.strip(' "')
        yield number, re.sub(r"\(\d+\)$", "", word) if word.endswith(")") else word, fields


def _entries(rows: list[_Row]) -> Iterator[tuple[int, str, Entry]]:
    """Each entry's line and word, and the entry, from a file in IPA or ARPAbet."""
    found = []
    for number, word, fields in rows:
        odds, fields = _without_probabilities(fields, _NUMBER)
        rest = " ".join(fields)
        if '"' in rest:
            rest = rest.replace('"', "")
            fields = rest.split()
        if "/" in rest and (slashed := re.findall(r"/([^/]+)/", rest)):
            found += [(number, word, odds, x.split() if " " in x.strip() else split_with_marks(x)) for x in slashed]
        elif fields:
            found.append((number, word, odds, fields))
    is_unspaced = all(len(row[3]) == 1 for row in found) and any(len(split_ipa(row[3][0])) > 2 for row in found)
    for number, word, odds, symbols in found:
        yield number, word, (odds, split_with_marks(symbols[0]) if is_unspaced and split_ipa(symbols[0]) else symbols)


def _x_sampa_entries(rows: list[_Row]) -> Iterator[tuple[int, str, Entry]]:
    """Digits are phones here, so a probability has a decimal point."""
    for number, word, fields in rows:
        odds, fields = _without_probabilities(fields, _DECIMAL)
        yield number, word, (odds, " ".join(fields).strip("/").split())


def _without_probabilities(fields: list[str], number: re.Pattern[str]) -> tuple[float, list[str]]:
    """MFA puts up to four before the phones: the variant's, which is returned, and three of pauses."""
    if not number.fullmatch(fields[0]):
        return 1.0, fields
    return float(fields[0]), list(dropwhile(number.fullmatch, fields))


def _named_columns(lines: list[str]) -> list[str]:
    """Cut each line under a header down to its word and phones. Lines keep their numbers."""
    for at, separator, header in possible_headers(lines, "\t,;", split_exactly):
        columns = find_columns([cell.strip(' "').lower() for cell in header], _HEADINGS)
        if len(columns) == len(_HEADINGS):
            rows = (split_line(line, separator, strip=False) + [""] * len(header) for line in lines[at + 1 :])
            return [""] * (at + 1) + [f"{row[columns['word']]}\t{row[columns['phones']]}" for row in rows]
    return lines


def _key(word: str) -> str:
    return word.lower() if word.isascii() else unicodedata.normalize("NFC", word.translate(_STRAIGHT)).lower()
