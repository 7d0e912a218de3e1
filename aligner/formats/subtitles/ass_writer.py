"""Advanced SubStation Alpha, with a karaoke tag on every spoken word.

pysubs2 writes the header and the styles anew and drops comment lines, where a transcript's own must go back as typed.
"""

import re
from dataclasses import replace

from aligner.base.strings import one_line
from aligner.base.timestamps import format_time
from aligner.formats.request import Request
from aligner.formats.subtitles.ass_reader import field_names
from aligner.formats.subtitles.cue import Cue, source_format
from aligner.formats.subtitles.cues import make_cues
from aligner.formats.subtitles.look import Look, look_of
from aligner.formats.subtitles.markup import (
    WORD_JOINER,
    direction_mark,
    has_right_to_left,
    is_mostly_right_to_left,
    runs_right_to_left,
    spell,
    with_the_rest,
)
from aligner.formats.subtitles.styles import style_of
from aligner.result import Alignment
from aligner.text.speakers import labelled_speakers

_HEADER = """\
[Script Info]
ScriptType: v4.00+
PlayResX: {width}
PlayResY: {height}
WrapStyle: 0
ScaledBorderAndShadow: yes

[V4+ Styles]
Format: Name, Fontname, Fontsize, PrimaryColour, SecondaryColour, OutlineColour, BackColour, Bold, Italic, \
Underline, StrikeOut, ScaleX, ScaleY, Spacing, Angle, BorderStyle, Outline, Shadow, Alignment, MarginL, MarginR, \
MarginV, Encoding
Style: {style},{encoding}

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text"""
_DEFAULTS = {"Layer": "0", "Style": "Default", "MarginL": "0", "MarginR": "0", "MarginV": "0"}
# With any other encoding, libass lays out the runs between tags from left to right, whatever their script.
_ANY_DIRECTION = "-1"
_SMALLEST = 0.5  # of the font's size. A row that is longer still is left for the player to wrap.
_BRIDGED_CS = 25  # a pause through which the word before it stays lit
_TAGS = re.compile(r"(?<!\\)\{[^{}]*\}")
_RESETS = re.compile(r"((?<!\\)\{[^{}]*\\r[^{}]*)\}")


def render(alignment: Alignment, request: Request) -> str:
    options = request.subtitles
    if options.is_restyled and source_format(alignment) == "ass":
        # Its places and sizes were for another style, so no more carries over than would from any other format.
        alignment = replace(alignment, source={**(alignment.source or {}), "format": "srt"})
    same = source_format(alignment) == "ass"
    file = (alignment.source or {}) if same else {}
    header = file.get("header", "")
    look = None if header else look_of(alignment, request)
    if look:
        encoding = _ANY_DIRECTION if has_right_to_left(alignment.text) else "1"
        (width, height), style = look.frame, ",".join(look.style.values())
        header = _HEADER.format(width=width, height=height, style=style, encoding=encoding)
    elif not header.rpartition("\n")[2].strip().lower().startswith("format:"):
        header += "\n" + _HEADER.rpartition("\n")[2]
    is_usually_right_to_left = is_mostly_right_to_left(alignment.text)
    labelled = labelled_speakers(alignment.lines) if same else set()
    names, rows = field_names(header.rpartition("\n")[2]), [header]
    cues = make_cues(alignment, request, ticks_per_s=100, has_voices=True, look=look)
    for cue in with_the_rest(alignment, cues, "ass"):
        if isinstance(cue, str):
            rows.append(cue)
            continue
        # Karaoke tags recolour the text, which dialogue that was styled without them must be spared.
        lit = look if options.short_captions else None
        stamps = _karaoke(cue, lit) if file.get("karaoke", not file) else None
        text = spell(alignment, cue, "ass", _escape, stamps)
        if lit and (cue.parts[0].label or cue.parts[0].rows[0][0] not in (stamps or {})):
            text = _light(0, 0, lit) + text
        if look and not look.is_usual:
            text = _shrunk(text, look)
        # A file's own events are left as their author laid them out, unless they get new tags.
        if has_right_to_left(text) and (stamps or not file.get("header")):
            text = _directed(text, runs_right_to_left(cue.text(alignment), is_usually_right_to_left))
            if file.get("header") and style_of(alignment, cue.line).get("encoding") != _ANY_DIRECTION:
                text = _in_any_direction(text)
        # A file that names its speakers by labels goes on doing so.
        speaker = None if cue.line.speaker in labelled else cue.line.speaker
        fields = {
            **_DEFAULTS,
            **((cue.line.source or {}).get("fields", {}) if same else {}),
            **({"Name": one_line(speaker).replace(",", ";")} if speaker else {}),
            "Start": _clock(cue.start),
            "End": _clock(cue.end),
            "Text": text.replace("\n", r"\N"),
        }
        by_name = {name.lower(): value for name, value in fields.items()}
        rows.append("Dialogue: " + ",".join(by_name.get(name.lower(), "") for name in names))
    return "\n".join(rows) + "\n"


