"""Give another engine's result back with our times. Engines are known by their results' shape, and never imported."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any, TypeGuard

from aligner.errors import TranscriptError
from aligner.interop.chunks import retime_chunks
from aligner.interop.segments import AlignSegments
from aligner.interop.whisper_family import field, retime_result, retime_segments


def retime(asr_result: Any, align_segments: AlignSegments) -> Any:
    """A copy of `asr_result` with new times. A generator of segments is used up, and comes back as a list.

    `align_segments` takes (start, end, text) triples and a language, and aligns the texts joined by line ends.
    """
    if isinstance(asr_result, Mapping):
        if _is_series(segments := asr_result.get("segments")):
            whole = asr_result if isinstance(segments, list) else {**asr_result, "segments": list(segments)}
            return retime_result(deepcopy(whole), align_segments)
        if isinstance(asr_result.get("text"), str) or isinstance(asr_result.get("chunks"), list):
            return retime_chunks(deepcopy(asr_result), align_segments)
    elif _is_series(asr_result):
        parts = list(asr_result)
        if len(parts) == 2 and field(parts[0], "text") is None and _is_series(parts[0]):  # faster-whisper's pair
            segments, info = parts
            return retime_segments(deepcopy(list(segments)), field(info, "language"), align_segments), info
        if not any(field(part, key) is not None for part in parts for key in ("chunks", "segments", "timestamp")):
            timed = retime_segments(deepcopy(parts), None, align_segments)
            return tuple(timed) if isinstance(asr_result, tuple) else timed
    raise TranscriptError(
        "retime takes one recording's whole result from openai-whisper, faster-whisper, WhisperX or transformers, "
        f"and this {type(asr_result).__name__} is none; `align` takes plain text"
    )


def _is_series(value: Any) -> TypeGuard[Iterable[Any]]:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
