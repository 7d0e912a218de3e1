"""Enhanced LRC: lyrics with a time for each line and each word. It has no escapes, so text goes out as typed."""

import math
import re
from itertools import accumulate

from aligner.base.timestamps import format_time
from aligner.formats.request import Request
from aligner.formats.results.converted import is_converted
from aligner.formats.subtitles.cue import Cue, source_format
from aligner.formats.subtitles.cues import make_cues
from aligner.formats.subtitles.markup import WORD_JOINER, spell, warn_of_tags
from aligner.result import Alignment

_LOOKS_LIKE_MARKUP = re.compile(r"<[^<>]*>|\[[^\[\]]*:[^\[\]]*\]")
_TIME = re.compile(r"([\[<])(?=-?\d+:\d)")
# A line stays up until the next one, so an empty line clears it before a pause of this length.
_CLEAR_AFTER_S = 1.0


def render(alignment: Alignment, request: Request) -> str:
    header = (alignment.source or {}).get("header") if source_format(alignment) == "lrc" else None
    rows = [header] if header else []
    cues = make_cues(alignment, request, ticks_per_s=100)
    ends = accumulate((cue.end for cue in cues), max)  # of any cue so far, since a remark may lie inside another
    for cue, end, following in zip(cues, ends, [*cues[1:], None], strict=False):
        for part in cue.parts:
            part.rows = [(part.rows[0][0], part.rows[-1][1])]
        text = spell(alignment, cue, "lrc", _disguise_stamps, _word_times(cue)).replace("\n", " ")
        # Straight after the line's time, a bracket would be read as another tag.
        guard = f"<{_clock(cue.start)}>" if text.startswith("[") else ""
        rows.append(f"[{_clock(cue.start)}]{guard}{text}")
        pause_s = math.inf if following is None else following.start - end
        was_cleared = source_format(alignment) == "lrc" and "end" in (cue.line.source or {})
        if pause_s >= _CLEAR_AFTER_S or (was_cleared and is_converted(alignment) and pause_s > 0):
            rows.append(f"[{_clock(end)}]")
    warn_of_tags(request, "LRC", _LOOKS_LIKE_MARKUP, (cue.text(alignment) for cue in cues))
    return "".join(f"{row}\n" for row in rows)


def _word_times(cue: Cue) -> dict[int, str]:
    """Make a stamp before each word, and one after it unless the next word follows at once."""

    def stamp(seconds: float) -> str:
        return f"<{_clock(min(max(seconds, cue.start), cue.end))}>"

    stamps: dict[int, str] = {}
    speech = cue.speech()
    for k, (word, start, end) in enumerate(speech):
        stamps[word.char_start] = stamps.get(word.char_start, "") + stamp(start)
        if k + 1 == len(speech) or stamp(speech[k + 1][1]) != stamp(end):
            stamps[word.char_end] = stamp(end)
    return stamps


def _disguise_stamps(text: str) -> str:
    return _TIME.sub(rf"\1{WORD_JOINER}", text)


def _clock(seconds: float) -> str:
    return format_time(seconds, hour_digits=0, decimals=2)
