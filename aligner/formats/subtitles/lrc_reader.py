"""LRC lyrics, with or without word times."""

import re
from bisect import bisect_right

from aligner.base.timestamps import CLOCK, broken_time, parse_time
from aligner.formats.source import Cue, join_cues
from aligner.text.transcript import Transcript

STAMP = re.compile(rf"(?<=[\[<]){CLOCK}(?=[\]>])")
LEADING_STAMPS = re.compile(rf"(?:\[{CLOCK}\]\s*)*")
OFFSET = re.compile(r"(?<=\[offset:)[^\]\n]*", re.IGNORECASE)
_WORD_STAMPS = re.compile(rf" ?(?:[<\[]{CLOCK}[>\]] ?)+")
_TAG = re.compile(r"\[(#|[a-z_]+):.*\]", re.IGNORECASE)
_TAG_NAMES = ("#", "al", "ar", "au", "by", "id", "la", "length", "lr", "offset", "re", "ti", "tool", "ve")
# What is left of a stamp that has a wrong character or lacks one, or at which the file is cut off.
_DAMAGED = re.compile(
    r"\[(?:[\d:.]*$|[^\]]{0,3}:\d\d\.\d|\d\d:[^\]]{0,3}\.\w|\d\d\S?\d\d\.\d\d|\d\d:\d\d[^\s\]]\d\d)"
    r"|\[(?:0\d|\d\d:)[^\]A-Za-z]{3,6}\]|.?\d\d:\d\d\.\d+\]"
)
_DAMAGED_WORD_STAMP = re.compile(r"<\d\w?:\w\w\.\w+>|<\d\d:[\d.]*$")


def is_lrc(text: str) -> bool:
    """Recognise LRC by its tags or fractions of a second, since a plain transcript may have "[12:30]" too."""
    lines = [line for line in map(str.strip, text[:4096].split("\n")) if line]
    lyrics = [line for line in lines if not _TAG.fullmatch(line)]
    has_tags = any(_is_known_tag(line) for line in lines)
    stamp = re.compile(rf"\[{CLOCK}\]" if has_tags else r"\[-?\d+:[\d:]{2,5}\.\d+\](?<!:\d\d:\d\d\.\d\d\d\])")
    return 2 * sum(bool(stamp.match(line)) for line in lyrics) > len(lyrics)


def offset_of(text: str) -> float | None:
    """Return the seconds by which [offset:] makes every line come sooner, or None if that cannot be read."""
    found = OFFSET.search(text)
    typed = found[0].strip().removesuffix("ms") if found else ""
    return parse_time(f"{typed or 0}ms")


def seconds_of(stamp: str, offset_s: float) -> float | None:
    seconds = parse_time(stamp, starts_with_minutes=True)
    return None if seconds is None else round(seconds - offset_s, 3)


def read_lrc(text: str, name: str) -> Transcript:
    header: list[str] = []
    placed: list[tuple[float, Cue]] = []
    offset_s = offset_of(text)
    latest_s, repeats, in_header = float("-inf"), False, bool(STAMP.search(text))
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if OFFSET.search(line) and (offset_s is None or not _is_known_tag(line)):
            raise broken_time(name, number, line)
        # Among the lyrics, "[Chorus: Anna]" is a note and no tag.
        if _is_known_tag(line) or (in_header and _TAG.fullmatch(line) and not _DAMAGED.match(line)):
            if not OFFSET.search(line):
                header.append(line)
            continue
        if (cues := _cues(line, offset_s or 0.0)) is None:
            raise broken_time(name, number, line)
        placed += [(cue.source.get("start", latest_s), cue) for cue in cues]
        if cues[0].source:
            latest_s = cues[0].source["start"]
            repeats = repeats or len(cues) > 1
            in_header = False
    if repeats:  # A chorus is typed once, with a time for each place where it is sung.
        placed.sort(key=lambda item: item[0])
    return join_cues(_with_ends([cue for _, cue in placed]), name, {"format": "lrc", "header": "\n".join(header)})


def _is_known_tag(line: str) -> bool:
    return bool((tag := _TAG.fullmatch(line)) and tag[1].lower() in _TAG_NAMES)


def _cues(line: str, offset_s: float) -> list[Cue] | None:
    """Make a cue for each stamp that opens the line, or one with no time. Return None if a stamp is broken."""
    typed = LEADING_STAMPS.sub("", line, count=1)
    lyric = _WORD_STAMPS.sub(lambda found: " " if " " in found[0] else "", typed).strip()
    stamps = STAMP.findall(line)
    times = [seconds for stamp in stamps if (seconds := seconds_of(stamp, offset_s)) is not None]
    if len(times) < len(stamps) or _DAMAGED.match(typed) or _DAMAGED_WORD_STAMP.search(lyric):
        return None
    starts = times[: len(times) - len(STAMP.findall(typed))]
    # A stamp after the last word says when that ends.
    if len(starts) == 1 and typed.endswith((f"<{stamps[-1]}>", f"[{stamps[-1]}]")) and times[-1] > starts[0]:
        return [Cue(lyric, {"start": starts[0], "end": times[-1]})]
    return [Cue(lyric, {"start": start}) for start in starts] or [Cue(lyric)]


def _with_ends(cues: list[Cue]) -> list[Cue]:
    """End each line at the stamp with no text that comes next, if one does."""
    stamps = sorted((cue.source["start"], bool(cue.text)) for cue in cues if cue.source)

    def ended(cue: Cue) -> Cue:
        following = bisect_right(stamps, (cue.source["start"], True))
        if following == len(stamps) or stamps[following][1]:
            return cue
        return Cue(cue.text, cue.source | {"end": stamps[following][0]})

    return [ended(cue) if cue.source else cue for cue in cues]
