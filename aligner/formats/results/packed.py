"""A result as plain tuples, which are pickled several times as fast as its records."""

from dataclasses import fields
from itertools import starmap
from operator import attrgetter
from typing import Any

from aligner.result import Alignment, Line, Phone, Word, is_deferred

Packed = dict[str, Any] | Alignment
_NAMES = [field.name for field in fields(Alignment)]
_WORD, _LINE, _PHONE = (attrgetter(*(field.name for field in fields(record))) for record in (Word, Line, Phone))
_PHONES = [field.name for field in fields(Word)].index("phones")


def pack(result: Alignment) -> Packed:
    """Give the result's fields, with a tuple for each word, phone and line. One with no records yet stays as it is."""
    if is_deferred(result):
        return result
    packed = {name: getattr(result, name) for name in _NAMES}
    rows = map(_WORD, result.words)
    packed["words"] = [_with_phones(row, list(map(_PHONE, row[_PHONES]))) if row[_PHONES] else row for row in rows]
    packed["lines"] = list(map(_LINE, result.lines))
    return packed


def unpack(packed: Packed) -> Alignment:
    """Make the result that was packed."""
    if isinstance(packed, Alignment):
        return packed
    rows = (_with_phones(row, tuple(starmap(Phone, row[_PHONES]))) if row[_PHONES] else row for row in packed["words"])
    records: dict[str, Any] = {"words": tuple(starmap(Word, rows)), "lines": tuple(starmap(Line, packed["lines"]))}
    return Alignment(**packed | records)


def _with_phones(row: tuple[Any, ...], phones: object) -> tuple[Any, ...]:
    return (*row[:_PHONES], phones, *row[_PHONES + 1 :])
