"""Advanced SubStation Alpha (ASS), and the older SSA.

pysubs2 ignores the "Format:" line, so it cannot read events with other fields, and it skips a misspelt event silently.
"""

import re
from collections.abc import Iterator

from aligner.base.timestamps import CLOCK, broken_time, parse_time
from aligner.errors import TranscriptError
from aligner.formats.source import Cue, Piece, join_cues, split_markup
from aligner.text.transcript import Transcript

DEFAULT_FORMAT = "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text"
EVENTS = ("dialogue", "comment", "picture", "sound", "movie", "command")
_SECTION = re.compile(r"^[^\S\n]*\[Events\][^\S\n]*$", re.IGNORECASE | re.MULTILINE)
_ESCAPES = {r"\N": "\n", r"\n": " ", r"\h": "\xa0", r"\{": "{", r"\}": "}"}
_MARKUP = re.compile(r"(\\[Nnh{}]|\{[^{}]*\})")
KARAOKE = re.compile(r"\\(?:k[fot]?|K)[\d.]+")
# In our short captions, this puts a word's light out again. Like a karaoke tag, it holds an old time.
_LIGHT = re.compile(r"\\k\d+\\1c&H\w{6}&\\t\(\d+,\d+,\\1c&H\w{6}&\)")
_DRAWING = re.compile(r"\\p(\d+)")
_WRAP_TAG = re.compile(r"\\q(\d)")
_WRAP_STYLE = re.compile(r"^ *WrapStyle: *(\d)", re.IGNORECASE | re.MULTILINE)
_NO_WRAPPING = "2"  # the one wrap style in which \n breaks a row, as \N does
_TWO_TIMES = re.compile(rf"{CLOCK}, *{CLOCK},")


def is_ass(text: str) -> bool:
    return bool(re.match(r"\s*(;.*\n\s*)*\[(Script Info|V4\+? Styles|Events)\]", text[:4096], re.IGNORECASE))


def read_ass(text: str, name: str) -> Transcript:
    events = _SECTION.search(text)
    if events is None:
        raise TranscriptError(f"{name}: there is no [Events] section, so it holds no subtitles")
    format_line = DEFAULT_FORMAT
    cues: list[Cue] = []
    unspoken: list[str] = []
    lines = text[events.end() :].split("\n")
    later_sections = ""
    first_number = text.count("\n", 0, events.end()) + 1
    wrap_style = found[1] if (found := _WRAP_STYLE.search(text, 0, events.start())) else "0"
    for at, line in enumerate(map(str.strip, lines)):
        kind, _, values = line.partition(":")
        kind = kind.strip().lower()
        if kind not in EVENTS and not line.startswith((";", "!", "#", "//")) and _TWO_TIMES.search(line):
            raise TranscriptError(f"{name}: line {first_number + at} is no known kind of event: {line[:60]!r}")
        if line.startswith("["):
            later_sections = "\n" + "\n".join(lines[at:]).strip()
            break
        if kind == "format":
            format_line = line
        elif kind == "dialogue" and (cue := _cue(values, format_line, wrap_style, name, first_number + at)).text:
            cues.append(Cue(cue.text, cue.source | {"before": "\n".join(unspoken)}, cue.speaker))
            unspoken = []
        elif line:
            unspoken.append(line)
    # Events may stand in any order, and editors often group them by style.
    cues.sort(key=lambda cue: cue.source["start"])
    header = f"{text[: events.end()].strip()}\n{format_line}"
    footer = "\n".join([*unspoken, later_sections]).rstrip()
    karaoke = bool(KARAOKE.search(text)) or None
    return join_cues(cues, name, {"format": "ass", "header": header, "footer": footer, "karaoke": karaoke})


def field_names(format_line: str) -> list[str]:
    return [field.strip() for field in format_line.partition(":")[2].split(",")]


def styles_of(header: str) -> dict[str, dict[str, str]]:
    """Return each style's fields by its name. The fields' names are in lower case."""
    names: list[str] = []
    styles = {}
    for line in header.split("\n"):
        kind, _, values = line.strip().partition(":")
        if kind.lower() == "format":
            names = field_names(line.lower())
        elif kind.lower() == "style":
            fields = dict(zip(names, map(str.strip, values.split(",")), strict=False))
            styles[fields.get("name", "").lstrip("*")] = fields
    return styles


def seconds_of(stamp: str) -> float | None:
    seconds = parse_time(stamp) if ":" in stamp else None
    return seconds and round(seconds, 3)


def _cue(values: str, format_line: str, wrap_style: str, name: str, number: int) -> Cue:
    names = field_names(format_line)
    row = [value.strip() for value in values.split(",", len(names) - 1)]
    if len(row) < len(names):
        cause = f"the event in line {number} has {len(row)} of its {len(names)} fields"
        raise TranscriptError(f"{name}: {cause}: {values.strip()[:60]!r}")
    known = {field.lower(): value for field, value in zip(names, row, strict=True)}
    if not {"start", "end"} <= known.keys():
        raise TranscriptError(f'{name}: the "Format:" line above line {number} does not name both Start and End')
    start, end = seconds_of(known["start"]), seconds_of(known["end"])
    if start is None or end is None:
        raise broken_time(name, number, f"{known['start']},{known['end']}")
    text, markup = split_markup(_pieces(row[-1], wrap_style))
    source = {
        "start": start,
        "end": end,
        "fields": {
            field: value for field, value in zip(names[:-1], row, strict=False) if field.lower() not in ("start", "end")
        },
        "markup": markup,
    }
    return Cue(text, source, known.get("name") or known.get("actor"))


def _pieces(typed: str, wrap_style: str) -> Iterator[Piece]:
    drawing = False
    for at, part in enumerate(_MARKUP.split(typed)):
        if at % 2 == 0:
            yield "" if drawing else part, part
        elif part == r"\n" and wrap_style == _NO_WRAPPING:
            yield "\n", part
        elif part in _ESCAPES:
            yield _ESCAPES[part], part
        else:
            for scale in _DRAWING.findall(part):
                drawing = bool(scale.strip("0"))
            wrap_style = [wrap_style, *_WRAP_TAG.findall(part)][-1]
            tags = KARAOKE.sub("", _LIGHT.sub("", part))
            yield "", "" if tags == "{}" else tags
