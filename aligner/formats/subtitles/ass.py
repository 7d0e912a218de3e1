"""Advanced SubStation Alpha, with a karaoke tag on every spoken word."""

import re

from aligner.formats.plain import one_line
from aligner.formats.request import Request
from aligner.formats.subtitles.cues import Cue, make_cues, source_format
from aligner.formats.subtitles.markup import WORD_JOINER, spell, with_the_rest
from aligner.result import Alignment
from aligner.text.readers.ass import field_names

_HEADER = """\
[Script Info]
ScriptType: v4.00+
PlayResX: 1920
PlayResY: 1080
WrapStyle: 0
ScaledBorderAndShadow: yes

[V4+ Styles]
Format: Name, Fontname, Fontsize, PrimaryColour, SecondaryColour, OutlineColour, BackColour, Bold, Italic, \
Underline, StrikeOut, ScaleX, ScaleY, Spacing, Angle, BorderStyle, Outline, Shadow, Alignment, MarginL, MarginR, \
MarginV, Encoding
Style: Default,Arial,64,&H004AD5FF,&H00FFFFFF,&H00000000,&H80000000,0,0,0,0,100,100,0,0,1,3,1,2,80,80,60,1

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text"""
_DEFAULTS = {"Layer": "0", "Style": "Default", "MarginL": "0", "MarginR": "0", "MarginV": "0"}


def render(alignment: Alignment, request: Request) -> str:
    same = source_format(alignment) == "ass"
    file = (alignment.source or {}) if same else {}
    header = file.get("header", "")
    if not header.rpartition("\n")[2].strip().lower().startswith("format:"):
        header = header + "\n" + _HEADER.rpartition("\n")[2] if header else _HEADER
    names, rows = field_names(header.rpartition("\n")[2]), [header]
    for cue in with_the_rest(alignment, make_cues(alignment, request, ticks_per_s=100), "ass"):
        if isinstance(cue, str):
            rows.append(cue)
            continue
        # Karaoke tags recolour the text, which dialogue that was styled without them must be spared.
        stamps = _karaoke(cue) if file.get("karaoke", not file) else None
        fields = {
            **_DEFAULTS,
            "Name": one_line(cue.line.speaker or "").replace(",", ";"),
            **((cue.line.source or {}).get("fields", {}) if same else {}),
            "Start": _clock(cue.start),
            "End": _clock(cue.end),
            "Text": spell(alignment, cue, "ass", _escape, stamps).replace("\n", r"\N"),
        }
        by_name = {name.lower(): value for name, value in fields.items()}
        rows.append("Dialogue: " + ",".join(by_name.get(name.lower(), "") for name in names))
    return "\n".join(rows) + "\n"


def _karaoke(cue: Cue) -> dict[int, str]:
    """Each tag is a length, so they are differences of rounded times, and rounding cannot add up along the cue."""
    stamps, now, last = {}, round(cue.start * 100), round(cue.end * 100)
    for word, start_s, end_s in cue.speech():
        start, end = (min(max(round(seconds * 100), now), last) for seconds in (start_s, end_s))
        stamps[word.char_start] = (rf"{{\k{start - now}}}" if start > now else "") + rf"{{\k{end - start}}}"
        now = end
    return stamps


def _escape(text: str) -> str:
    """As libass reads it. A backslash has no escape, so it is parted from whatever would give it a meaning."""
    return re.sub(r"\\(?=[Nnh{}]|$)", rf"\\{WORD_JOINER}", text).replace("{", r"\{").replace("}", r"\}")


def _clock(seconds: float) -> str:
    whole, hundredths = divmod(round(seconds * 100), 100)
    return f"{whole // 3600}:{whole // 60 % 60:02}:{whole % 60:02}.{hundredths:02}"
