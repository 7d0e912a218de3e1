"""Our own JSON: the one format that holds the whole result and can be read back."""

import json
import logging
import os
import re
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, TypeGuard
from unicodedata import normalize

from aligner.base.files import StrPath
from aligner.base.strings import excerpt
from aligner.errors import OutputError
from aligner.formats.request import Request
from aligner.formats.results import identity
from aligner.formats.results.optional import read_optional, write_optional
from aligner.formats.results.order import has_moves
from aligner.result import Alignment, Line, Untranscribed, Word

_log = logging.getLogger("aligner")

# The versions differ only in what they promise. In 2 voices may overlap, and in 3 a passage may have moved.
FORMAT_VERSION = 3

# The types that each key may hold. A key that may be null may also be missing.
_Schema = dict[str, tuple[type, ...]]
_NULL = type(None)
_NUMBER = (float, int)
_TIMES: _Schema = {"start": (*_NUMBER, _NULL), "end": (*_NUMBER, _NULL)}
_SPAN: _Schema = {"char_start": (int,), "char_end": (int,)}
_WORD: _Schema = {"text": (str,), **_TIMES, "confidence": (*_NUMBER, _NULL), "status": (str,), **_SPAN}
_LINE: _Schema = {"text": (str,), **_TIMES, **_SPAN, "speaker": (str, _NULL), "source": (dict, _NULL)}
_UNTRANSCRIBED: _Schema = {"start": _NUMBER, "end": _NUMBER, "text": (str,)}
_RESULT: _Schema = {
    "format_version": (int,),
    "audio": (str, _NULL),
    "language": (str,),
    "duration": _NUMBER,
    "verdict": (str,),
    "made_with": (dict, _NULL),
    "text": (str,),
    "words": (list,),
    "lines": (list,),
    "untranscribed": (list, _NULL),
    "source": (dict, _NULL),
}
# What the writers take from a `source`, as aligner.formats.source describes it.
_SOURCE: _Schema = {
    **_TIMES,
    **dict.fromkeys(("format", "header", "footer", "id", "settings", "before"), (str, _NULL)),
    **dict.fromkeys(("markup", "tiers"), (list, _NULL)),
    "fields": (dict, _NULL),
}
_TIER: _Schema = {"name": (str,), "start": _NUMBER, "end": _NUMBER, "intervals": (list, _NULL), "points": (list, _NULL)}
# Python copies, compares and writes nested values by recursion. Our own keys go six deep.
_MAX_DEPTH = 100
_LONGEST_S = 1e9
_LEFT_OUT_IF_NULL = ("speaker", "source")


class _Broken(Exception):
    pass


def to_dict(alignment: Alignment) -> dict[str, Any]:
    stored = content_of(alignment)
    return stored | identity.write_identity(alignment.identity, stored)


def content_of(alignment: Alignment) -> dict[str, Any]:
    """All that is stored but the `identity`."""
    stored = {
        "format_version": _version_of(alignment),
        "audio": alignment.audio,
        "language": alignment.language,
        "duration": alignment.duration,
        "verdict": alignment.verdict,
        "made_with": dict(alignment.made_with),
        "text": alignment.text,
        "words": list(map(_stored_word, alignment.words)),
        "lines": [_stored(line, _LINE) for line in alignment.lines],
        "untranscribed": [_stored(part, _UNTRANSCRIBED) for part in alignment.untranscribed],
    }
    if alignment.source is not None:
        stored["source"] = alignment.source
    return stored | (alignment.extra or {}) | write_optional(alignment)


def _version_of(alignment: Alignment) -> int:
    """Return the lowest format version whose promises the result keeps."""
    times = [(word.start, word.end) for word in alignment.words if word.start is not None and word.end is not None]
    if all(before[1] <= after[0] for before, after in pairwise(times)):
        return 1
    return 3 if has_moves(alignment) else 2


def render(alignment: Alignment, request: Request) -> str:
    """Write the JSON with one record a line, so that results can be read, searched and compared as text."""
    parts = []
    for key, value in to_dict(alignment).items():
        if key in ("words", "lines", "untranscribed", "fillers") and value and isinstance(value, list):
            text = f"[\n  {_rows(value, request)}\n ]"
        else:
            text = dumps(value, request)
        parts.append(f" {dumps(key, request)}: {text}")
    return "{\n" + ",\n".join(parts) + "\n}\n"


