"""The JSON that `whisper --word_timestamps True` writes, for programs that read it.

A transcript that was an engine's result goes back in its own structure instead.
"""

import math
import zlib
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from aligner.base.strings import squeeze
from aligner.formats.request import Request
from aligner.formats.results.native import dumps
from aligner.formats.results.order import with_lines_as_spoken
from aligner.formats.subtitles.breaks import Breaker, chunks_of
from aligner.result import Alignment, words_by_line

# Whisper's segments are a sentence or two, and never outlast its window.
_MAX_CHARS, _MAX_SECONDS = 200, 30.0
_FRAMES_PER_S = 100
_UNSPACED = ("zh", "ja", "th", "lo", "my", "yue")


def render(alignment: Alignment, request: Request) -> str:
    source = alignment.source or {}
    if source.get("format") == "asr" and isinstance(source.get("document"), str):
        from aligner.formats.asr.saved import retimed_document

        return retimed_document(source["document"], alignment, request.name)
    as_spoken = with_lines_as_spoken(alignment)
    segments = [_segment(number, *sentence) for number, sentence in enumerate(_sentences(as_spoken))]
    text = "".join(segment["text"] for segment in segments)
    return dumps({"text": text, "segments": segments, "language": alignment.language}, request) + "\n"


def _sentences(alignment: Alignment) -> Iterator[tuple[list[dict[str, Any]], str | None]]:
    """The timed words of each segment, and its speaker. As in Whisper, a word carries the space before it."""
    for line, indices in zip(alignment.lines, words_by_line(alignment), strict=True):
        words = alignment.words[indices.start : indices.stop]
        if all(word.start is None for word in words):
            continue
        chunks = chunks_of(alignment.text, line, words)
        spaced = [alignment.language not in _UNSPACED]
        spaced += [a.end < b.start for a, b in pairwise(chunks)]
        for first, stop in Breaker(alignment, chunks, _MAX_CHARS, 1, _MAX_SECONDS).cues():
            timed = [
                {
                    "word": " " * space + squeeze(alignment.text[chunk.start : chunk.end]),
                    "start": chunk.word.start,
                    "end": chunk.word.end,
                    "probability": 1.0 if chunk.word.confidence is None else chunk.word.confidence,
                }
                for chunk, space in zip(chunks[first:stop], spaced[first:stop], strict=True)
                if chunk.word.start is not None
            ]
            if timed:
                yield timed, line.speaker


def _segment(number: int, words: list[dict[str, Any]], speaker: str | None) -> dict[str, Any]:
    """Make a segment in Whisper's form, with `speaker` where WhisperX has it."""
    text = "".join(word["word"] for word in words)
    encoded = text.strip().encode(errors="replace")
    named = {"speaker": speaker} if speaker else {}
    return {
        "id": number,
        "seek": int(words[0]["start"] * _FRAMES_PER_S),
        "start": words[0]["start"],
        "end": words[-1]["end"],
        "text": text,
        "tokens": [],
        "temperature": 0.0,
        "avg_logprob": round(sum(math.log(max(word["probability"], 1e-6)) for word in words) / len(words), 4),
        "compression_ratio": round(len(encoded) / len(zlib.compress(encoded)), 4),
        "no_speech_prob": 0.0,
        "words": [word | named for word in words],
        **named,
    }
