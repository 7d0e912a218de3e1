r"""What a reader keeps of a file, so that a writer can give its cues and tiers back with new times.

It is plain JSON data, and saved results hold it for good. Keys whose value would be empty are left out.
Plain text keeps nothing: its `source` is None.

`Transcript.source`, which becomes `Alignment.source`:

    format   "srt", "vtt", "ass" (SSA too), "lrc", "ttml", "microdvd", "textgrid", "eaf" or "asr" (an engine's JSON)
    header   what stands before the first cue, as typed, with no final line end.
             vtt: from "WEBVTT" on, with STYLE, REGION and NOTE blocks
             ass: up to and including the "Format:" line of [Events]
             lrc: tags such as "[ar:...]", but not "[offset:...]", which is applied to the old times
    footer   what stands after the last cue, as `before` is. ass: later sections too
    language ttml: that of its xml:lang
    fps      microdvd: the frame rate that it states. With none, the old times are for 25 frames a second
    karaoke  ass: true if the file had karaoke tags
    document eaf, ttml, asr: the whole file
    tier     textgrid, eaf: the name of the tier that is the transcript, or of the first of several
    start, end, tiers   textgrid, eaf: its span in seconds, and all its tiers, each one either
             {"name": ..., "start": ..., "end": ..., "intervals": [[start, end, text], ...]} or
             {"name": ..., "start": ..., "end": ..., "points": [[time, text], ...]}

`Line.source`, for subtitles only. A cue is one line, whose text has "\n" where the cue breaks:

    start, end   the old times in seconds, for placing a cue that is not spoken. They may be negative.
                 lrc, ttml and microdvd may have no `end`, and lrc has no `start` on a line that had no time
    id           srt: the cue's number, as text. vtt: its identifier
    settings     srt, vtt: what follows the times, such as "line:0 align:start"
    fields       ass: every field but Start, End and Text, by its name in the "Format:" line, such as
                 {"Layer": "0", "Style": "Default", "Name": "", "MarginL": "0", ...}
    before       what comes before this cue and has no text: NOTE blocks, empty cues, "Comment:" events and drawings
    markup       [[offset, length, typed], ...] in order: `text[offset:offset + length]` of the line was typed as
                 `typed`. A tag has length 0 ("<i>", "{\an8}"). An escape has the length of what it stands for
                 ("&amp;", "\N"). Old word times (karaoke tags, inline time stamps) are not kept.

A document that is read with its headings gives each of those the `source` {"heading": true}. No result holds that.

`Line.speaker` comes from WebVTT's <v> tag (which is also in `markup`), ASS's Name field, TTML's agent, or a
segment's "speaker" in JSON. The `markup` of TTML and MicroDVD has the tags that SRT would have.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from aligner.result import Line
from aligner.text.transcript import Transcript

SUBTITLES = ("srt", "vtt", "ass", "lrc", "ttml", "microdvd")
# How long a line of lyrics is taken to last, if the next one does not come sooner.
LYRIC_S, LYRIC_S_A_CHARACTER = 2.0, 0.15

Piece = tuple[str, str]
"""A stretch of a cue: its plain text, and how it was typed."""


@dataclass(frozen=True, slots=True)
class Cue:
    """A line that has no place in a transcript yet."""

    text: str
    source: dict[str, Any] = field(default_factory=dict)
    speaker: str | None = None


def split_markup(pieces: Iterable[Piece]) -> tuple[str, list[list[Any]]]:
    """A cue's plain text, with no space at either end, and its `markup`."""
    text, spans = "", []
    for plain, typed in pieces:
        if plain != typed:
            spans.append((len(text), len(text) + len(plain), typed))
        text += plain
    lead, text = len(text) - len(text.lstrip()), text.strip()
    markup = []
    for start, end, typed in spans:
        start, end = (min(max(at - lead, 0), len(text)) for at in (start, end))
        if typed or end > start:
            markup.append([start, end - start, typed])
    return text, markup


def join_cues(cues: Iterable[Cue], name: str, source: dict[str, Any] | None = None) -> Transcript:
    """The transcript whose text is that of the cues, one after another. Cues with no text are left out."""
    lines, at = [], 0
    for cue in cues:
        if cue.text:
            lines.append(Line(cue.text, None, None, at, at + len(cue.text), cue.speaker or None, _filled(cue.source)))
            at += len(cue.text) + 1
    return Transcript("\n".join(line.text for line in lines), tuple(lines), name, _filled(source or {}))


def cue_times(lines: Sequence[Line]) -> list[tuple[float, float] | None]:
    """The times that the lines had in a subtitle file."""
    sources = [line.source or {} for line in lines]
    starts = [*sorted(source["start"] for source in sources if "start" in source), math.inf]

    def times(line: Line, source: dict[str, Any]) -> tuple[float, float]:
        start = source["start"]
        lyric_end = min(starts[bisect_right(starts, start)], start + LYRIC_S + LYRIC_S_A_CHARACTER * len(line.text))
        return start, source.get("end", round(lyric_end, 3))

    return [times(line, source) if "start" in source else None for line, source in zip(lines, sources, strict=True)]


def _filled(source: dict[str, Any]) -> dict[str, Any] | None:
    return {key: value for key, value in source.items() if value not in (None, "", [], {})} or None
