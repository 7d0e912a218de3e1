"""SubRip (SRT), and WebVTT, which grew out of it. Cues are found by their times: all else is often missing or wrong."""

import html
import html.entities
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

from aligner.base.timestamps import broken_time, format_time
from aligner.formats.source import Cue, Piece, join_cues, split_markup
from aligner.formats.subtitles.srt_vtt_timings import (
    DIRECTION_MARKS,
    find_timings,
    first_broken,
    is_plainly_broken,
    timing_of,
)
from aligner.text.transcript import Transcript

log = logging.getLogger("aligner")

# What Whisper, whisper.cpp and stable-ts print around their segments.
_PRINTED_LOG = re.compile(r"(?:[a-z]+_\w+|main): |Detect(?:ing|ed) language|-\[[\d:.]+\] -> ")
_ENTITY, _RUBY = r"(?P<entity>&#?\w{1,32};)", r"<r[pt]\b[^<>]*>[^<]*(?:</r[pt]>)?"
_SRT_MARKUP = re.compile(
    rf"(?P<break><br ?/?>|\[br\]|(?-i:\\N))|{_ENTITY}|{_RUBY}|</?(?:[bius]|em|strong|ruby|rb)>"
    r"|</?(?:font|span)\b[^<>]*>|\{\\[^{}]*\}|\{/?[biu]\}",
    re.IGNORECASE,
)
_VTT_MARKUP = re.compile(
    rf"(?P<stamp><-?\d+:[\d:.]+>)|{_ENTITY}|(?P<break><br ?/?>)|{_RUBY}"
    r"|</?[A-Za-z][^<>\n]*>|\{\\[^{}]*\}"
)
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]+)>")
_LATER_HEADER = re.compile(r"WEBVTT(\s.*)?|X-TIMESTAMP-MAP=.*")
_VTT_BLOCK = re.compile(r"NOTE(\s|$)|(STYLE|REGION)$")
_MAX_TITLE_LINES = 5


@dataclass(frozen=True, slots=True)
class _Block:
    """A line of times, and the lines from there to the next cue."""

    start: float
    end: float
    id: str | None
    settings: str
    lines: list[str]


def is_webvtt(text: str) -> bool:
    return bool(re.match(r"\s*WEBVTT\b", text))


def is_srt(text: str) -> bool:
    lines = (line[0] for line in re.finditer(r"\S.*", text) if not _PRINTED_LOG.match(line[0]))
    # Fractions of a second, or the long arrow, tell a cue from a plain text's "10:30 -> 11:00".
    return any(
        is_plainly_broken(line) or (timing_of(line) and re.search(r"\d[.,]\d|(:\d+){3}|:\d\d:\d\d -->", line))
        for line in islice(lines, _MAX_TITLE_LINES + 2)
    )


def has_cues(text: str) -> bool:
    """Tell whether there is any line of times, even a broken one."""
    opens_with_cue = bool(re.match(r"\s*1\s*\n\d\d:", text))
    return opens_with_cue or any(
        timing_of(line) or is_plainly_broken(line) for line in map(str.strip, text.split("\n"))
    )


def read_srt(text: str, name: str) -> Transcript:
    head, blocks = _split(text, name, named_cues=False)
    if title := " ".join(filter(None, head)):
        log.warning("%s: the text before the first cue is left out: %.60r", name, title)
    cues: list[Cue] = []
    empty: list[str] = []
    for block in blocks:
        if (cue := _cue(block, block.lines, _SRT_MARKUP)).text:
            cues.append(Cue(cue.text, cue.source | {"before": "\n\n".join(empty)}))
            empty = []
        else:
            empty.append(_typed(block, block.lines, ","))
    return join_cues(cues, name, {"format": "srt", "footer": "\n\n".join(empty)})


def read_webvtt(text: str, name: str) -> Transcript:
    head, blocks = _split(text, name, named_cues=True)
    header = "\n".join(head).strip()
    # YouTube's automatic captions scroll: each cue shows the last line of the one before it again.
    scrolls = bool(re.search(r"<\d+:[\d:.]+><c>", text))
    is_joined, seen = text.count("WEBVTT") > 1, set[tuple[float, float, str]]()
    cues: list[Cue] = []
    notes: list[str] = []
    for block in blocks:
        lines, notes_after = _without_notes(block.lines)
        if scrolls and cues and lines and _cue(block, lines[:1], _VTT_MARKUP).text == cues[-1].text.split("\n")[-1]:
            lines = lines[1:]
        cue = _cue(block, lines, _VTT_MARKUP)
        # A cue that spans two parts of a stream is in both.
        is_repeat = is_joined and (block.start, block.end, cue.text) in seen
        seen.add((block.start, block.end, cue.text))
        if cue.text and not is_repeat:
            voice = _VOICE.search("\n".join(lines))
            speaker = html.unescape(voice[1]).strip() if voice else None
            cues.append(Cue(cue.text, cue.source | {"before": "\n\n".join(notes)}, speaker))
            notes = []
        elif not (is_repeat or scrolls):
            notes.append("\n".join(filter(None, [block.id, _typed(block, lines, ".")])))
        notes += notes_after
    header = header if is_webvtt(header) else "WEBVTT"
    return join_cues(cues, name, {"format": "vtt", "header": header, "footer": "\n\n".join(notes)})


