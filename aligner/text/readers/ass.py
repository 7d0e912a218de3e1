"""Advanced SubStation Alpha (ASS), and the older SSA."""

import re
from collections.abc import Iterator

from aligner.errors import TranscriptError
from aligner.text.source import Cue, Piece, join_cues, split_markup
from aligner.text.transcript import Transcript

DEFAULT_FORMAT = "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text"
EVENTS = ("dialogue", "comment", "picture", "sound", "movie", "command")
_SECTION = re.compile(r"^[^\S\n]*\[Events\][^\S\n]*$", re.IGNORECASE | re.MULTILINE)
_ESCAPES = {r"\N": "\n", r"\n": " ", r"\h": "\xa0", r"\{": "{", r"\}": "}"}
_MARKUP = re.compile(r"(\\[Nnh{}]|\{[^{}]*\})")
_KARAOKE = re.compile(r"\\(?:k[fot]?|K)[\d.]+")
_DRAWING = re.compile(r"\\p(\d+)")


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
    for at, line in enumerate(map(str.strip, lines)):
        kind, _, values = line.partition(":")
        if line.startswith("["):
            later_sections = "\n" + "\n".join(lines[at:]).strip()
            break
        if kind.lower() == "format":
            format_line = line
        elif kind.lower() == "dialogue" and (cue := _cue(values, format_line, name)).text:
            cues.append(Cue(cue.text, cue.source | {"before": "\n".join(unspoken)}, cue.speaker))
            unspoken = []
        elif line:
            unspoken.append(line)
    # Events may stand in any order, and editors often group them by style.
    cues.sort(key=lambda cue: cue.source["start"])
    header = f"{text[: events.end()].strip()}\n{format_line}"
    footer = "\n".join([*unspoken, later_sections]).rstrip()
    karaoke = bool(_KARAOKE.search(text)) or None
    return join_cues(cues, name, {"format": "ass", "header": header, "footer": footer, "karaoke": karaoke})


def field_names(format_line: str) -> list[str]:
    return [field.strip() for field in format_line.partition(":")[2].split(",")]


def _cue(values: str, format_line: str, name: str) -> Cue:
    names = field_names(format_line)
    row = [value.strip() for value in values.split(",", len(names) - 1)]
    if len(row) < len(names):
        raise TranscriptError(f"{name}: this event has {len(row)} of its {len(names)} fields: {values.strip()[:60]!r}")
    known = {field.lower(): value for field, value in zip(names, row, strict=True)}
    text, markup = split_markup(_pieces(row[-1]))
    source = {
        "start": seconds_of(known.get("start", "")),
        "end": seconds_of(known.get("end", "")),
        "fields": {
            field: value for field, value in zip(names[:-1], row, strict=False) if field.lower() not in ("start", "end")
        },
        "markup": markup,
    }
    return Cue(text, source, known.get("name") or known.get("actor"))


def _pieces(typed: str) -> Iterator[Piece]:
    drawing = False
    for at, part in enumerate(_MARKUP.split(typed)):
        if at % 2 == 0:
            yield "" if drawing else part, part
        elif part in _ESCAPES:
            yield _ESCAPES[part], part
        else:
            for scale in _DRAWING.findall(part):
                drawing = bool(scale.strip("0"))
            tags = _KARAOKE.sub("", part)
            yield "", "" if tags == "{}" else tags


def seconds_of(time: str) -> float:
    found = re.fullmatch(r"(\d{1,4}):(\d{1,2}):(\d{1,2}(?:\.\d+)?)", time)
    return round(3600 * int(found[1]) + 60 * int(found[2]) + float(found[3]), 3) if found else 0.0
