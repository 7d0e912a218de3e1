"""The JSON of Whisper and its relatives (faster-whisper, WhisperX, whisper.cpp, transformers), and our own."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from aligner.errors import TranscriptError
from aligner.formats.source import Cue, join_cues
from aligner.text.scripts import continue_words, is_unspaced
from aligner.text.transcript import Transcript, with_plain_line_ends

_LISTS = ("segments", "transcription", "chunks", "lines", "utterances")
_RETIMED = ("segments", "transcription", "chunks", "words")
_COMMENTS = re.compile(r"\A(?:\s*//.*\n)+")
_ENDS_LINE = re.compile(r"[.?!。？！][\"”’」)]*$")
_LONGEST_LINE = 200


def is_json(text: str) -> bool:
    return bool(re.match(r'[\s\[]*\{\s*"[^"\n]*"\s*:', _without_comments(text)))


def read_json(text: str, name: str) -> Transcript:
    """Read a transcript from JSON. An engine's result is kept whole in `source`, to be given back with new times."""
    data = load_json(text, name)
    transcript = _transcript_of(data, name)
    if isinstance(data, list) or ("format_version" not in data and any(data.get(key) for key in _RETIMED)):
        return replace(transcript, source={"format": "asr", "document": text})
    return transcript


def _transcript_of(data: Any, name: str) -> Transcript:
    record = data if isinstance(data, dict) else {"segments": data}
    items: list[Any] = next((record[key] for key in _LISTS if isinstance(record.get(key), list) and record[key]), [])
    whole = _text(record)
    if not items and whole is None and isinstance(record.get("words"), list):
        items = record["words"]
    texts = [own for own in map(_text, items) if own is not None]
    if 0 < len(texts) < len(items):
        number = next(n for n, item in enumerate(items, 1) if _text(item) is None)
        raise TranscriptError(f'{name}: segment {number} has no "text"')
    if len(texts) < len(items) or not (texts or whole is not None or record.get("segments") == []):
        raise TranscriptError(f'{name}: this JSON is no transcript; it needs "text", or "segments" that each have it')
    # With word times, transformers makes a chunk of each word.
    if whole and not any(" " in text.strip() for text in texts) and (not texts or "chunks" in record):
        return Transcript.plain(whole.strip(), name)
    speakers = [str(who) if isinstance(who := item.get("speaker"), str | int) else None for item in items]
    if "transcription" in record or all("word" in item for item in items):
        return join_cues(_from_pieces(texts, speakers), name)
    return join_cues((Cue(text.strip(), speaker=speaker) for text, speaker in zip(texts, speakers, strict=True)), name)


def _from_pieces(pieces: Sequence[str], speakers: Sequence[str | None]) -> Iterator[Cue]:
    """Join the pieces of whisper.cpp's `--max-len`, cut between any two tokens. Single words make a line a sentence."""
    are_single = sum(" " not in piece.strip() and not (is_unspaced(piece) and len(piece) > 4) for piece in pieces)
    line, speaker = "", None
    for piece, continues, who in zip(pieces, continue_words(pieces), speakers, strict=True):
        goes_on = are_single > 0.8 * len(pieces) and who == speaker and not _ENDS_LINE.search(line[-3:])
        if not (line and (continues or (goes_on and len(line) < _LONGEST_LINE))):
            yield Cue(line.strip(), speaker=speaker)
            line, speaker = piece, who
        elif continues or piece[0].isspace() or not any(map(str.isalnum, piece)) or is_unspaced(piece):
            line += piece
        else:
            line += f" {piece}"
    yield Cue(line.strip(), speaker=speaker)


def _without_comments(text: str) -> str:
    """Drop the comments at the top. Their line ends stay, so that errors give the right line."""
    return _COMMENTS.sub(lambda found: "\n" * found[0].count("\n"), text, count=1)


def load_json(text: str, name: str) -> Any:
    text = _without_comments(text)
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
    except RecursionError:
        raise TranscriptError(f"{name}: this JSON is nested too deeply to be a transcript") from None
    except ValueError:
        raise TranscriptError(f"{name}: this JSON is no transcript") from None


def _text(item: Any) -> str | None:
    text = item.get("text", item.get("word")) if isinstance(item, dict) else None
    # An escape can spell half of a character, which could never be written out again.
    return with_plain_line_ends(re.sub("[\ud800-\udfff]", "", text)) if isinstance(text, str) else None
