"""Read and change an engine's records: dictionaries, dataclasses, named tuples, pydantic models or plain objects."""

import copy
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import is_dataclass, replace
from types import SimpleNamespace
from typing import Any

from aligner.errors import TranscriptError
from aligner.formats.asr.segments import Piece


def field(record: Any, name: str) -> Any:
    return record.get(name) if isinstance(record, Mapping) else getattr(record, name, None)


def has_field(record: Any, name: str) -> bool:
    return name in record if isinstance(record, Mapping) else hasattr(record, name)


def text_of(record: Any, called: str, *keys: str) -> str:
    """The first of the fields that holds a string. `called` is the record's name in the error."""
    for key in keys:
        if isinstance(text := field(record, key), str):
            return text
    wanted = " or ".join(map(repr, keys))
    raise TranscriptError(f"the result to retime: {called} has no {wanted}; give one recording's result")


def piece_of(record: Any, called: str, *keys: str) -> Piece:
    return Piece.of(text_of(record, called, *keys), field(record, "start"), field(record, "end"))


def parts_of(record: Any, called: str, key: str) -> list[Any]:
    """The records in a field that may be missing."""
    parts = field(record, key)
    if not (parts is None or isinstance(parts, list | tuple)):
        raise TranscriptError(f"the result to retime: the {key!r} of {called} are not a list")
    return list(parts or ())


def changed(record: Any, **changes: Any) -> Any:
    """Copy a record as the same type, with some fields changed."""
    if isinstance(record, dict):
        result = copy.copy(record)
        result.update(changes)
        return result
    if isinstance(record, Mapping):
        return {**record, **changes}
    if hasattr(record, "_replace"):
        return record._replace(**{name: value for name, value in changes.items() if name in record._fields})
    if hasattr(record, "model_copy"):
        return record.model_copy(update=changes)
    if is_dataclass(record) and not isinstance(record, type) and changes.keys() <= record.__dataclass_fields__.keys():
        return replace(record, **changes)
    result = copy.copy(record)
    for name, value in changes.items():
        with suppress(AttributeError):  # a property that is worked out from the other fields
            object.__setattr__(result, name, value)
    return result


def new_word(parent: Any, type_names: Sequence[str], /, **values: Any) -> Any:
    """Make a word for `parent`. Each engine defines its type of word beside the type that holds it."""
    if isinstance(parent, Mapping):
        return values
    module = sys.modules.get(type(parent).__module__)
    kinds = (getattr(module, name, None) for name in type_names)
    return next(filter(None, kinds), SimpleNamespace)(**values)
