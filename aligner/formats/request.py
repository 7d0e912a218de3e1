"""What a writer is given besides the result."""

import math
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from aligner.errors import OutputError, option
from aligner.formats.subtitles import appearance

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
    `short_captions` shows a few words at a time. The fields after it are for ASS: `font_size` is in the video's pixels,
    `highlight` is the colour of a spoken word, and `style` is the text of an ASS file, never its path.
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
    short_captions: bool = False
    font: str | None = None
    font_size: float | None = None
    colour: str | None = None
    highlight: str | None = None
    position: str | None = None
    style: str | None = None
    video_size: str | None = None

    def __post_init__(self) -> None:
        for name in ("max_chars", "max_lines", "max_seconds", "font_size"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise OutputError(f"{option(name)} must be more than zero, not {value}")
        if self.speaker_marks not in (None, *SPEAKER_MARKS):
            raise OutputError(f"{option('speaker_marks')} must be dash, name or none, not {self.speaker_marks!r}")
        if self.fps is not None and not 1 <= self.fps <= 1000:
            raise OutputError(f"{option('fps')} must be from 1 to 1000, not {self.fps}")
        if self.font is not None and not re.fullmatch(r"[^,\x00-\x1f\x7f-\x9f\u2028\u2029]{1,100}", self.font):
            raise OutputError(f"{option('font')} must be the name of one font, with no comma")
        for name in ("colour", "highlight"):
            if (colour := getattr(self, name)) is not None:
                appearance.ass_colour(colour, name)
        if self.position is not None:
            appearance.share_from_top(self.position)
        if self.video_size is not None:
            appearance.frame_size(self.video_size)
        if self.style is not None:
            appearance.borrowed_style(self.style, option("style"))

    @property
    def is_restyled(self) -> bool:
        """Whether ASS is to look otherwise than it usually does, or than the transcript's file did."""
        return bool(self.short_captions or self.video_size or self.only_for_ass)

    @property
    def only_for_ass(self) -> list[str]:
        """The names of the fields that are set, and that no other format shows."""
        names = ("font", "font_size", "colour", "highlight", "position", "style")
        return [name for name in names if getattr(self, name)]


@dataclass(frozen=True)
class Request:
    """What a writer needs besides the result. `name` is what errors and warnings call the output."""

    name: str
    audio: Audio = None
    subtitles: Subtitles = Subtitles()
    sample_rate: int | None = None  # of `audio`, if that is samples
    folder: str | None = None  # of the output, if that is a file
