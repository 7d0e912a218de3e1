"""Praat's TextGrid, in the long text form: a tier of words and one of lines, after the transcript's own tiers."""

from collections.abc import Iterable, Iterator
from typing import Any

from aligner.formats.request import Request
from aligner.result import Alignment, Line, Untranscribed, Word

_ROUNDING_S = 1e-3  # of our times


def render(alignment: Alignment, request: Request) -> str:
    source = alignment.source or {}
    if source.get("format") != "textgrid":
        source = {}
    tiers = list(source.get("tiers", ()))
    ours: dict[str, Iterable[Word | Line | Untranscribed]] = {"words": alignment.words, "lines": alignment.lines}
    if alignment.untranscribed:
        ours["untranscribed"] = alignment.untranscribed
    start = min(0, source.get("start", 0), *(tier["start"] for tier in tiers))
    end = max(alignment.duration, *(item.end or 0 for items in ours.values() for item in items), _ROUNDING_S)
    own_end = max([source.get("end", 0), *(tier["end"] for tier in tiers)])
    if own_end > end - _ROUNDING_S and own_end > start + _ROUNDING_S:  # it has the recording's exact length
        end = own_end
    for name, items in ours.items():
        intervals = [(item.start, min(item.end or 0, end), item.text) for item in items if item.start is not None]
        tiers.append({"name": _unused(name, {tier["name"] for tier in tiers}), "intervals": intervals})

    rows = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", f"xmin = {start} ", f"xmax = {end} "]
    rows += ["tiers? <exists> ", f"size = {len(tiers)} ", "item []: "]
    for number, tier in enumerate(tiers, 1):
        rows.append(f"    item [{number}]:")
        rows += (f"        {row}" for row in _tier(tier, start, end))
    return "\n".join(rows) + "\n"


def _unused(name: str, taken: set[str]) -> str:
    candidates = (name, f"aligned {name}", *(f"aligned {name} {n}" for n in range(2, len(taken) + 2)))
    return next(candidate for candidate in candidates if candidate not in taken)


def _tier(tier: dict[str, Any], start: float, end: float) -> Iterator[str]:
    yield f"class = {_quoted('TextTier' if 'points' in tier else 'IntervalTier')} "
    yield f"name = {_quoted(tier['name'])} "
    yield f"xmin = {start} "
    yield f"xmax = {end} "
    if "points" in tier:
        yield f"points: size = {len(tier['points'])} "
        for number, (time, text) in enumerate(tier["points"], 1):
            yield from (f"points [{number}]:", f"    number = {time} ", f"    mark = {_quoted(text)} ")
        return
    if "start" in tier:  # the transcript's own goes back as it came, padded to the span that all tiers must share
        intervals = [(start, tier["start"], "")] * (start < tier["start"]) + tier["intervals"]
        intervals += [(tier["end"], end, "")] * (tier["end"] < end)
    else:
        intervals = list(_tiled(tier["intervals"], start, end))
    yield f"intervals: size = {len(intervals)} "
    for number, (low, high, text) in enumerate(intervals, 1):
        yield from (
            f"intervals [{number}]:",
            f"    xmin = {low} ",
            f"    xmax = {high} ",
            f"    text = {_quoted(text)} ",
        )


def _tiled(intervals: list[tuple[float, float, str]], start: float, end: float) -> Iterator[tuple[float, float, str]]:
    """Praat wants a tier covered from end to end, and no interval of zero length."""
    now = start
    for low, high, text in intervals:
        if low - now > 1e-6:
            yield now, low, ""
            now = low
        if high > now:
            yield now, high, text
            now = high
    if now < end:
        yield now, end, ""


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""').replace("\0", " ") + '"'
