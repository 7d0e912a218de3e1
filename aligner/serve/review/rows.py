"""What the list says of one result. Only the keys that this needs are read, which is ten times as fast as loading."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, NotRequired

from pydantic import Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from aligner.errors import OutputError
from aligner.formats.results import native

_WORDS_PER_S = 2.5  # to weigh untranscribed speech against words
_QUOTED = 120  # characters of its text
_OPENS_AS_RESULT = re.compile(rb'\W*"format_version"')
_Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


@dataclass(frozen=True, slots=True)
class Row:
    """`doubt` is the share of the words and speech that nobody has vouched for. A damaged result has an `error`.

    `made` is the digest of the result as it was made, which no correction changes.
    """

    name: str
    verdict: str
    doubt: float = 1.0
    confidence: float = 0.0
    duration_s: float = 0.0
    uncertain: int = 0
    unspoken: int = 0
    untranscribed: int = 0
    edited: int = 0
    reviewed: bool = False
    text: str = ""
    error: str = ""
    made: str | None = None


class _Word(TypedDict):
    status: str
    start: _Seconds | None
    confidence: _Seconds | None
    edited: NotRequired[Any]


class _Speech(TypedDict):
    start: _Seconds
    end: _Seconds


class _Stored(TypedDict):
    format_version: Annotated[int, Field(ge=1, le=native.FORMAT_VERSION)]
    verdict: str
    duration: _Seconds
    text: str
    words: list[_Word]
    untranscribed: list[_Speech]
    reviewed: NotRequired[Any]
    identity: NotRequired[Any]


_READER = TypeAdapter(_Stored)


def read_row(name: str, content: bytes) -> Row | None:
    """Describe the result in a file's content. None for JSON that is no result, such as a manifest or Whisper's."""
    try:
        return _row(name, _READER.validate_json(content, strict=True))
    except ValidationError:
        if b'"format_version"' not in content.replace(b"\0", b""):
            return None
    try:  # The loader takes more, such as a byte order mark, and says what is wrong with the rest.
        return _row(name, native.parse(content, name, quietly=True).to_dict())
    except OutputError as error:
        cause = str(error).removeprefix(f"{name}: ")
        return Row(name, "damaged", error=cause) if _OPENS_AS_RESULT.match(content[:100]) else None


def _row(name: str, stored: Any) -> Row:
    words = [word for word in stored["words"] if word["status"] != "note"]
    timed = [word for word in words if word["start"] is not None]
    edited = [word for word in stored["words"] if word.get("edited") is True]
    uncertain = len(timed) - [word["status"] for word in timed].count("aligned")
    unspoken = len(words) - len(timed) - sum(word["start"] is None and word["status"] != "note" for word in edited)
    heard = _WORDS_PER_S * sum(part["end"] - part["start"] for part in stored["untranscribed"])
    identity = stored.get("identity")
    is_silent = not (words or heard) and stored["verdict"] != "mismatch"
    return Row(
        name,
        "no speech" if is_silent else stored["verdict"],
        doubt=(uncertain + unspoken + heard) / max(len(words) + heard, 1),
        confidence=sum([word["confidence"] or 0 for word in timed]) / max(len(timed), 1),
        duration_s=stored["duration"],
        uncertain=uncertain,
        unspoken=unspoken,
        untranscribed=len(stored["untranscribed"]),
        edited=len(edited),
        reviewed=stored.get("reviewed") is True,
        text=" ".join(stored["text"][:_QUOTED].split()) + ("…" if len(stored["text"]) > _QUOTED else ""),
        made=str(identity.get("result")) if isinstance(identity, dict) else None,
    )
