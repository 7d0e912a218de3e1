"""What an alignment says: words, lines and untranscribed speech, with times in seconds."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Word:
    """`Alignment.text[char_start:char_end]`, and when it is spoken.

    `status` is "aligned", "uncertain", "unspoken" or "note". The last two have no times.
    """

    text: str
    start: float | None
    end: float | None
    confidence: float | None
    status: str
    char_start: int
    char_end: int


@dataclass(frozen=True, slots=True)
class Line:
    """A line of the transcript or a subtitle cue. `source` keeps what is needed to write the cue again."""

    text: str
    start: float | None
    end: float | None
    char_start: int
    char_end: int
    speaker: str | None = None
    source: dict[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class Untranscribed:
    """Speech that the transcript leaves out, and what was heard there."""

    start: float
    end: float
    text: str


@dataclass(frozen=True)
class Alignment:
    """The result for one recording. `verdict` is "match", "partial" or "mismatch"."""

    audio: str | None
    language: str
    duration: float
    verdict: str
    made_with: dict[str, Any]
    text: str
    words: tuple[Word, ...] = field(repr=False)
    lines: tuple[Line, ...] = field(repr=False)
    untranscribed: tuple[Untranscribed, ...] = ()
    source: dict[str, Any] | None = field(default=None, repr=False)
