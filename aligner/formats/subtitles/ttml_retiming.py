"""New times for a TTML document, whose styles, regions and metadata stay as they are."""

import re
from collections.abc import Callable
from fractions import Fraction
from xml.dom import minidom

from ttconv.time_code import SmpteTimeCode

from aligner.base.timestamps import Rates, format_time
from aligner.formats.subtitles.restamp import Move, within
from aligner.formats.subtitles.ttml_document import TIMING, TimedText, children

_COARSEST_TICKS = 20  # in a second, that can still time a cue


def restamp_ttml(text: str, move: Move) -> str:
    """Rewrite a document's times. Those on <body> and <div> pass to the paragraphs, which may move differently."""
    document = TimedText(text, "the TTML")
    paragraphs = document.paragraphs()
    old = [(start, start if end is None else end) for *_, (start, end) in paragraphs]
    if (new := [move(*times) for times in old]) == old:
        return text
    elements = document.root.getElementsByTagName("*")
    example = next((typed for one in elements for name in TIMING[:3] if (typed := one.getAttribute(name))), "")

    def stamp(element: minidom.Element, name: str, seconds: float) -> None:
        element.setAttribute(name, _typed_like(element.getAttribute(name) or example, seconds, document.rates))

    def move_inside(parent: minidom.Element, origin: float, new_origin: float, at: Callable[[float], float]) -> None:
        if parent.getAttribute("timeContainer") == "seq":
            return  # each is counted from the one before
        for child in children(parent, "span", "set"):
            start, end = document.span(child, origin)
            new_start = at(start) if child.hasAttribute("begin") else new_origin
            values = {
                "begin": new_start - new_origin,
                "end": at(end or 0) - new_origin,
                "dur": at(end or 0) - new_start,
            }
            for name in filter(child.hasAttribute, values):
                stamp(child, name, max(0.0, values[name]))
            move_inside(child, start, new_start, at)

    for (element, origin, (_, end)), before, after in zip(paragraphs, old, new, strict=True):
        own_start = document.span(element, origin)[0]
        is_timed = any(map(element.hasAttribute, TIMING[:3])) or not any(
            span.hasAttribute("end") or span.hasAttribute("dur") for span in children(element, "span")
        )
        move_inside(element, own_start, after[0] if is_timed else 0.0, within(before, after))
        if is_timed:
            stamp(element, "begin", after[0])
            if element.hasAttribute("dur"):
                stamp(element, "dur", after[1] - after[0])
            if element.hasAttribute("end") or (end is not None and not element.hasAttribute("dur")):
                stamp(element, "end", after[1])
    for container in (one for one in elements if one.localName in ("body", "div")):
        for name in filter(container.hasAttribute, TIMING):
            container.removeAttribute(name)
    whole = document.root.toxml() + text[len(text.rstrip()) :].replace("\r\n", "\n")
    return document.prolog + (whole.replace("\n", "\r\n") if "\r\n" in text else whole)


def _typed_like(typed: str, seconds: float, rates: Rates) -> str:
    """Write a time in ticks, frames, time code or seconds as `typed` is, since a specification may ask for one."""
    frames = round(seconds * rates.frames)
    if typed.endswith("t") and rates.ticks >= _COARSEST_TICKS:
        return f"{round(seconds * rates.ticks)}t"
    if typed.endswith("f"):
        return f"{frames}f"
    if not re.fullmatch(r"\d+:\d+:\d+[:;]\d+(\.\d+)?", typed):
        return f"{seconds:.3f}s" if typed.endswith("s") else format_time(seconds)
    if rates.counts_frames:
        return str(SmpteTimeCode.from_frames(frames, rates.frames, rates.drops_frames)).replace(";", ":")
    parts = rates.sub_frames if "." in typed else 1
    whole, rest = divmod(Fraction(seconds) + 1 / (2 * rates.frames * parts), 1)
    frame, part = divmod(int(rest * rates.frames * parts), parts)
    return f"{format_time(whole, decimals=0)}:{frame:02}" + (f".{part}" if "." in typed else "")
