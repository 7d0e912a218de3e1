"""A TTML document as a tree that can be written again as it came, with the times of each of its paragraphs."""

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import cast
from xml.dom import minidom
from xml.etree import ElementTree

from aligner.base.timestamps import Rates, parse_time
from aligner.base.xml import parse_dom, parse_tree
from aligner.errors import TranscriptError

TIMING = ("begin", "end", "dur", "timeContainer")
RATES = ("frameRate", "frameRateMultiplier", "subFrameRate", "tickRate", "timeBase", "dropMode")
_TTML = "http://www.w3.org/ns/ttml"
# DFXP, as TTML's drafts were called, differs for our purposes only in this.
_DRAFT = re.compile(r"http://www\.w3\.org/2006/\d\d/ttaf1(#style(?=[\"']))?")
_COUNT = r"0*[1-9][0-9]{0,9}"
_ALLOWED = {
    "frameRate": rf"{_COUNT}(\.[0-9]{{1,9}})?",
    "frameRateMultiplier": rf"{_COUNT}[\s:]+{_COUNT}",
    "subFrameRate": _COUNT,
    "tickRate": _COUNT,
    "timeBase": "media|smpte",
    "dropMode": "nonDrop|dropNTSC",
}

Span = tuple[float, float | None]


class TimedText:
    def __init__(self, text: str, name: str) -> None:
        self._text, self._name = text, name
        if "<!ENTITY" in text:
            raise TranscriptError(f"{name}: it defines XML entities, which TTML does not allow")
        start = re.search(r"<(?:[\w.-]+:)?tt[\s>]", text)
        self.prolog = text[: start.start()] if start else ""
        document = parse_dom(text[len(self.prolog) :], name, n_lines_above=self.prolog.count("\n"))
        self.root = cast(minidom.Element, document.documentElement)
        top = self.for_ttconv(cast(minidom.Element, self.root.cloneNode(False)))
        if top.tag != f"{{{_TTML}}}tt":
            raise TranscriptError(f'{name}: it is not TTML: its <tt> lacks xmlns="{_TTML}"')
        self.rates = self._rates()
        for element in self.root.getElementsByTagName("*"):  # so that a broken time is found when the file is read
            if element.localName in ("span", "set"):
                self.span(element, 0.0)

    def for_ttconv(self, element: minidom.Element) -> ElementTree.Element:
        """Copy an element into the kind of tree that ttconv takes, with TTML's namespaces in place of DFXP's."""
        text = _DRAFT.sub(lambda found: f"{_TTML}#styling" if found[1] else _TTML, element.toxml())
        return parse_tree(text, self._name)

    def paragraphs(self) -> list[tuple[minidom.Element, float, Span]]:
        """Each <p>, the time that its own are counted from, and when it is shown. It may never end."""
        return [found for body in children(self.root, "body") for found in self._within(body, 0.0, None)]

    def span(self, element: minidom.Element, origin: float) -> Span:
        """Return when an element is shown, by its own attributes alone."""
        begin, end, length = (self._seconds(element, name) for name in TIMING[:3])
        start = origin + (begin or 0.0)
        ends = [base + seconds for base, seconds in ((origin, end), (start, length)) if seconds is not None]
        return start, min(ends, default=None)

    def _within(
        self, element: minidom.Element, origin: float, limit: float | None
    ) -> Iterator[tuple[minidom.Element, float, Span]]:
        start, end = self.span(element, origin)
        end = min((one for one in (end, limit) if one is not None), default=None)
        if element.localName != "p":
            for child in children(element, "div", "p"):
                found = list(self._within(child, start, end))
                yield from found
                if element.getAttribute("timeContainer") == "seq" and found:
                    start = found[-1][2][1] or start
            return
        # EBU-TT-D may time the spans, and not their paragraph.
        spans = [self.span(child, start) for child in children(element, "span")]
        if spans and not any(map(element.hasAttribute, TIMING)) and all(last is not None for _, last in spans):
            start, end = min(first for first, _ in spans), max(last or 0.0 for _, last in spans)
        yield element, origin, (round(start, 3), None if end is None else round(end, 3))

    def _seconds(self, element: minidom.Element, name: str) -> float | None:
        if not (typed := element.getAttribute(name).strip()):
            return None
        # A whole number with no unit could be seconds, milliseconds or ticks.
        seconds = None if typed.isdecimal() else parse_time(typed, self.rates)
        if seconds is None:
            raise self._refusal(name, typed, "is not a time that TTML allows")
        return seconds

    def _rates(self) -> Rates:
        typed = {name: attribute(self.root, name).strip() for name in RATES}
        for name, allowed in _ALLOWED.items():
            if typed[name] and not re.fullmatch(allowed, typed[name]):
                raise self._refusal(name, typed[name], "cannot be used")
        multiplier = Fraction("/".join(typed["frameRateMultiplier"].replace(":", " ").split()) or 1)
        frames = Fraction(typed["frameRate"] or 30) * multiplier
        drops_frames = typed["timeBase"] == "smpte" and typed["dropMode"] == "dropNTSC"
        if drops_frames:  # which exists only at NTSC's rates, whether or not the multiplier says so
            if round(frames) not in (30, 60):
                raise self._refusal("dropMode", typed["dropMode"], "needs 30 or 60 frames a second")
            frames = round(frames) * Fraction(1000, 1001)
        if frames < 1:
            raise self._refusal("frameRateMultiplier", typed["frameRateMultiplier"], "cannot be used")
        sub_frames = int(typed["subFrameRate"] or 1)
        ticks = Fraction(typed["tickRate"] or (frames * sub_frames if typed["frameRate"] else 1))
        return Rates(frames, sub_frames, ticks, typed["timeBase"] == "smpte", drops_frames)

    def _refusal(self, name: str, typed: str, cause: str) -> TranscriptError:
        found = re.search(rf"""{name}\s*=\s*["']\s*{re.escape(typed)}\s*["']""", self._text)
        place = f" in line {self._text.count(chr(10), 0, found.start()) + 1}" if found else ""
        return TranscriptError(f"{self._name}: {name}={typed[:40]!r}{place} {cause}")


def attribute(element: minidom.Element, name: str) -> str:
    """Return the value of an attribute, in whichever namespace it is."""
    return next((value for (_, own), value in element.attributes.itemsNS() if own == name), "")


def children(element: minidom.Element, *names: str) -> list[minidom.Element]:
    return [node for node in element.childNodes if isinstance(node, minidom.Element) and node.localName in names]
