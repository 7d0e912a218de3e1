"""Read and write time stamps. Every format's reader and restamper parses its times here."""

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction

from aligner.errors import TranscriptError

CLOCK = r"-?\d{1,4}(?:: ?-?\d{1,2}){1,2}(?: ?[.,:] ?-?\d{1,17})?"
"""The pattern of a stamp with colons, for finding one in a line. It has no groups."""

_CLOCK = re.compile(CLOCK)
_TIME_CODE = re.compile(r"(\d{1,4}):(\d\d):(\d\d)[:;](\d{1,3})(?:\.(\d{1,9}))?")
_AMOUNT = re.compile(r"([-+]?(?:\d{1,24}(?:[.,]\d{0,24})?|\.\d{1,24})(?:e[-+]?\d{1,2})?) ?([a-z]*)", re.IGNORECASE)
_THOUSANDS = re.compile(r"[\xa0\u202f']|(?<=\d)([.,])(?=\d{3}[.,])")
_UNIT_S: dict[str, Fraction | int] = {"": 1, "s": 1, "sec": 1, "secs": 1, "ms": Fraction(1, 1000)}
_LONGEST_S = 10_000 * 3600


@dataclass(frozen=True)
class Rates:
    """What a file says of its frames and ticks. Each rate is for one second, but `sub_frames`, which is for a frame.

    With `counts_frames`, a time code is a label that SMPTE gives a frame, and its seconds need not be real ones.
    """

    frames: Fraction
    sub_frames: int = 1
    ticks: Fraction = Fraction(1)
    counts_frames: bool = False
    drops_frames: bool = False


def parse_time(typed: str, rates: Rates | None = None, *, starts_with_minutes: bool = False) -> float | None:
    """Return a stamp in seconds, which may be negative, or None if it is not one from end to end.

    It is a clock (`01:02:03,450`, `02:03.45`, `1:02:03:45`) or a number, perhaps with a unit (`1.5`, `1500ms`). A
    number with no unit is returned as it is. `rates` allows TTML's forms too (`00:00:01:12`, `37f`, `900t`, `2m`).
    `starts_with_minutes` reads `02:03:45` as LRC does.
    """
    typed = typed.strip()
    if rates and (code := _TIME_CODE.fullmatch(typed)):
        return _parse_time_code(code, rates)
    if _CLOCK.fullmatch(typed):
        return _parse_clock(typed.replace(" ", ""), starts_with_minutes)
    if not (amount := _AMOUNT.fullmatch(typed)):
        return None
    number, unit = float(amount[1].replace(",", ".")), amount[2].lower()
    units_s = _UNIT_S
    if rates:
        units_s = {**units_s, "m": 60, "h": 3600, "f": 1 / rates.frames, "t": 1 / rates.ticks}
    if unit not in units_s:
        return None
    seconds = number * units_s[unit]
    return seconds if not unit or abs(seconds) < _LONGEST_S else None


def time_in(cell: str) -> float | None:
    """Parse a table's cell as a spreadsheet may have saved it. A number with no unit is returned as it is."""
    return parse_time(unicodedata.normalize("NFKC", _THOUSANDS.sub("", cell)).replace(" ", "").replace("−", "-"))


def broken_time(name: str, line_number: int, typed: str) -> TranscriptError:
    """Make the error for a line whose stamp cannot be read."""
    return TranscriptError(f"{name}: the times in line {line_number} cannot be read: {typed[:60]!r}")


def format_time(
    seconds: float, *, hour_digits: int = 2, minute_digits: int = 2, point: str = ".", decimals: int = 3
) -> str:
    """Write a clock such as 01:02:03.456. With no `hour_digits`, it opens with `minute_digits`, which go on past 59."""
    ticks = round(seconds * 10**decimals)
    whole, fraction = divmod(abs(ticks), 10**decimals)
    if hour_digits:
        clock = f"{whole // 3600:0{hour_digits}}:{whole // 60 % 60:02}:{whole % 60:02}"
    else:
        clock = f"{whole // 60:0{minute_digits}}:{whole % 60:02}"
    if decimals:
        clock += f"{point}{fraction:0{decimals}}"
    return f"-{clock}" if ticks < 0 else clock


def exact_frame_rate(fps: float) -> float:
    """Expand 23.976 and 29.97, which are short for 24000/1001 and 30000/1001."""
    ntsc = round(fps * 1.001) / 1.001
    return ntsc if abs(fps - ntsc) < 0.005 and fps != round(fps) else fps


def _parse_clock(typed: str, starts_with_minutes: bool) -> float | None:
    fields = re.split("[:.,]", typed)
    is_after_colon = len(fields) == 4 or (len(fields) == 3 and (starts_with_minutes or len(fields[2].lstrip("-")) == 3))
    fraction = fields.pop() if is_after_colon or "." in typed or "," in typed else "0"
    if len(fields[-1].lstrip("-")) > 2:
        return None
    seconds = sum(abs(int(field)) * 60**power for power, field in enumerate(reversed(fields)))
    if "-" in typed[1:]:  # C's division, as in FFmpeg, puts the sign on each field: 00:00:-5,-700
        if any(int(field) > 0 for field in [*fields, fraction]):
            return None
        return -seconds - float(f"0.{fraction.lstrip('-').zfill(3)}")
    seconds += float(f"0.{fraction}")
    if len(fields) == 3 and typed.startswith("-1:5"):  # Python's division borrows an hour: -1:59:54,300
        return seconds - 2 * 3600
    return -seconds if typed.startswith("-") and seconds else seconds


def _parse_time_code(code: re.Match[str], rates: Rates) -> float | None:
    hours, minutes, seconds, frames, sub_frames = map(int, code.groups("0"))
    nominal_rate = round(rates.frames)
    if frames > nominal_rate or sub_frames > rates.sub_frames:  # Writers that round up reach the rate itself.
        return None
    minutes += 60 * hours
    seconds += 60 * minutes
    part = frames + Fraction(sub_frames, rates.sub_frames)
    if not rates.counts_frames:
        return float(seconds + part / rates.frames)
    n_dropped = round(nominal_rate / 15) * (minutes - minutes // 10) if rates.drops_frames else 0
    return float((seconds * nominal_rate - n_dropped + part) / rates.frames)
