"""What the caller says of how a recording should be transcribed, read and checked."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from numbers import Integral
from typing import Any

from aligner.base.digests import file_version
from aligner.base.tables import HEADER_LINES, commonest_separator, split_line
from aligner.errors import ModelError, TranscriptError, option, without_advice_on_arguments
from aligner.formats.read import read_text
from aligner.text.words import plain_words

MOST_BEAMS = 16
MOST_TERMS = 5000
LONGEST_TERM = 80  # characters
_READ_OF_A_PROMPT = 10_000  # characters from its end, which is more than Whisper has room for
_SURE_HEADINGS = {"term", "terms"}
_HEADINGS = _SURE_HEADINGS | {"word", "words", "name", "names", "phrase", "phrases", "vocabulary", "glossary"}
_OTHER_COLUMN = re.compile(
    r"(id|note|comment|definition|description|meaning|translation|pronunciation|sounds like|ipa|example|language"
    r"|type|category|role|title|count|frequency|weight|boost)s?"
)
_BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,4}[.)])\s+")
_ITEM = re.compile(
    r"""\s* (?: ["“„] (?P<quoted> (?:[^"“”]|"")* ) ["”“] [ ]* (?=[,;\t]|$)
              | (?P<bare> (?: [^,;\t] | (?<=\d),(?=\d{3}\b) )+ ) )  # the comma of 1,000 separates nothing""",
    re.VERBOSE,
)
_UNPRINTED = re.compile("[\0-\x08\x0e-\x1f\ud800-\udfff]")


@dataclass(frozen=True)
class Hints:
    prompt: str = ""
    beam_size: int = 1
    terms: tuple[str, ...] = ()


_NONE = Hints()


def open_hints(options: Mapping[str, Any]) -> Hints:
    """Check the options for transcribing, and read the vocabulary."""
    prompt, beam_size = options.get("prompt"), options.get("beam_size")
    if prompt is None and beam_size is None and options.get("vocabulary") is None:
        return _NONE
    if not isinstance(prompt, str | None):
        raise TranscriptError(f"{option('prompt')} takes text, not {type(prompt).__name__}")
    if beam_size is not None and not (isinstance(beam_size, Integral) and 1 <= int(beam_size) <= MOST_BEAMS):
        raise ModelError(f"{option('beam_size')} takes a whole number from 1 to {MOST_BEAMS}, not {beam_size!r}")
    return Hints(_tidied((prompt or "")[-_READ_OF_A_PROMPT:]), int(beam_size or 1), _terms(options.get("vocabulary")))


def _terms(vocabulary: Any) -> tuple[str, ...]:
    if vocabulary is None:
        return ()
    if isinstance(vocabulary, str | os.PathLike):
        path = os.path.expanduser(vocabulary)
        try:
            version = file_version(path)
        except (OSError, ValueError) as error:
            cause = str(getattr(error, "strerror", error)).lower()
            raise TranscriptError(f"{path[:200]}: the vocabulary cannot be read: {cause}") from None
        return _read(path, version)
    is_listed = isinstance(vocabulary, Iterable) and not isinstance(vocabulary, Iterator)  # each item reads it anew
    if not (is_listed and all(isinstance(term, str) for term in vocabulary)):
        raise TranscriptError(f"{option('vocabulary')} takes a file, or a list of terms as strings")
    return _checked(tuple(vocabulary), option("vocabulary"))


@lru_cache(maxsize=4)
def _read(path: str, version: tuple[int, ...]) -> tuple[str, ...]:
    """Read a file's terms. `version` is in the key so that a file that has changed is read again."""
    if os.path.isdir(path):
        raise TranscriptError(f"{path}: this is a folder; a vocabulary is a text file with a term on each line")
    try:
        text = read_text(path)
    except TranscriptError as error:
        raise TranscriptError(without_advice_on_arguments(str(error))) from None
    lines = [line for line in text.split("\n") if line.strip() and not line.lstrip().startswith("# ")]
    if not (terms := _checked(tuple(_column(lines) or _listed(lines)), path)):
        raise TranscriptError(f"{path}: it has no terms; a vocabulary has one on each line")
    return terms


def _column(lines: list[str]) -> list[str]:
    """Give the cells under a table's heading for its terms, or none if the lines may as well be a list."""
    for at, line in enumerate(lines[:HEADER_LINES]):
        separator = commonest_separator(line)
        names = [cell.lower().rstrip(":") for cell in split_line(line, separator)]
        headings = [name for name in names if name in _SURE_HEADINGS]
        if any(map(_OTHER_COLUMN.fullmatch, names)):  # without one, "Word" may be a term among others
            headings += [name for name in names if name in _HEADINGS]
        if len(names) < 2 or not headings:
            continue
        rows = [split_line(one, separator) for one in lines]
        above, below, column = rows[:at], rows[at + 1 :], names.index(headings[0])
        has_only_titles_above = all(sum(map(bool, row)) < len(names) for row in above)
        if has_only_titles_above and any(len(row) > 1 for row in below):
            return [row[column] for row in below if column < len(row)]
    return []


def _listed(lines: list[str]) -> list[str]:
    """Give every item of a list, but for a heading that can be nothing else and a last column of counts."""
    rows = [row for row in map(_items, lines) if row]
    if len(rows) > 1 and len(rows[0]) == 1 and rows[0][0].lower() in _SURE_HEADINGS | {f"{one}:" for one in _HEADINGS}:
        rows = rows[1:]
    if len(rows) > 1 and all(len(row) > 1 and row[-1].isdecimal() for row in rows):
        rows = [row[:-1] for row in rows]
    return [item for row in rows for item in row]


def _items(line: str) -> list[str]:
    """Split a line at its commas, semicolons and tabs, outside quotation marks."""
    found = _ITEM.finditer(_BULLET.sub("", line).strip())
    items = (one["bare"] or one["quoted"].replace('""', '"') for one in found)
    return [_BULLET.sub("", item).strip() for item in items if item.strip()]


@lru_cache(maxsize=4)
def _checked(listed: tuple[str, ...], name: str) -> tuple[str, ...]:
    """Keep each term once, and leave out those that have nothing to say."""
    terms = list(dict.fromkeys(filter(None, map(_tidied, listed))))
    if len(terms) > MOST_TERMS:
        raise TranscriptError(f"{name}: it has {len(terms):,} terms, and the limit is {MOST_TERMS:,}")
    if long := next((term for term in terms if len(term) > LONGEST_TERM), None):
        problem = f"{long[:30]!r}... has over {LONGEST_TERM} characters, so it is no term"
        raise TranscriptError(f"{name}: {problem}; running text belongs in {option('prompt')}")
    return tuple(term for term in terms if plain_words(term))


def _tidied(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", _UNPRINTED.sub("", text)).split())
