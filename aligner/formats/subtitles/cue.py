"""A cue, as the writers of subtitles are given it."""

from dataclasses import dataclass

from aligner.base.strings import squeeze
from aligner.formats.source import SUBTITLES
from aligner.formats.subtitles.breaks import Chunk, Span
from aligner.formats.subtitles.follow import Times
from aligner.result import Alignment, Line, Word


@dataclass(slots=True)
class Part:
    """What a cue shows of one line. `rows` are spans of `Alignment.text`.

    `label` is shown before them, and is a speaker's name or a dash. `gap` divides the part from the one before it.
    """

    line: Line
    rows: list[Span]
    label: str = ""
    gap: str = ""

    @property
    def opens_line(self) -> bool:
        return self.rows[0][0] == self.line.char_start


@dataclass(slots=True)
class Cue:
    """A cue has several `parts` only if a person joined lines.

    One that is `kept` as it was in a subtitle file has one row, which holds its own breaks. `old` are its times in that
    file. One that we laid out has its `chunks`.
    """

    parts: list[Part]
    words: tuple[Word, ...]
    kept: bool = False
    chunks: tuple[Chunk, ...] = ()
    old: Times | None = None
    start: float = 0.0
    end: float = 0.0

    @property
    def line(self) -> Line:
        return self.parts[0].line

    def text(self, alignment: Alignment) -> str:
        shown = (part.gap + part.label + alignment.text[part.rows[0][0] : part.rows[-1][1]] for part in self.parts)
        return squeeze("".join(shown))

    def speech(self) -> list[tuple[Word, float, float]]:
        return [(word, word.start, word.end) for word in self.words if word.start is not None and word.end is not None]

    def speech_times(self) -> Times | None:
        speech = self.speech()
        return (min(start for _, start, _ in speech), max(end for *_, end in speech)) if speech else None


def source_format(alignment: Alignment) -> str | None:
    """The subtitle format that the transcript came in, if any."""
    format = (alignment.source or {}).get("format")
    return format if format in SUBTITLES else None


def is_unspoken(words: tuple[Word, ...]) -> bool:
    return all(word.start is None for word in words) and any(word.status != "note" for word in words)
