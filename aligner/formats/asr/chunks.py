"""The result of a transformers pipeline: a text, and perhaps chunks of it that are words or whole segments."""

from collections.abc import Mapping, Sequence
from typing import Any

from aligner.errors import TranscriptError
from aligner.formats.asr.records import parts_of
from aligner.formats.asr.segments import AlignSegments, Piece, grouped, time_segments
from aligner.text.words import plain_words

_WORDS_IN_A_SEGMENT = 1.5  # on average, at least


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
        changes = [{"timestamp": (p.start, p.end), "words": [_chunk(word) for word in p.words]} for p in timed]
    else:
        # Whisper's chunks carry their spaces, and those of a CTC model do not.
        joint = "" if "".join(piece.text for piece in pieces).split() == text.split() else " "
        timed = time_segments(list(grouped(pieces, joint)), language, align_segments)
        changes = [{"timestamp": (word.start, word.end)} for segment in timed for word in segment.words]
    return {**result, "chunks": [{**chunk, **change} for chunk, change in zip(chunks, changes, strict=True)]}


def _piece(chunk: Any, number: int) -> Piece:
    if not (isinstance(chunk, Mapping) and isinstance(chunk.get("text"), str)):
        raise TranscriptError(f"the result to retime: chunk {number} has no 'text'")
    times = chunk.get("timestamp")
    start, end = times if isinstance(times, Sequence) and len(times) == 2 else (None, None)
    return Piece.of(chunk["text"], start, end)


def _chunk(word: Piece) -> dict[str, Any]:
    return {"text": word.text, "timestamp": (word.start, word.end)}
