"""The results of openai-whisper, faster-whisper and WhisperX: segments that may hold words.

Their records are dictionaries, dataclasses or, in faster-whisper before 1.1, named tuples.
"""

import copy
import sys
from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass, replace
from types import SimpleNamespace
from typing import Any

from aligner.errors import TranscriptError
from aligner.interop.segments import AlignSegments, Piece, time_segments
from aligner.interop.units import Clock, Unit, locate


def retime_result(result: Mapping[str, Any], align_segments: AlignSegments) -> Any:
    """Of the dictionaries with segments, only WhisperX's has no text of its own."""
    whisperx = "word_segments" in result or "text" not in result
    segments = retime_segments(list(result["segments"]), result.get("language"), align_segments, whisperx)
    if not whisperx:
        return _with(result, segments=segments)
    return _with(result, segments=segments, word_segments=[w for one in segments for w in field(one, "words")])


def retime_segments(
    segments: Sequence[Any], language: str | None, align_segments: AlignSegments, whisperx: bool = False
) -> list[Any]:
    pieces = [
        _piece(segment, "text", f"segment {i}", [_piece(w, "word", f"a word of segment {i}") for w in _words(segment)])
        for i, segment in enumerate(segments)
    ]
    timed = time_segments(pieces, language, align_segments)
    return [_rebuilt(segment, piece, whisperx) for segment, piece in zip(segments, timed, strict=True)]


def field(record: Any, name: str) -> Any:
    return record.get(name) if isinstance(record, Mapping) else getattr(record, name, None)


def _words(segment: Any) -> Sequence[Any]:
    return field(segment, "words") or ()


def _piece(record: Any, key: str, name: str, words: Sequence[Piece] = ()) -> Piece:
    if not isinstance(text := field(record, key), str):
        raise TranscriptError(f"the result to retime: {name} has no {key!r}; give one recording's result")
    return Piece.of(text, field(record, "start"), field(record, "end"), words)


def _rebuilt(segment: Any, piece: Piece, whisperx: bool) -> Any:
    if old := _words(segment):
        words = [_with(word, start=new.start, end=new.end) for word, new in zip(old, piece.words, strict=True)]
    else:
        words = [_new_word(segment, word, whisperx) for word in piece.words]
    changes = {"start": piece.start, "end": piece.end, "words": words}
    if chars := field(segment, "chars"):
        changes["chars"] = _moved_chars(chars, piece)
    return _with(segment, **changes)


def _new_word(segment: Any, word: Piece, whisperx: bool) -> Any:
    if whisperx:
        return {"word": word.text.strip(), "start": word.start, "end": word.end, "score": word.confidence}
    values = {"word": word.text, "start": word.start, "end": word.end, "probability": word.confidence}
    if isinstance(segment, Mapping):
        return values
    # faster-whisper defines Word beside Segment.
    return getattr(sys.modules.get(type(segment).__module__), "Word", SimpleNamespace)(**values)


def _moved_chars(chars: Sequence[dict[str, Any]], segment: Piece) -> list[dict[str, Any]]:
    """WhisperX's characters have to stay inside their words, so they share each word's new time."""
    text = "".join(char["char"] for char in chars)
    places = locate([word.text for word in segment.words], text)
    if not places or len(text) != len(chars) or segment.end is None:
        return list(chars)
    words = [(*place, w.start or 0.0, w.end or 0.0) for place, w in zip(places, segment.words, strict=True)]
    spans = Clock(text, words, segment.end).spans([Unit(i, i + 1, 0) for i in range(len(text))])
    return [
        _with(char, start=start, end=end) if "start" in char else char
        for char, (start, end) in zip(chars, spans, strict=True)
    ]


def _with(record: Any, **changes: Any) -> Any:
    """A record of the same type, with some fields changed."""
    if isinstance(record, dict):
        changed = copy.copy(record)
        changed.update(changes)
        return changed
    if isinstance(record, Mapping):
        return {**record, **changes}
    if hasattr(record, "_replace"):
        return record._replace(**{name: value for name, value in changes.items() if name in record._fields})
    if is_dataclass(record) and not isinstance(record, type) and changes.keys() <= record.__dataclass_fields__.keys():
        return replace(record, **changes)
    changed = copy.copy(record)
    vars(changed).update(changes)
    return changed