def _rows(records: list[Any], request: Request) -> str:
    """Write each record on a line of its own. One call does them all, unless they hold phones."""
    has_phones = any(isinstance(record, dict) and isinstance(record.get("phones"), list) for record in records[:16])
    if has_phones or '"phones": [' in (text := dumps(records, request)):
        return ",\n  ".join([dumps(record, request) for record in records])
    # Inside a string the quote would be escaped, so this matches between records only.
    return text[1:-1].replace('}, {"', '},\n  {"')


def dumps(value: Any, request: Request) -> str:
    try:
        return _ENCODER.encode(value)
    except RecursionError:
        raise OutputError(f"{request.name}: the result is nested too deeply to be stored as JSON") from None
    except (TypeError, ValueError) as error:
        raise OutputError(f"{request.name}: the result cannot be stored as JSON: {error}") from error


def load(path: StrPath, quietly: bool = False) -> Alignment:
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise OutputError(f"{path}: cannot be read: {(error.strerror or str(error)).lower()}") from error
    return parse(content, path, quietly)


def parse(content: bytes, path: StrPath, quietly: bool = False) -> Alignment:
    """The result in a file's content. `path` is what a message calls it, and where its recording is sought from."""
    try:
        stored = json.loads(content)
    except json.JSONDecodeError as error:
        fault = f"line {error.lineno}: {syntax_fault(error)}"
        raise OutputError(f"{path}: is not a JSON result, or is cut short ({fault})") from error
    except UnicodeDecodeError as error:
        raise OutputError(f"{path}: is not a JSON result, or has been saved in another encoding than UTF-8") from error
    except RecursionError:
        raise OutputError(f"{path}: is not a JSON result: it is nested too deeply") from None
    except ValueError as error:
        raise OutputError(f"{path}: is not a JSON result") from error
    return from_stored(stored, path, quietly)


def from_stored(stored: Any, path: StrPath, quietly: bool = False) -> Alignment:
    """The result in what was parsed from the file at `path`."""
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if not _is_whole(version) or version < 1:
        raise OutputError(f"{path}: is not a result of this program: it has no valid format_version, which is a number")
    if version > FORMAT_VERSION:
        raise OutputError(f"{path}: has format_version {version}, and this program reads {FORMAT_VERSION}; upgrade it")
    try:
        result = _from_dict(stored, os.path.dirname(os.path.realpath(path)))
    except _Broken as error:
        raise OutputError(f"{path}: is a damaged result: {error}") from None
    misplaced = (word for word in result.words if result.text[word.char_start : word.char_end] != word.text)
    if not quietly and (edited := next(misplaced, None)):
        _log.warning(
            "%s: the word %s is not at its offsets in 'text', so some outputs will not show it; "
            "correct words in the editor (`align serve`), which changes both",
            path,
            excerpt(edited.text),
        )
    return result


def syntax_fault(error: ValueError) -> str:
    """The parser's cause, with names for what editors and people most often add to JSON."""
    if not isinstance(error, json.JSONDecodeError):
        return "a number is too long"
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if re.match(r",\s*[]}]", before[-1:] + rest[:100]) or "trailing comma" in error.msg:
        return "a comma comes before a closing bracket"
    if rest.startswith(("//", "/*", "#", "```")):
        return "JSON has no comments or fences"
    return error.msg.removesuffix(" at").lower()


def _is_whole(value: Any) -> TypeGuard[float]:
    """Tell whether a value is a whole number. R and MATLAB may write any number back with a point."""
    return type(value) is int or (type(value) is float and value.is_integer())


def _stored_word(word: Word) -> dict[str, Any]:
    """Do as `_stored` does, but faster."""
    stored = {
        "text": word.text,
        "start": word.start,
        "end": word.end,
        "confidence": word.confidence,
        "status": word.status,
        "char_start": word.char_start,
        "char_end": word.char_end,
    }
    if word.extra or word.heard or word.edited or word.phones or word.break_before:
        stored |= (word.extra or {}) | write_optional(word)
    return stored


def _stored(record: Line | Untranscribed, schema: _Schema) -> dict[str, Any]:
    stored = {
        key: value for key in schema if (value := getattr(record, key)) is not None or key not in _LEFT_OUT_IF_NULL
    }
    return stored | (record.extra or {}) | write_optional(record)


