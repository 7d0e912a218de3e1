"""The JSON of Whisper and its relatives (faster-whisper, WhisperX, whisper.cpp, transformers), and our own."""

import json
import re
from typing import Any

from aligner.errors import TranscriptError
from aligner.text.source import Cue, join_cues
from aligner.text.transcript import Transcript, with_plain_line_ends

_LISTS = ("segments", "transcription", "chunks", "lines")


def is_json(text: str) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', text))


def read_json(text: str, name: str) -> Transcript:
    data = _load(text, name)
    record = data if isinstance(data, dict) else {"segments": data}
    items: list[Any] = next((record[key] for key in _LISTS if isinstance(record.get(key), list) and record[key]), [])
    texts = [_text(item) for item in items]
    whole = _text(record)
    if None in texts or not (texts or whole is not None or record.get("segments") == []):
        raise TranscriptError(f'{name}: this JSON is no transcript; it needs "text", or "segments" that each have it')
    # With word times, transformers makes a chunk of each word.
    if whole and not any(" " in text for text in texts if text) and (not texts or "chunks" in record):
        return Transcript.plain(whole, name)
    speakers = [None if item.get("speaker") is None else str(item["speaker"]) for item in items]
    return join_cues((Cue(text or "", speaker=speaker) for text, speaker in zip(texts, speakers, strict=True)), name)


def _load(text: str, name: str) -> Any:
    try:
        try:
            return json.loads(text, strict=False)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            first_error = error
        try:  # JSON Lines: a segment on each line.
            return [json.loads(line) for line in text.split("\n") if line.strip()]
        except json.JSONDecodeError:
            raise first_error from None
    except json.JSONDecodeError as error:
        raise TranscriptError(f"{name}: the JSON is broken at line {error.lineno}: {error.msg}") from None
    except (RecursionError, ValueError):
        raise TranscriptError(f"{name}: this JSON is no transcript") from None


def _text(item: Any) -> str | None:
    if not (isinstance(item, dict) and isinstance(item.get("text"), str)):
        return None
    # An escape can spell half of a character, which could never be written out again.
    return with_plain_line_ends(re.sub("[\ud800-\udfff]", "", item["text"])).strip()
