"""Find the lines that give a cue's times in SRT, WebVTT and their relatives: whole ones, and broken ones.

A cue's text may hold times and arrows too, so a line is judged by its place and by how the rest of the file is typed.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from aligner.base.timestamps import CLOCK, parse_time

# Editors for right-to-left scripts put these around numbers and times too.
DIRECTION_MARKS = "\u200e\u200f\u202a\u202b\u202c\u202d\u202e"

_ARROW = r"\s*(?:[-–—]+ ?>|→)\s*|(?:(?<=\.\d{3})|(?<=:\d\d:\d\d\.\d\d)),"  # The comma is SBV's and SubViewer's.
_CLOCKS = re.compile(
    rf"[{DIRECTION_MARKS}]*(?:(?P<id>\d+)\s+)?(?P<bracket>\[)?(?P<start>{CLOCK})(?P<arrow>{_ARROW})(?P<end>{CLOCK})"
    rf"(?(bracket) ?\]|(?=:\s+\S|[\s{DIRECTION_MARKS}]|$)):?[\s{DIRECTION_MARKS}]*(?P<rest>.*)"
)
# What the programs around faster-whisper and WhisperX print: [0.00s -> 3.00s] Text
_SECONDS = r"-?\d{1,6}\.\d{1,17}"
_PRINTED = re.compile(
    rf"(?P<id>)(?:Transcript: )?(?=\[.{{,50}}(?:[>→s]|\.\d\d).{{,30}}\]|{_SECONDS}(?:s|\s*-->))(?P<bracket>\[)?\s*"
    rf"(?P<start>{_SECONDS})s?\s*(?P<arrow>-+>|[-–→])\s*(?P<end>{_SECONDS})s?"
    r"(?(bracket) ?\]|(?=[\s:]|$)):?\s*(?P<rest>.*)"
)
_SETTINGS = re.compile(r"(?:(?:[XY][12]|[A-Z]|align|line|position|region|size|vertical):\S+(?:\s+|$))*")

_EXACT = r":\d\d[.,:]\d{3}"  # The end of a stamp with milliseconds, which prose hardly has.
_PLAINLY_BROKEN = re.compile(
    rf"(?:\d+\s)?\S{{0,9}}{_EXACT}\s*[-–—]+ ?>|\S{{0,12}} ?[\d:.,]{{0,9}} ?-->\s*\S{{1,9}}{_EXACT}"
)
# In a file that is known to be subtitles: two stamps with no arrow, or a short stamp with one.
_LIKELY_BROKEN = re.compile(rf"\S{{0,9}}{_EXACT}\W{{0,6}}\w?\W{{0,5}}\d\S{{0,9}}{_EXACT}|(?=\S*\d)\w+:\w+:\S+ ?-->")
_MOSTLY_DIGITS = re.compile(r"(?=.{0,8}\d:)(?:[\d\W]*+[^\d\W]){0,2}[\d\W]*+(?:\s[a-z]+:\S+)*")
_OPENS_PRINTED = re.compile(r"(?:Transcript: )?(?:\[\s*(?:\d|$)|.{0,12}\ds? *-+>)")


class Timing(NamedTuple):
    """A line of times. `found` has the stamps as typed, in its groups "start" and "end"."""

    start: float
    end: float
    id: str | None
    settings: str
    beside: str  # Whisper prints the text on the same line: [00:00.000 --> 00:04.000] Text
    found: re.Match[str]

    @property
    def style(self) -> str:
        return "[]" if self.found["bracket"] else self.found["arrow"].strip()

    @property
    def has_fraction(self) -> bool:
        return bool(re.search(r"\d ?[.,] ?-?\d|(:\d+){3}|:\d{3}", f"{self.found['start']} {self.found['end']}"))

    @property
    def has_hours(self) -> bool:
        return self.found["start"].count(":") > 1


def timing_of(line: str) -> Timing | None:
    """Parse one stripped line, whatever stands around it."""
    if not (found := _CLOCKS.match(line) or _PRINTED.match(line)):
        return None
    start, end = parse_time(found["start"]), parse_time(found["end"])
    if start is None or end is None:
        return None
    settings, beside = (found["rest"], "") if _SETTINGS.fullmatch(found["rest"]) else ("", found["rest"])
    return Timing(round(start, 3), round(end, 3), found["id"] or None, settings, beside, found)


def is_plainly_broken(line: str) -> bool:
    """Tell whether a line that has no timing can only be a damaged one, wherever it stands."""
    return bool(_PLAINLY_BROKEN.match(line))


def find_timings(lines: Sequence[str]) -> dict[int, Timing]:
    """Return the lines that start a cue, by their index among the stripped `lines`."""
    candidates = {at: timing for at, line in enumerate(lines) if (timing := timing_of(line))}
    if not candidates:
        return {}
    model = max(candidates.values(), key=lambda one: (one.has_fraction, one.style == "-->", one.has_hours))
    step = _spacing(lines)
    return {at: one for at, one in candidates.items() if _starts_cue(one, model, _opens_block(lines, at, step))}


def first_broken(lines: Sequence[str], timings: dict[int, Timing]) -> int | None:
    """Return the index of the first line that should give a cue's times and does not, or where the file is cut off."""
    step = _spacing(lines)
    last = max((at for at, line in enumerate(lines) if line), default=0)
    is_printed = bool(timings) and all(timing.found["bracket"] for timing in timings.values())
    first = min(timings, default=0)
    next_number, n_text_lines = "1", 0
    for at, line in enumerate(lines):
        if timing := timings.get(at):
            if _is_cut_short(timing, is_last=at == last):
                return at
            number = lines[at - step] if at >= step else ""
            next_number = str(int(number) + 1) if number.isdecimal() and len(number) < 10 else ""
            n_text_lines = 0
        elif line:
            # A title may have a date and a time, and a cue's text may come after a blank line.
            is_in_place = bool(re.search(_EXACT, line)) if at < first else n_text_lines > 0 or not timings
            if _is_damaged(line, is_printed, is_in_place and _opens_block(lines, at, step)):
                return at
            stands_apart = n_text_lines > 0 and not lines[at - step]
            if stands_apart and line.isdecimal() and _lacks_times(lines, at, step, timings, next_number):
                return min(at + step, last)
            n_text_lines += 1
    return None


