"""What the caller says of how a recording should be transcribed, read and checked."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from numbers import Integral
from typing import Any

from aligner.base.tables import HEADER_LINES, commonest_separator, split_line
from aligner.errors import ModelError, TranscriptError, option
from aligner.formats.read import read_text
from aligner.text.words import plain_words

MOST_BEAMS = 16
MOST_TERMS = 5000
LONGEST_TERM = 80  # characters
_READ_OF_A_PROMPT = 10_000  # characters from its end, which is more than Whisper has room for
_HEADINGS = {"term", "terms", "word", "words", "name", "names", "phrase", "phrases", "vocabulary", "glossary"}
_BULLET = re.compile(r"^(?:[-*•]|\d{1,4}[.)])\s+")
_UNPRINTED = re.compile("[\0-\x08\x0e-\x1f\ud800-\udfff]")


@dataclass(frozen=True)
class Hints:
    prompt: str = ""
    beam_size: int = 1
    terms: tuple[str, ...] = ()


def open_hints(options: Mapping[str, Any]) -> Hints:
    """Check the options for transcribing, and read the vocabulary."""
    prompt, beam_size = options.get("prompt"), options.get("beam_size")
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
            status = os.stat(path)
        except (OSError, ValueError) as error:
            cause = str(getattr(error, "strerror", error)).lower()
            raise TranscriptError(f"{path[:200]}: the vocabulary cannot be read: {cause}") from None
        return _read(path, (status.st_ino, status.st_mtime_ns, status.st_size))
    is_listed = isinstance(vocabulary, Iterable) and not isinstance(vocabulary, Iterator)  # each item reads it anew
    if not (is_listed and all(isinstance(term, str) for term in vocabulary)):
        raise TranscriptError(f"{option('vocabulary')} takes a file, or a list of terms as strings")
    return _checked(tuple(vocabulary), option("vocabulary"))


@lru_cache(maxsize=4)
def _read(path: str, version: tuple[int, ...]) -> tuple[str, ...]:
    """Read a file's terms. `version` is in the key so that a file that has changed is read again."""
    if os.path.isdir(path):
        raise TranscriptError(f"{path}: this is a folder; a vocabulary is a text file with a term on each line")
    lines = [line for line in read_text(path).split("\n") if line.strip() and not line.lstrip().startswith("# ")]
    if not (terms := _checked(tuple(_listed(lines, path)), path)):
        raise TranscriptError(f"{path}: it has no terms; a vocabulary has one on each line")
    return terms


def _listed(lines: list[str], path: str) -> list[str]:
    """Find the terms in a list, with or without commas and bullets, or in a table's column that is headed as theirs."""
    separator = commonest_separator("".join(lines[:HEADER_LINES]))
    rows = [split_line(line, separator) for line in lines]
    for at, row in enumerate(rows[:HEADER_LINES]):
        columns = [i for i, cell in enumerate(row) if cell.lower().rstrip(":") in _HEADINGS]
        # Further down, a heading has only a title above it, which is narrower than the table.
        if columns and rows[at + 1 :] and all(sum(map(bool, above)) < len(row) for above in rows[:at]):
            return [cell for below in rows[at + 1 :] for cell in below[columns[0] : columns[0] + 1]]
    widths = {sum(map(bool, row)) for row in rows} - {0}
    if len(rows) > 2 and len(widths) == 1 and widths != {1}:
        raise TranscriptError(f'{path}: it has {max(widths)} columns; head the one that holds the terms with "term"')
    return [_BULLET.sub("", cell) for row in rows for cell in row]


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