def _python_number(value: Any) -> Any:
    if hasattr(value, "item"):
        return value.item()
    raise TypeError(f"it holds a {type(value).__name__}")


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_python_number)


def _from_dict(stored: dict[str, Any], folder: str) -> Alignment:
    if _is_too_deep(stored):
        raise _Broken("it is nested too deeply")
    known = identity.read_identity(stored.get(identity.KEY), folder)
    if known.result:
        stored = {key: value for key, value in stored.items() if key != identity.KEY}
    fields = _fields(stored, _RESULT)
    if not 0 <= fields["duration"] < _LONGEST_S:
        raise _Broken("'duration' is not a length of time")
    del fields["format_version"]
    _check_source(fields["source"] or {})
    if code := re.fullmatch(r"\W*([a-z]{2,3})\W*", normalize("NFKC", fields["language"]).lower()):
        fields["language"] = code[1]  # It shapes subtitles, and is what people correct by hand.
    fields["made_with"] = fields["made_with"] or {}
    for key, record, schema in (
        ("words", Word, _WORD),
        ("lines", Line, _LINE),
        ("untranscribed", Untranscribed, _UNTRANSCRIBED),
    ):
        fields[key] = _records(key, fields[key] or [], record, schema, len(fields["text"]))
    return Alignment(**read_optional(Alignment, fields), identity=known)


def _is_too_deep(stored: dict[str, Any]) -> bool:
    level: list[Any] = [stored]
    for _ in range(_MAX_DEPTH):
        inner = chain.from_iterable(value.values() if type(value) is dict else value for value in level)
        level = [value for value in inner if type(value) in (dict, list)]
    return bool(level)


def _records(name: str, items: list[Any], record: type, schema: _Schema, n_chars: int) -> tuple[Any, ...]:
    records: list[Any] = []
    try:
        for item in items:
            fields = _fields(item, schema)
            start, end = fields["start"], fields["end"]
            if (start is None) != (end is None) or (start is not None and not 0 <= start <= end < _LONGEST_S):
                raise _Broken(f"it cannot start at {start} and end at {end}")
            if "char_start" in schema and not 0 <= fields["char_start"] <= fields["char_end"] <= n_chars:
                raise _Broken("its offsets lie outside 'text'; if that was edited, align it again")
            if fields.get("source"):
                _check_source(fields["source"])
            records.append(record(**read_optional(record, fields)))
    except _Broken as error:
        raise _Broken(f"{name}[{len(records)}]: {error}") from None
    return tuple(records)


def _check_source(source: dict[str, Any]) -> None:
    fields = _fields(source, _SOURCE)
    for row in fields["markup"] or ():
        if isinstance(row, list):
            row[:2] = [int(value) if _is_whole(value) else value for value in row[:2]]
    tables: list[tuple[Any, list[tuple[type, ...]]]] = [(fields["markup"] or [], [(int,), (int,), (str,)])]
    for tier in fields["tiers"] or ():
        _fields(tier, _TIER)
        n_times, key = (1, "points") if "points" in tier else (2, "intervals")
        tables.append((tier.get(key), [_NUMBER] * n_times + [(str,)]))
    tables.append(([[value] for value in (fields["fields"] or {}).values()], [(str,)]))
    whole = all(isinstance(rows, list) and all(_fits(row, types) for row in rows) for rows, types in tables)
    if not whole or any(source[key] is None for key in source.keys() & _SOURCE.keys()):  # empty keys are left out
        raise _Broken("'source' is malformed")


def _fits(row: Any, types: list[tuple[type, ...]]) -> bool:
    return isinstance(row, list) and len(row) == len(types) and all(map(isinstance, row, types))


def _fields(item: Any, schema: _Schema) -> dict[str, Any]:
    if not isinstance(item, dict):
        raise _Broken("it is not an object")
    fields = {}
    for key, types in schema.items():
        value = fields[key] = item.get(key)
        if types == (int,) and _is_whole(value):
            fields[key] = int(value)
        elif type(value) not in types:
            raise _Broken(f"{key!r} is missing" if value is None else f"{key!r} has the wrong type")
    if not item.keys() <= schema.keys():
        fields["extra"] = {key: value for key, value in item.items() if key not in schema}
    return fields
