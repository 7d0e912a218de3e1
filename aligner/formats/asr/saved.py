"""Give an engine's saved result back as `retime` would, from a result of ours that was made from its text.

Ours may have been corrected since. The engine's records then get the corrected words, and keep their other fields.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, TypeGuard

from aligner.errors import OutputError, TranscriptError
from aligner.formats.asr.reader import load_json
from aligner.formats.asr.retime import retime
from aligner.formats.asr.units import letters_of, places_in
from aligner.result import Alignment, words_by_line

Record = dict[str, Any]
_SEGMENTS = ("segments", "transcription", "chunks")


def retimed_document(document: str, result: Alignment, name: str) -> str:
    """Write an engine's saved JSON again with the result's times. `name` is what an error calls the output."""

    def align_segments(segments: Sequence[tuple[Any, Any, str]], language: str | None) -> Alignment:
        return _with_offsets_in(result, "\n".join(text for *_, text in segments))

    try:
        retimed = retime(_with_text(load_json(document, "the result's 'source'"), result.text), align_segments)
    except TranscriptError as error:
        raise OutputError(f"{name}: {error}") from None
    if isinstance(retimed, dict) and "segments" in retimed:  # a reader of Whisper's JSON expects these too
        retimed.setdefault("text", "".join(map(_text_of, retimed["segments"] or ())))
        retimed.setdefault("language", result.language)
    return json.dumps(retimed, ensure_ascii=False) + "\n"


def _with_offsets_in(result: Alignment, text: str) -> Alignment:
    """The result's words and lines, in a text that has them with other spaces and line ends."""
    edges = [0, *(at for word in result.words for at in (word.char_start, word.char_end)), len(result.text)]
    places = places_in(text, [result.text[a:b] for a, b in pairwise(edges)])[1::2]
    words = (
        replace(word, char_start=a, char_end=b) for word, (a, b) in zip(result.words, places, strict=True) if a < b
    )
    lines = (
        replace(line, char_start=places[own[0]][0], char_end=places[own[-1]][1])
        for line, own in zip(result.lines, words_by_line(result), strict=True)
        if own
    )
    # The command has its own way to say `mismatch`.
    return replace(result, text=text, words=tuple(words), lines=tuple(lines), verdict="")


def _with_text(stored: Any, text: str) -> Any:
    if isinstance(stored, list):
        return _segments_with_text(stored, text)
    if not isinstance(stored, dict):
        return stored
    changes: Record = {
        key: _segments_with_text(stored[key], text) for key in _SEGMENTS if _are_records(stored.get(key))
    }
    if _are_records(stored.get("words")):
        changes["words"] = _words_with_text(stored["words"], text)
    if isinstance(stored.get("text"), str) and any(stored[key] != new for key, new in changes.items()):
        changes["text"] = _spaced_like(stored["text"], text)
    return stored | changes


def _segments_with_text(segments: list[Record], text: str) -> list[Record]:
    """Share the new text out among the segments, and leave out those whose words have all been removed."""
    kept = []
    for segment, (first, after) in zip(segments, places_in(text, list(map(_text_of, segments))), strict=True):
        old, new = _text_of(segment), text[first:after]
        if "".join(old.split()) != "".join(new.split()):
            if not new:
                continue
            segment = {key: value for key, value in _retyped(segment, new).items() if key != "chars"}
        if _are_records(words := segment.get("words")):
            segment = segment | {"words": _words_with_text(words, new, with_marks=old != _text_of(segment))}
        kept.append(segment)
    return kept


def _words_with_text(words: list[Record], text: str, with_marks: bool = False) -> list[Record]:
    """Fit the words to a new text, by letters alone unless `with_marks`. A new one has its neighbour's other fields."""
    olds = list(map(_text_of, words))
    if not with_marks and letters_of("".join(olds)) == letters_of(text):
        return words
    kept = []
    for word, old, (first, after) in zip(words, olds, places_in(text, olds), strict=True):
        new = text[first:after]
        is_same = old.split() == new.split() if with_marks else letters_of(old) == letters_of(new)
        kept += [word] if is_same else [_retyped(word, part) for part in new.split()]
    return kept


def _are_records(value: Any) -> TypeGuard[list[Record]]:
    return isinstance(value, list) and bool(value) and all(isinstance(one, dict) for one in value)


def _key_of(record: Record) -> str:
    return "word" if isinstance(record.get("word"), str) else "text"


def _text_of(record: Any) -> str:
    text = record.get(_key_of(record)) if isinstance(record, dict) else None
    return text if isinstance(text, str) else ""


def _retyped(record: Record, text: str) -> Record:
    return record | {_key_of(record): _spaced_like(_text_of(record), text)}


def _spaced_like(old: str, new: str) -> str:
    """Put the new text on one line, with the space that the old text opened with."""
    return (" " if old[:1].isspace() else "") + " ".join(new.split())