def _karaoke(cue: Cue, lit: Look | None) -> dict[int, str]:
    """Make each word's karaoke tag, by offset. Lengths are differences of rounded times, so errors cannot add up.

    With `lit`, a word has its colour only while it is spoken.
    """
    first, last = round(cue.start * 100), round(cue.end * 100)
    stamps = {word.char_start: _light(0, 0, lit) for word in cue.words if lit and word.start is None}
    now, speech = first, cue.speech()
    for k, (word, start_s, end_s) in enumerate(speech, 1):
        start, end = (min(max(round(seconds * 100), now), last) for seconds in (start_s, end_s))
        following = round(speech[k][1] * 100) if k < len(speech) else last
        until = following if 0 <= following - end <= _BRIDGED_CS else end
        own = _light(end - start, until - first, lit) if lit else rf"{{\k{end - start}}}"
        stamps[word.char_start] = (rf"{{\k{start - now}}}" if start > now else "") + own
        now = end
    return stamps


def _light(length_cs: int, until_cs: int, look: Look) -> str:
    """Make a karaoke tag whose word goes back to the text's colour, so long after the cue's start."""
    lit, plain = (look.style[name][4:] for name in ("primarycolour", "secondarycolour"))
    over_ms = max(1, 10 * until_cs)
    return rf"{{\k{length_cs}\1c&H{lit if until_cs else plain}&\t({over_ms - 1},{over_ms},\1c&H{plain}&)}}"


def _shrunk(text: str, look: Look) -> str:
    """Make a cue smaller if a row would wrap or leave the picture, as a long word or capitals may."""
    share = min(map(look.share_that_fits, _TAGS.sub("", text).split("\n")))
    size = int(float(look.style["fontsize"]) * max(share, _SMALLEST))
    return text if share == 1 else rf"{{\fs{size}}}{text}"


def _directed(text: str, is_right_to_left: bool) -> str:
    """Give every row the cue's direction, since libass takes each one's from its first letter."""
    parts = re.split(r"(\n|\\N)", text)
    parts[::2] = [direction_mark(_TAGS.sub("", row), is_right_to_left) + row for row in parts[::2]]
    return "".join(parts)


def _in_any_direction(text: str) -> str:
    """Override the encoding of the event's style, and again wherever a tag goes back to a style."""
    tag = rf"\fe{_ANY_DIRECTION}"
    return text if tag in text else f"{{{tag}}}" + _RESETS.sub(lambda found: f"{found[1]}{tag}}}", text)


def _escape(text: str) -> str:
    """Escape text for libass. A backslash has no escape, so it is parted from whatever would give it a meaning."""
    return re.sub(r"\\(?=[Nnh{}]|$)", rf"\\{WORD_JOINER}", text).replace("{", r"\{").replace("}", r"\}")


def _clock(seconds: float) -> str:
    return format_time(seconds, hour_digits=1, decimals=2)
