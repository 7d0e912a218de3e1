"""Segments that may hold words: openai-whisper, faster-whisper, WhisperX, stable-ts and whisper-timestamped."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from aligner.formats.asr.records import changed, field, new_word, parts_of, piece_of
from aligner.formats.asr.segments import AlignSegments, Piece, time_segments
from aligner.formats.asr.units import Clock, Unit, locate

_HESITATION = "[*]"  # whisper-timestamped's word for one, which is not in the segment's text


def retime_result(result: Any, align_segments: AlignSegments) -> Any:
    """Retime a result that has segments. Of the dictionaries, only WhisperX's has no text of its own."""
    whisperx = isinstance(result, Mapping) and ("word_segments" in result or "text" not in result)
    segments = retime_segments(field(result, "segments"), field(result, "language"), align_segments, whisperx)
    if whisperx:
        return changed(result, segments=segments, word_segments=[w for one in segments for w in field(one, "words")])
    result = changed(result, segments=segments)
    if hasattr(result, "reassign_ids"):  # In stable-ts, a copied word or segment has lost its link to what holds it.
        result.reassign_ids()
    return result


def retime_segments(
    segments: Sequence[Any], language: str | None, align_segments: AlignSegments, whisperx: bool = False
) -> list[Any]:
    pieces = [_piece(segment, f"segment {i}") for i, segment in enumerate(segments)]
    timed = time_segments(pieces, language, align_segments)
    if any(field(word, "word") is None for segment in segments for word in field(segment, "words") or ()):
        keys = ("text", "confidence")  # whisper-timestamped's
    else:
        keys = ("word", "score" if whisperx else "probability")
    return [_rebuilt(segment, piece, *keys) for segment, piece in zip(segments, timed, strict=True)]


def _piece(segment: Any, called: str) -> Piece:
    words = [piece_of(word, f"a word of {called}", "word", "text") for word in parts_of(segment, called, "words")]
    own = tuple(replace(word, text="") if word.text == _HESITATION else word for word in words)
    return replace(piece_of(segment, called, "text"), words=own)


def _rebuilt(segment: Any, piece: Piece, text_key: str, confidence_key: str) -> Any:
    if old := field(segment, "words"):
        words = [changed(word, start=new.start, end=new.end) for word, new in zip(old, piece.words, strict=True)]
    else:
        words = [_new_word(segment, word, text_key, confidence_key) for word in piece.words]
    words = [changed(word, **new.named) if new.speaker else word for word, new in zip(words, piece.words, strict=True)]
    changes = {"words": words, "start": piece.start, "end": piece.end, **piece.named}
    if chars := field(segment, "chars"):
        changes["chars"] = _moved_chars(chars, piece)
    return changed(segment, **changes)


def _new_word(segment: Any, word: Piece, text_key: str, confidence_key: str) -> Any:
    """Make a word in the engine's form. Only those that give a probability keep the space before it."""
    text = word.text if confidence_key == "probability" else word.text.strip()
    values = {text_key: text, "start": word.start, "end": word.end, confidence_key: word.confidence}
    return new_word(segment, ["Word", "WordTiming"], **values)


def _moved_chars(chars: Sequence[dict[str, Any]], segment: Piece) -> list[dict[str, Any]]:
    """Retime WhisperX's characters. They have to stay inside their words, so they share each word's new time."""
    text = "".join(char["char"] for char in chars)
    places = locate([word.text for word in segment.words], text)
    if not places or len(text) != len(chars) or segment.end is None:
        return list(chars)
    words = [(*place, w.start or 0.0, w.end or 0.0) for place, w in zip(places, segment.words, strict=True)]
    spans = Clock(text, words, segment.end).spans([Unit(i, i + 1, 0) for i in range(len(text))])
    return [
        changed(char, start=start, end=end) if "start" in char else char
        for char, (start, end) in zip(chars, spans, strict=True)
    ]
