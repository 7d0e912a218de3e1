"""What a writer is given besides the result."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from aligner.errors import OutputError, option

if TYPE_CHECKING:
    from aligner import result
    from aligner.audio.read import Recording

# A recording that is already open can be one channel of a file.
Audio: TypeAlias = "result.Audio | Recording"
SPEAKER_MARKS = ("dash", "name", "none")


@dataclass(frozen=True)
class Subtitles:
    """How text is cut into cues. `max_chars` is for one line; None picks what suits the language.

    `speaker_marks` shows a change of speaker by a "dash", by "name" or not at all ("none"); None picks.
    `syllables` is for the formats with tiers instead, and adds one of syllables.
    """

    max_chars: int | None = None
    max_lines: int = 2
    max_seconds: float = 7.0
    word_cues: bool = False
    fps: float | None = None
    drop_notes: bool = False
    syllables: bool = False
    speaker_marks: str | None = None

    def __post_init__(self) -> None:
        for name in ("max_chars", "max_lines", "max_seconds"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise OutputError(f"{option(name)} must be more than zero, not {value}")
        if self.speaker_marks not in (None, *SPEAKER_MARKS):
            raise OutputError(f"{option('speaker_marks')} must be dash, name or none, not {self.speaker_marks!r}")
        if self.fps is not None and not 1 <= self.fps <= 1000:
            raise OutputError(f"{option('fps')} must be from 1 to 1000, not {self.fps}")


@dataclass(frozen=True)
class Request:
    """What a writer needs besides the result. `name` is what errors and warnings call the output."""

    name: str
    audio: Audio = None
    subtitles: Subtitles = Subtitles()
    sample_rate: int | None = None  # of `audio`, if that is samples
    folder: str | None = None  # of the output, if that is a file