def _split(text: str, name: str, *, named_cues: bool) -> tuple[list[str], list[_Block]]:
    """The lines before the first cue, and the cues."""
    head: list[str] = []
    blocks: list[_Block] = []
    is_printed = bool(re.search(r"^(Transcript: )?\[\s*\d[\d:.,]+s? *(-+>|[-–→])", text, re.MULTILINE))
    in_later_header = False
    all_lines = [_bare(line.strip()) for line in text.split("\n")]
    timings = find_timings(all_lines)
    if (broken := first_broken(all_lines, timings)) is not None:
        raise broken_time(name, broken + 1, all_lines[broken])
    for at, line in enumerate(all_lines):
        previous = blocks[-1] if blocks else None
        lines = previous.lines if previous else head
        if timing := timings.get(at):
            in_later_header = False
            cue_id = timing.id or _pop_id(lines, previous, named_cues)
            beside = [timing.beside] if timing.beside else []
            blocks.append(_Block(timing.start, timing.end, cue_id, timing.settings, beside))
        elif previous and _LATER_HEADER.fullmatch(line):  # The parts of a stream, joined, each have one.
            in_later_header = True
        elif in_later_header and line:
            continue
        elif not (is_printed and _PRINTED_LOG.match(line)):
            in_later_header = False
            lines.append(line)
    return head, blocks


def _bare(line: str) -> str:
    """Take the direction marks off a cue's number."""
    return number if (number := line.strip(DIRECTION_MARKS)).isdecimal() else line


def _pop_id(lines: list[str], previous: _Block | None, named_cues: bool) -> str | None:
    """Take the next cue's id off the end of `lines`. A number there may instead be the last words of a cue."""
    filled = [at for at, line in enumerate(lines) if line]
    if not filled:
        return None
    at = filled[-1]
    apart = not lines[at - 1] if at else previous is None
    adjacent = at == len(lines) - 1
    if not lines[at].isdecimal():
        is_id = named_cues and apart and adjacent and not is_webvtt(lines[at])
    elif previous is None or (apart and adjacent):
        is_id = True
    elif previous.id is None or not previous.id.isdecimal():
        is_id = apart and len(filled) > 1
    else:
        follows = len(lines[at] + previous.id) < 20 and int(lines[at]) == int(previous.id) + 1
        is_id = (apart or adjacent) and (follows or len(filled) > 1)
    return lines.pop(at) if is_id else None


def _without_notes(lines: list[str]) -> tuple[list[str], list[str]]:
    """The lines of a WebVTT cue's text, and the blocks after it that are not shown."""
    shown: list[str] = []
    notes: list[str] = []
    for above, line in pairwise(["the times", *lines]):
        if not above and _VTT_BLOCK.match(line):
            notes.append(line)
        elif line and notes:
            notes[-1] += "\n" + line
        elif line:
            shown.append(line)
    return shown, notes


def _cue(block: _Block, lines: list[str], markup_pattern: re.Pattern[str]) -> Cue:
    text, markup = split_markup(_pieces("\n".join(filter(None, lines)), markup_pattern))
    source = {"start": block.start, "end": block.end, "id": block.id, "settings": block.settings, "markup": markup}
    return Cue(text, source)


def _typed(block: _Block, lines: list[str], point: str) -> str:
    """Write out a cue with no text, which is no line of the transcript and yet is kept."""
    start, end = (format_time(seconds, point=point) for seconds in (block.start, block.end))
    return "\n".join(filter(None, [f"{start} --> {end} {block.settings}".rstrip(), *lines]))


def _pieces(typed: str, pattern: re.Pattern[str]) -> Iterator[Piece]:
    done = 0
    for found in pattern.finditer(typed):
        yield (typed[done : found.start()],) * 2
        done = found.end()
        if found.lastgroup == "entity":
            is_known = found[0][1] == "#" or found[0][1:] in html.entities.html5  # or "&notes;" would be "¬es;"
            yield html.unescape(found[0]) if is_known else found[0], found[0]
        elif found.lastgroup != "stamp":
            yield "\n" if found.lastgroup == "break" else "", found[0]
    yield (typed[done:],) * 2