def _spacing(lines: Sequence[str]) -> int:
    """Return 2 if a blank line follows every line, as it does when line ends were converted twice."""
    return 1 if any(lines[1::2]) else 2


def _opens_block(lines: Sequence[str], at: int, step: int) -> bool:
    """Tell whether a blank line comes before this one, with at most a cue's number between them."""
    above = at - step
    if above >= 0 and lines[above].isdecimal():
        above -= step
    return above < 0 or not lines[above]


def _starts_cue(timing: Timing, model: Timing, opens_block: bool) -> bool:
    """Accept a line that is typed like the file's plainest timing, or that has three of five signs of one."""
    is_alike = timing.style == model.style
    is_as_exact = timing.has_fraction or (not model.has_fraction and timing.has_hours >= model.has_hours)
    if is_alike and (is_as_exact or timing.found["bracket"]):
        return True
    return sum([is_alike, opens_block, timing.has_fraction, timing.has_hours, not timing.beside]) >= 3


def _is_cut_short(timing: Timing, is_last: bool) -> bool:
    """Tell whether one stamp has lost digits. Stamps of two lengths alone prove nothing: 0:00:01.500 --> 0:00:02."""
    start, end = (timing.found[name].lstrip("-") for name in ("start", "end"))
    if timing.found["bracket"] or ":" not in start or len(start) == len(end):
        return False
    if len(end) < len(start) and (timing.beside[:1].isdecimal() or (is_last and not timing.beside)):
        return True
    return timing.end < timing.start or bool(timing.id and timing.id.startswith("0"))


def _is_damaged(line: str, is_printed: bool, opens_block: bool) -> bool:
    if ":" not in line and not is_printed:
        return False
    if timing_of(line):  # It is whole, and has been judged to be text, which a program prints only beside times.
        return is_printed
    if is_plainly_broken(line) or _LIKELY_BROKEN.match(line) or (is_printed and _OPENS_PRINTED.match(line)):
        return True
    return opens_block and bool(_MOSTLY_DIGITS.fullmatch(line[:200]))


def _lacks_times(lines: Sequence[str], at: int, step: int, timings: dict[int, Timing], next_number: str) -> bool:
    """Tell whether the number in `lines[at]` opens a cue that has no line of times."""
    below = next((k for k in range(at + 1, len(lines)) if lines[k]), None)
    if below is None:
        return True
    return lines[at] == next_number and below == at + step and below not in timings
