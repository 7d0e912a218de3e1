"""A cue's text as a format wants it typed: escaped, with the styling that it came with, and with word times."""

import logging
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import pairwise

import regex

from aligner.base.strings import excerpt, one_line, some, squeeze
from aligner.formats.request import Request
from aligner.formats.subtitles.cue import Cue, Part, source_format
from aligner.formats.subtitles.cues import clock_of
from aligner.formats.subtitles.restamp import restamp
from aligner.formats.subtitles.styles import translated_tags
from aligner.result import Alignment

_log = logging.getLogger("aligner")

# Invisible. It parts two characters that a reader would otherwise take for syntax.
WORD_JOINER = "\u2060"

EMPTY_ELEMENT = re.compile(r"<(\w+)[^<>]*></\1>")
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_LEFT_TO_RIGHT = regex.compile(r"\p{Bidi_Class=L}")


def spell(
    alignment: Alignment, cue: Cue, format: str, escape: Callable[[str], str], stamps: Mapping[int, str] | None = None
) -> str:
    """The cue, with "\\n" between its rows. `stamps` are put in at their offsets into `alignment.text`."""
    return "".join(part.gap + spell_part(alignment, cue, part, format, escape, stamps) for part in cue.parts)


def spell_part(
    alignment: Alignment,
    cue: Cue,
    part: Part,
    format: str,
    escape: Callable[[str], str],
    stamps: Mapping[int, str] | None = None,
) -> str:
    source, line = source_format(alignment), part.line
    marks = []
    if source == format != "ttml":
        markup = (line.source or {}).get("markup", ())
        marks = [(line.char_start + at, length, typed) for at, length, typed in markup if cue.kept or not length]
        if format == "ass" and part is not cue.parts[0]:  # the tags of the line before would hold on
            marks.insert(0, (line.char_start, 0, r"{\r}"))
    elif source:
        marks = [(line.char_start + at, 0, tag) for at, tag in translated_tags(alignment, line, format)]
    # A piece of a line takes the tags from all of it, so that those which are open around it still apply.
    first, last = part.rows[0][0], part.rows[-1][1]
    marks = [(min(max(at, first), last), length, typed) for at, length, typed in marks]
    marks += [(at, 0, stamp) for at, stamp in (stamps or {}).items() if first <= at <= last]
    marks += [(end, start - end, "\n") for (_, end), (start, _) in pairwise(part.rows)]

    def plain(text: str) -> str:
        return "\n".join(escape(one_line(row)) for row in text.split("\n")) if cue.kept else escape(squeeze(text))

    pieces, done = [], first
    for at, length, typed in sorted(marks, key=lambda mark: (mark[0], mark[1] > 0)):
        pieces += [plain(alignment.text[done:at]), typed]
        done = max(done, at + length)
    spelled = escape(part.label) + "".join(pieces) + plain(alignment.text[done:last])
    while source and not cue.kept and format in ("srt", "vtt") and EMPTY_ELEMENT.search(spelled):
        spelled = EMPTY_ELEMENT.sub("", spelled)
    return spelled


def with_the_rest(alignment: Alignment, cues: list[Cue], format: str) -> Iterator[Cue | str]:
    """The cues, and between them what else the transcript's file held, if that was in this format.

    Drawings, comments and empty cues move as the nearest cue did, and are kept even where a cue is not.
    """
    if source_format(alignment) != format:
        yield from cues
        return
    clock, source = clock_of(cues), alignment.source or {}
    # The events of ASS can be read only under their "Format:" line.
    columns = source.get("header", "").rpartition("\n")[2] + "\n" if format == "ass" else ""
    end = len(alignment.text) + 1
    offsets = [*sorted(cue.line.char_start for cue in cues), end]
    waiting: dict[int, list[str]] = {}  # by the offset of the next line that has a cue, which may have moved
    for line in alignment.lines:
        if typed := (line.source or {}).get("before"):
            waiting.setdefault(offsets[bisect_left(offsets, line.char_start)], []).append(typed)
    if source.get("footer"):
        waiting.setdefault(end, []).append(source["footer"])
    for cue in [*cues, None]:
        for typed in waiting.pop(cue.line.char_start if cue else end, ()):
            yield restamp(columns + typed, format, clock).removeprefix(columns)
        if cue:
            yield cue


def without_blank_rows(text: str) -> str:
    """Drop the blank rows, which would end the cue in SRT and WebVTT."""
    return "\n".join(row for row in text.split("\n") if row.strip())


def warn_of_tags(request: Request, format: str, tag: re.Pattern[str], texts: Iterable[str]) -> None:
    """Warn of text that a player may take for a `tag`, in a format that has no escapes."""
    if risky := dict.fromkeys(found for text in texts for found in tag.findall(text)):
        _log.warning(
            "%s: %s has no escapes, so a player may hide or obey %s; WebVTT would show them",
            request.name,
            format,
            some([excerpt(text) for text in risky]),
        )


def has_right_to_left(text: str) -> bool:
    return not text.isascii() and bool(_RIGHT_TO_LEFT.search(text))


def is_mostly_right_to_left(text: str) -> bool:
    return has_right_to_left(text) and len(_RIGHT_TO_LEFT.findall(text)) > len(_LEFT_TO_RIGHT.findall(text))


def runs_right_to_left(text: str, is_usual: bool) -> bool:
    """Tell a cue's direction. If right to left `is_usual` in its file, a long Latin name does not turn it."""
    return has_right_to_left(text) if is_usual else is_mostly_right_to_left(text)


def direction_mark(row: str, is_right_to_left: bool) -> str:
    """Return the invisible mark that a row needs if its first letter would give it the wrong direction."""
    first_right, first_left = (
        found.start() if (found := letter.search(row)) else len(row) for letter in (_RIGHT_TO_LEFT, _LEFT_TO_RIGHT)
    )
    if is_right_to_left:
        return "" if first_right < first_left else "\u200f"
    return "\u200e" if first_right < first_left else ""
