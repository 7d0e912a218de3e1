"""Praat's TextGrid, in the long text form: our tiers after the transcript's own tiers.

pympi rounds times to six decimals and does not escape quotes in a tier's name. praatio loses nothing but writes 1.0
as 1, so files would not stay the same byte for byte.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from aligner.formats.request import Request
from aligner.formats.tiers.intervals import Interval, tiled
from aligner.formats.tiers.result_tiers import tiers_of
from aligner.result import Alignment

ROUNDING_S = 1e-3  # of our times


def render(alignment: Alignment, request: Request) -> str:
    source = alignment.source or {}
    if source.get("format") not in ("textgrid", "eaf"):
        source = {}
    tiers = list(source.get("tiers", ()))
    ours = tiers_of(alignment, [tier["name"] for tier in tiers], request)
    start = float(min(0, source.get("start", 0), *(tier["start"] for tier in tiers))) or 0
    end = max(alignment.duration, *(high for intervals in ours.values() for _, high, _ in intervals), ROUNDING_S)
    own_end = max([source.get("end", 0), *(tier["end"] for tier in tiers)])
    if own_end > end - ROUNDING_S and own_end > start + ROUNDING_S:  # it has the recording's exact length
        end = own_end
    end = float(end)
    for name, intervals in ours.items():
        clipped = [(low, min(high, end), text) for low, high, text in _with_floats(intervals)]
        tiers.append({"name": name, "intervals": clipped})

    rows = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", f"xmin = {start} ", f"xmax = {end} "]
    rows += ["tiers? <exists> ", f"size = {len(tiers)} ", "item []: "]
    for number, tier in enumerate(tiers, 1):
        rows.append(f"    item [{number}]:")
        rows += (f"        {row}" for row in _tier(tier, start, end))
    return "\n".join(rows) + "\n"


def _tier(tier: dict[str, Any], start: float, end: float) -> Iterator[str]:
    yield f"class = {_quoted('TextTier' if 'points' in tier else 'IntervalTier')} "
    yield f"name = {_quoted(tier['name'])} "
    yield f"xmin = {start} "
    yield f"xmax = {end} "
    if "points" in tier:
        yield f"points: size = {len(tier['points'])} "
        for number, (time, text) in enumerate(tier["points"], 1):
            yield from (f"points [{number}]:", f"    number = {float(time)} ", f"    mark = {_quoted(text)} ")
        return
    if "start" in tier:  # the transcript's own goes back as it came, padded to the span that all tiers must share
        intervals = _with_floats(tier["intervals"])
        if start < tier["start"]:
            intervals.insert(0, (start, float(tier["start"]), ""))
        if tier["end"] < end:
            intervals.append((float(tier["end"]), end, ""))
    else:
        intervals = list(tiled(tier["intervals"], start, end))
    yield f"intervals: size = {len(intervals)} "
    for number, (low, high, text) in enumerate(intervals, 1):
        yield f"intervals [{number}]:"
        yield f"    xmin = {low} "
        yield f"    xmax = {high} "
        yield f"    text = {_quoted(text)} "


def _with_floats(intervals: Iterable[Interval]) -> list[Interval]:
    """A browser saves 1.0 as 1, which must not change the file."""
    return [(float(low), float(high), text) for low, high, text in intervals]


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""').replace("\0", " ") + '"'
