"""A pronunciation dictionary, as the Montreal Forced Aligner or CMU writes one."""

import logging
import math
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, product

import regex

from aligner.base.memo import Memo
from aligner.base.tables import find_columns, possible_headers, separator_after_word, split_exactly, split_line
from aligner.engine.networks.phone_features import in_arpabet, is_phone
from aligner.engine.phones.ipa import split_ipa
from aligner.engine.phones.lexicon import Variant, Variants
from aligner.errors import TranscriptError
from aligner.formats.read import read_text

_log = logging.getLogger("aligner")
_NUMBER = re.compile(r"\d*\.?\d+(?:e-?\d+)?")
_MARKS = regex.compile(r"[\p{Lm}\p{M}˥-˩\d.'|_-]+")  # of stress, tone or syllables, standing alone
_HEADINGS = {
    "word": ("word", "words", "orthography"),
    "phones": ("phones", "phonemes", "pronunciation", "transcription", "ipa"),
}
_NOT_SPEECH = {"sil", "sp", "spn", "nsn"}
_TRIMMED = regex.compile(r"^[^\w']+|[^\w']+$")
_BARE = regex.compile(r"^\W+|\W+$")
_STRAIGHT = str.maketrans("’‘ʼ‐‑", "'''--")
_MOST_VARIANTS = 16  # of a compound

Entry = tuple[float, list[str]]  # a probability, and phones


class Dictionary:
    def __init__(self, name: str, entries: dict[str, list[Entry]], upper: bool) -> None:
        """`upper` says that the symbols are ARPAbet, and may be in lower case."""
        self.name, self._entries, self._upper = name, entries, upper
        self._known = Memo(self._look_up)

    def pronounce(self, words: Sequence[str], language: str) -> list[Variants]:
        return [self._known[word] for word in words]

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
            symbols = tuple(symbol for _, phones in entries for symbol in phones)
            sounds = tuple(map(str.upper, symbols)) if self._upper else symbols
            variants[symbols] = Variant(symbols, sounds, -sum(math.log(max(odds, 1e-3)) for odds, _ in entries))
        return tuple(sorted(variants.values(), key=lambda variant: variant.cost))


def read_dictionary(path: str) -> Dictionary:
    """It is read again only when the file has changed."""
    try:
        status = os.stat(path)
    except OSError as error:
        raise TranscriptError(f"{path}: the dictionary cannot be read: {str(error.strerror).lower()}") from None
    return _read(path, (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=4)
def _read(path: str, version: tuple[int, ...]) -> Dictionary:
    rows = list(_rows(read_text(path)))
    if all(len(phones) == 1 for *_, phones in rows) and any(len(split_ipa(row[3][0])) > 2 for row in rows):
        rows = [(number, word, odds, split_ipa(phones[0]) or phones) for number, word, odds, phones in rows]
    symbols = set().union(*(phones for *_, phones in rows))
    upper = in_arpabet(symbols)
    marks = {symbol for symbol in symbols if _MARKS.fullmatch(symbol)}
    foreign = {symbol for symbol in symbols - marks if not _is_one_phone(symbol.upper() if upper else symbol)}
    entries: dict[str, list[Entry]] = {}
    faults = []
    for number, word, odds, phones in rows:
        if not foreign.isdisjoint(phones):
            faults.append(f"line {number} has {next(x for x in phones if x in foreign)!r}, which is not IPA or ARPAbet")
        elif phones := phones if marks.isdisjoint(phones) else [symbol for symbol in phones if symbol not in marks]:
            entries.setdefault(_key(word), []).append((odds, phones))
    if len(faults) > 1 + len(rows) / 10 or not entries:
        cause = faults[0] if faults else "it has no entries"
        raise TranscriptError(f"{path}: {cause}; a dictionary has a word and its phones on each line")
    if faults:
        _log.warning(f"{path}: {faults[0]}; that line{f' and {len(faults) - 1:,} more' * (len(faults) > 1)} left out")
    return Dictionary(os.path.basename(path), entries, upper)


def _is_one_phone(symbol: str) -> bool:
    """Most words in lower case are IPA too, and prose is no dictionary."""
    return is_phone(symbol) and not re.search(r"[a-z]{4}|[<>*&]", symbol)


def _rows(text: str) -> Iterator[tuple[int, str, float, list[str]]]:
    """Each entry's line, word, probability and phones."""
    lines = _named_columns(text.splitlines())
    mark = separator_after_word(lines)
    for number, line in enumerate(lines, 1):
        line = line.partition(" #")[0].strip()
        word, _, rest = line.partition("\t" if "\t" in line else mark if mark in line else " ")
        if line.startswith((";;;", "# ")) or not (fields := rest.replace(mark, " ").replace('"', "").split()):
            continue
        word, odds = word.strip(' "'), 1.0
        if word.endswith(")"):
            word = re.sub(r"\(\d+\)$", "", word)
        if _NUMBER.fullmatch(fields[0]):  # MFA's probabilities: the variant's, and three of pauses
            odds, fields = float(fields[0]), [field for field in fields if not _NUMBER.fullmatch(field)]
        if "/" in rest and (slashed := re.findall(r"/([^/]+)/", rest)):
            yield from ((number, word, odds, x.split() if " " in x.strip() else split_ipa(x)) for x in slashed)
        elif fields and fields[0].lower() not in _NOT_SPEECH:
            yield number, word, odds, fields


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
