"""A TTML document as a tree that can be written again as it came, with the times of each of its paragraphs."""

import re
from collections.abc import Iterator
from typing import cast
from xml.dom import minidom
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

from ttconv.imsc import attributes

from aligner.errors import TranscriptError

TIMING = ("begin", "end", "dur", "timeContainer")
_TTML = "http://www.w3.org/ns/ttml"
# DFXP, as TTML's drafts were called, differs for our purposes only in this.
_DRAFT = re.compile(r"http://www\.w3\.org/2006/\d\d/ttaf1(#style(?=[\"']))?")

Span = tuple[float, float | None]


class TimedText:
    def __init__(self, text: str, name: str) -> None:
        self._name = name
        if "<!ENTITY" in text:
            raise TranscriptError(f"{name}: it defines XML entities, which TTML does not allow")
        start = re.search(r"<(?:[\w.-]+:)?tt[\s>]", text)
        self.prolog = text[: start.start()] if start else ""
        try:
            self.root = cast(minidom.Element, minidom.parseString(text[len(self.prolog) :]).documentElement)
        except ExpatError as error:
            line = error.lineno + self.prolog.count("\n")
            raise TranscriptError(f"{name}: the XML is broken at line {line}: {str(error).partition(':')[0]}") from None
        top = self.for_ttconv(cast(minidom.Element, self.root.cloneNode(False)))
        if top.tag != f"{{{_TTML}}}tt":
            raise TranscriptError(f'{name}: it is not TTML: its <tt> lacks xmlns="{_TTML}"')
        self.context = attributes.TemporalAttributeParsingContext(
            attributes.FrameRateAttribute.extract(top),
            attributes.TickRateAttribute.extract(top),
            attributes.TimeBaseAttribute.extract(top),
            attributes.DropModeAttribute.extract(top),
        )

    @staticmethod
    def for_ttconv(element: minidom.Element) -> ElementTree.Element:
        return ElementTree.fromstring(_DRAFT.sub(lambda found: _TTML + "#styling" * bool(found[1]), element.toxml()))

    def paragraphs(self) -> list[tuple[minidom.Element, float, Span]]:
        """Each <p>, the time that its own are counted from, and when it is shown. It may never end."""
        return [found for body in children(self.root, "body") for found in self._within(body, 0.0, None)]

    def span(self, element: minidom.Element, origin: float) -> Span:
        """By the element's own attributes."""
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
        try:
            return float(attributes.parse_time_expression(self.context, typed.replace(",", "."), strict=False))
        except (ValueError, ArithmeticError):
            raise TranscriptError(f"{self._name}: {name}={typed[:40]!r} is not a time that TTML allows") from None


def children(element: minidom.Element, *names: str) -> list[minidom.Element]:
    return [node for node in element.childNodes if isinstance(node, minidom.Element) and node.localName in names]
