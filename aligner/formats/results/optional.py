"""The keys of our JSON that are written only when they hold something, such as phones, fillers and warnings.

Users may have stored values of their own under these names. One of another shape stays in the record's `extra`.
"""

from collections.abc import Callable
from typing import Any

from aligner.result import Alignment, Filler, Line, Phone, Untranscribed, Word


def write_optional(record: Alignment | Word | Line | Untranscribed) -> dict[str, Any]:
    stored: dict[str, Any] = {}
    if isinstance(record, Word):
        if record.heard:
            stored["heard"] = record.heard
        if record.edited:
            stored["edited"] = True
        if record.break_before:
            stored["break"] = record.break_before
        if record.phones:
            stored["phones"] = [_stored_phone(one) for one in record.phones]
            if record.guessed:
                stored["guessed"] = True
    elif isinstance(record, Line):
        if record.language:
            stored["language"] = record.language
        if record.speaker_uncertain:
            stored["speaker_uncertain"] = True
    elif isinstance(record, Untranscribed):
        if record.kind:
            stored["kind"] = record.kind
    elif isinstance(record, Alignment):
        if record.fillers:
            stored["fillers"] = [
                {"start": one.start, "end": one.end} | ({"speaker": one.speaker} if one.speaker else {})
                for one in record.fillers
            ]
        if record.warnings:
            stored["warnings"] = list(record.warnings)
        if record.reviewed:
            stored["reviewed"] = True
    return stored


def _stored_phone(phone: Phone) -> dict[str, Any]:
    stored = {"text": phone.text, "start": phone.start, "end": phone.end}
    if phone.stress or phone.tone or phone.opens_syllable:
        stored |= {key: value for key in ("stress", "tone", "opens_syllable") if (value := getattr(phone, key))}
    return stored


def read_optional(record: type, fields: dict[str, Any]) -> dict[str, Any]:
    """The record's arguments, with these keys moved out of `extra`."""
    if not (extra := fields.get("extra")):
        return fields
    found = {key: value for key, read in _READERS.get(record, {}).items() if (value := read(extra.get(key)))}
    unknown = {key: value for key, value in extra.items() if key not in found}
    return fields | {_FIELDS.get(key, key): value for key, value in found.items()} | {"extra": unknown or None}


def _spans(value: Any, record: type, needed: set[str], **optional: type) -> tuple[Any, ...]:
    """A record for each object in the list, if all have a start, an end, the `needed` strings and no unknown key."""
    kinds = dict.fromkeys(needed, str) | optional

    def fits(item: Any) -> bool:
        return (
            isinstance(item, dict)
            and needed <= (keys := item.keys() - {"start", "end"}) <= kinds.keys()
            and all(isinstance(item[key], kinds[key]) and item[key] for key in keys)
            and all(type(item.get(key)) in (int, float) for key in ("start", "end"))
            and 0 <= item["start"] <= item["end"] < 1e9
        )

    return tuple(record(**item) for item in value) if isinstance(value, list) and all(map(fits, value)) else ()


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(value) if isinstance(value, list) and all(isinstance(item, str) for item in value) else ()


_FIELDS = {"break": "break_before"}  # where the key is a keyword of Python's
_READERS: dict[type, dict[str, Callable[[Any], Any]]] = {
    Word: {
        "edited": lambda value: value is True,
        "phones": lambda value: _spans(value, Phone, {"text"}, stress=str, tone=str, opens_syllable=bool),
        "guessed": lambda value: value is True,
        "heard": _text,
        "break": lambda value: value if value in ("cue", "row", "none") else None,
    },
    Line: {"language": _text, "speaker_uncertain": lambda value: value is True},
    Untranscribed: {"kind": lambda value: value if value in ("repeat", "false_start") else None},
    Alignment: {
        "fillers": lambda value: _spans(value, Filler, set(), speaker=str),
        "warnings": _texts,
        "reviewed": lambda value: value is True,
    },
}
