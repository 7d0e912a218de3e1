"""LRC lyrics, with or without word times."""

import re

from aligner.text.source import Cue, join_cues
from aligner.text.transcript import Transcript

TIME = r"(\d{1,4}):(\d{1,2})(?:[.:,](\d{1,3}))?"
_LEADING_TIMES = re.compile(rf"(?:\[{TIME}\]\s*)*")
_WORD_TIME = re.compile(rf" ?(?:[<\[]{TIME}[>\]] ?)+")
_TAG = re.compile(r"\[(#|[a-z_]+):.*\]", re.IGNORECASE)
_TAG_NAMES = ("#", "al", "ar", "au", "by", "id", "la", "length", "lr", "offset", "re", "ti", "tool", "ve")


def is_lrc(text: str) -> bool:
    """Asks for fractions of a second, since a plain transcript may well have "[12:30]" before each paragraph."""
    lines = [line for line in map(str.strip, text[:4096].split("\n")) if line and not _TAG.fullmatch(line)]
    return 2 * sum(bool(re.match(r"\[\d+:\d\d\.\d+\]", line)) for line in lines) > len(lines)


def seconds_of(minutes: str, seconds: str, fraction: str) -> float:
    return round(60 * int(minutes) + float(f"{seconds}.{fraction}"), 3)


def read_lrc(text: str, name: str) -> Transcript:
    header: list[str] = []
    placed: list[tuple[float, Cue]] = []
    first_timed = re.search(rf"\[{TIME}\]", text)
    latest_s, repeats, in_header = 0.0, False, first_timed is not None
    for line in map(str.strip, text.split("\n")):
        # Among the lyrics, "[Chorus: Anna]" is a note and no tag.
        if (tag := _TAG.fullmatch(line)) and (in_header or tag[1].lower() in _TAG_NAMES):
            if tag[1].lower() != "offset":
                header.append(line)
            continue
        lyric = _LEADING_TIMES.sub("", line, count=1)
        stamps = re.findall(TIME, line[: len(line) - len(lyric)])
        times = [seconds_of(*stamp) for stamp in stamps]
        lyric = _WORD_TIME.sub(lambda found: " " if " " in found[0] else "", lyric).strip()
        placed += [(time, Cue(lyric, {"start": time})) for time in times] or [(latest_s, Cue(lyric))]
        if times:
            latest_s, repeats, in_header = times[0], repeats or len(times) > 1, False
    if repeats:  # A chorus is typed once, with a time for each place where it is sung.
        placed.sort(key=lambda item: item[0])
    return join_cues((cue for _, cue in placed), name, {"format": "lrc", "header": "\n".join(header)})
