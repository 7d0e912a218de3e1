"""SubRip. It has no escapes, so text goes out as typed."""

import re

from aligner.base.timestamps import format_time
from aligner.formats.request import Request
from aligner.formats.subtitles.cues import make_cues, source_format
from aligner.formats.subtitles.markup import WORD_JOINER, spell, warn_of_tags, with_the_rest, without_blank_rows
from aligner.result import Alignment

_LOOKS_LIKE_MARKUP = re.compile(r"</?[A-Za-z][^<>]*>|\{[^{}]*\}|-->|\\[Nnh]|&#?\w+;")
_TIME = re.compile(r"(\d:)(\d+(?::\d+|[.,]\d))")


def render(alignment: Alignment, request: Request) -> str:
    same = source_format(alignment) == "srt"
    blocks, cues = [], make_cues(alignment, request)
    for cue in with_the_rest(alignment, cues, "srt"):
        if isinstance(cue, str):
            blocks += cue.split("\n\n")
            continue
        settings = (cue.line.source or {}).get("settings") if same else None
        times = " --> ".join(format_time(seconds, point=",") for seconds in (cue.start, cue.end))
        if settings:
            times += f" {settings}"
        rows = without_blank_rows(spell(alignment, cue, "srt", str)).split("\n")
        blocks.append("\n".join([times, *map(_disguise_times, rows)]))
    warn_of_tags(request, "SRT", _LOOKS_LIKE_MARKUP, (cue.text(alignment) for cue in cues))
    return "".join(f"{number}\n{block}\n\n" for number, block in enumerate(blocks, 1))


def _disguise_times(row: str) -> str:
    """Disguise the times in a row of text. Readers start a new cue at two times, or at one and an arrow."""
    return _TIME.sub(rf"\1{WORD_JOINER}\2", row) if len(_TIME.findall(row)) > 1 or "->" in row else row
