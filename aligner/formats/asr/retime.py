"""Give another engine's result back with our times. Engines are known by their results' shape, and never imported."""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from typing import Any, TypeGuard

from aligner.errors import TranscriptError
from aligner.formats.asr import whisper_cpp
from aligner.formats.asr.openai_api import retime_verbose, with_words_as_in_segments
from aligner.formats.asr.records import changed, field, has_field, parts_of
from aligner.formats.asr.segments import AlignSegments, Piece, grouped, time_segments
from aligner.formats.asr.whisper_family import retime_result, retime_segments
from aligner.text.words import plain_words

_ENGINES = (
    "openai-whisper, faster-whisper, WhisperX, stable-ts, whisper-timestamped, whisper.cpp, transformers "
    "or OpenAI's API (as verbose_json)"
)
_WORDS_IN_A_SEGMENT = 1.5  # on average, at least


def retime(asr_result: Any, align_segments: AlignSegments) -> Any:
    """A copy of `asr_result` with new times. A generator of segments is used up, and comes back as a list.

    `align_segments` takes (start, end, text) triples and a language, and aligns the texts joined by line ends.
    """
    if isinstance(asr_result, Mapping) or has_field(asr_result, "segments"):
        timed = _retime_record(asr_result, align_segments)
    else:
        timed = _retime_series(asr_result, align_segments) if _is_series(asr_result) else None
    if timed is None:
        raise TranscriptError(
            f"retime takes one recording's whole result from {_ENGINES}, "
            f"and this {type(asr_result).__name__} is none; `align` takes plain text"
        )
    return timed


def _retime_record(result: Any, align_segments: AlignSegments) -> Any:
    if _is_series(segments := field(result, "segments")) and not isinstance(segments, list):
        result = changed(result, segments=list(segments))
    result = _copied(result)
    segments, words = field(result, "segments"), field(result, "words")
    if isinstance(transcription := field(result, "transcription"), list):
        language = field(field(result, "result"), "language")
        return changed(result, transcription=whisper_cpp.retime_transcription(transcription, language, align_segments))
    is_api_object = has_field(result, "words") and not isinstance(result, Mapping)
    if isinstance(segments, list) and (any(field(s, "words") for s in segments) or not (words or is_api_object)):
        timed = retime_result(result, align_segments)
        # Some servers that stand in for the API give the words in both places.
        return with_words_as_in_segments(timed, align_segments) if words else timed
    if words or is_api_object:
        return retime_verbose(result, align_segments)
    has_text = isinstance(field(result, "text"), str) or isinstance(field(result, "chunks"), list)
    return retime_chunks(result, align_segments) if has_text and isinstance(result, Mapping) else None


def _retime_series(series: Iterable[Any], align_segments: AlignSegments) -> Any:
    if hasattr(series, "model_copy"):  # A pydantic model iterates over its fields.
        return None
    parts = list(series)
    if len(parts) == 2 and field(parts[0], "text") is None and _is_series(parts[0]):  # faster-whisper's pair
        segments, info = parts
        return retime_segments(_copied(list(segments)), field(info, "language"), align_segments), info
    if any(field(part, key) is not None for part in parts for key in ("chunks", "segments", "timestamp")):
        return None
    retime_all = whisper_cpp.retime_transcription if any(map(whisper_cpp.is_segment, parts)) else retime_segments
    timed = retime_all(_copied(parts), None, align_segments)
    return tuple(timed) if isinstance(series, tuple) else timed


def _copied(value: Any) -> Any:
    try:
        return deepcopy(value)
    except RecursionError:
        raise TranscriptError("the result to retime is nested too deeply; give one recording's result") from None


def _is_series(value: Any) -> TypeGuard[Iterable[Any]]:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def retime_chunks(result: Mapping[str, Any], align_segments: AlignSegments) -> dict[str, Any]:
    chunks, text = parts_of(result, "the result", "chunks"), result.get("text")
    text = text if isinstance(text, str) else ""
    if not chunks:
        (whole,) = time_segments([Piece(text, None, None)], None, align_segments)
        return {**result, "chunks": [_chunk(word) for word in whole.words]}
    pieces = [_piece(chunk, i) for i, chunk in enumerate(chunks)]
    languages = {chunk["language"] for chunk in chunks if isinstance(chunk.get("language"), str)}
    language = languages.pop() if len(languages) == 1 else None
    if sum(len(plain_words(piece.text)) for piece in pieces) >= _WORDS_IN_A_SEGMENT * len(pieces):
        timed = time_segments(pieces, language, align_segments)
        changes = [
            {"timestamp": (p.start, p.end), "words": [_chunk(word) for word in p.words], **p.named} for p in timed
        ]
    else:
        # Whisper's chunks carry their spaces, and those of a CTC model do not.
        joint = "" if "".join(piece.text for piece in pieces).split() == text.split() else " "
        timed = time_segments(list(grouped(pieces, joint)), language, align_segments)
        changes = [{"timestamp": (word.start, word.end), **word.named} for segment in timed for word in segment.words]
    return {**result, "chunks": [{**chunk, **change} for chunk, change in zip(chunks, changes, strict=True)]}


def _piece(chunk: Any, number: int) -> Piece:
    if not (isinstance(chunk, Mapping) and isinstance(chunk.get("text"), str)):
        raise TranscriptError(f"the result to retime: chunk {number} has no 'text'")
    times = chunk.get("timestamp")
    start, end = times if isinstance(times, Sequence) and len(times) == 2 else (None, None)
    return Piece.of(chunk["text"], start, end)


def _chunk(word: Piece) -> dict[str, Any]:
    return {"text": word.text, "timestamp": (word.start, word.end), **word.named}
