"""TTML in IMSC's text profile, through ttconv. A TTML transcript goes back as it came, with new times."""

import html
import re
from collections import defaultdict, deque
from collections.abc import Callable
from fractions import Fraction
from xml.dom import minidom
from xml.etree import ElementTree

from ttconv import model
from ttconv import style_properties as styles
from ttconv.imsc.config import ContentProfilesSignaling, IMSCWriterConfiguration
from ttconv.imsc.writer import from_model
from ttconv.time_code import SmpteTimeCode

from aligner.base.timestamps import Rates, format_time
from aligner.formats.request import Request
from aligner.formats.subtitles.cue import Cue, source_format
from aligner.formats.subtitles.cues import clock_of, make_cues
from aligner.formats.subtitles.follow import Times
from aligner.formats.subtitles.markup import is_mostly_right_to_left, runs_right_to_left, spell, without_blank_rows
from aligner.formats.subtitles.restamp import Move, restamp, within
from aligner.formats.subtitles.ttml_document import TIMING, TimedText, children
from aligner.formats.subtitles.ttml_reader import read_ttml
from aligner.result import Alignment

_PROFILE = "http://www.w3.org/ns/ttml/profile/imsc1.1/text"
_STYLE = styles.StyleProperties
_TAGS = {
    "b": (_STYLE.FontWeight, styles.FontWeightType.bold),
    "i": (_STYLE.FontStyle, styles.FontStyleType.italic),
    "u": (_STYLE.TextDecoration, styles.TextDecorationType(underline=True)),
}
_MARKUP = re.compile(r"(</?[biu]>|\{\\an\d\}|\n)")
_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")
_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
_COARSEST_TICKS = 20  # in a second, that can still time a cue


def render(alignment: Alignment, request: Request) -> str:
    cues = make_cues(alignment, request)
    original = (alignment.source or {}).get("document") if source_format(alignment) == "ttml" else None
    has_same_cues = len(cues) == len(alignment.lines) and all(cue.kept and not cue.parts[0].label for cue in cues)
    if isinstance(original, str) and has_same_cues and _says_the_same(original, alignment, request):
        return _DECLARATION + re.sub(r"\A\s*<\?xml.*?\?>\s*", "", _retimed(original, cues), flags=re.DOTALL)

    document = model.ContentDocument()
    document.set_lang(alignment.language)
    document.set_content_profiles({_PROFILE})
    document.set_body(body := model.Body(document))
    body.push_child(division := model.Div(document))
    is_usually_right_to_left = is_mostly_right_to_left(alignment.text)
    for cue in cues:
        typed = without_blank_rows(spell(alignment, cue, "ttml", _escape))
        division.push_child(paragraph := _paragraph(document, cue, typed))
        if runs_right_to_left(cue.text(alignment), is_usually_right_to_left):
            paragraph.set_style(_STYLE.Direction, styles.DirectionType.rtl)
            paragraph.set_style(_STYLE.UnicodeBidi, styles.UnicodeBidiType.embed)
    tree = from_model(document, IMSCWriterConfiguration(profile_signaling=ContentProfilesSignaling.CONTENT_PROFILES))
    written = ElementTree.tostring(tree.getroot(), "unicode")
    return _DECLARATION + re.sub(r"(?=<(?:/?(?:head|layout|body|div)|region|p|/tt)[ >])", "\n", written) + "\n"


def _says_the_same(original: str, alignment: Alignment, request: Request) -> bool:
    """Tell whether the document still has the result's lines, and no agent who is not the line's speaker."""
    typed = read_ttml(original, request.name)
    if (typed.text, len(typed.lines)) != (alignment.text, len(alignment.lines)):
        return False
    return all(old.speaker in (None, new.speaker) for old, new in zip(typed.lines, alignment.lines, strict=True))


def _retimed(original: str, cues: list[Cue]) -> str:
    """Give the original document the cues' times. Cues that had the same times take theirs in the document's order."""
    waiting: defaultdict[Times, deque[Times]] = defaultdict(deque)
    for cue in sorted(cues, key=lambda cue: cue.line.char_start):
        start = (old := cue.line.source or {}).get("start", 0.0)
        waiting[start, old.get("end", start)].append((cue.start, cue.end))
    clock = clock_of(cues)
    return restamp(original, "ttml", lambda *old: waiting[old].popleft() if waiting[old] else clock(*old))


def _escape(text: str) -> str:
    """Escape text for XML, and its braces too until the tags have been told from the text."""
    return html.escape(_NOT_XML.sub("\ufffd", text)).replace("{", "&#123;")


def _paragraph(document: model.ContentDocument, cue: Cue, typed: str) -> model.P:
    paragraph = model.P(document)
    paragraph.set_begin(Fraction(round(1000 * cue.start), 1000))
    paragraph.set_end(Fraction(round(1000 * cue.end), 1000))
    paragraph.set_region(_region(document, on_top=bool(re.search(r"\{\\an[789]\}", typed))))
    opened: set[str] = set()
    for at, part in enumerate(_MARKUP.split(typed)):
        if part == "\n":
            paragraph.push_child(model.Br(document))
        elif at % 2 and part.startswith("<"):
            opened = opened - {part[2]} if part[1] == "/" else opened | {part[1]}
        elif part and not at % 2:
            paragraph.push_child(span := model.Span(document))
            span.push_child(model.Text(document, html.unescape(part)))
            span.set_style(_STYLE.BackgroundColor, styles.NamedColors.black.value)
            for tag in opened:
                span.set_style(*_TAGS[tag])
    return paragraph


def _region(document: model.ContentDocument, on_top: bool) -> model.Region:
    """The upper or the lower half of the safe area, since IMSC lets no two regions overlap."""
    name = "top" if on_top else "bottom"
    if not document.has_region(name):
        x, y, width, height = (
            styles.LengthType(n, styles.LengthType.Units.pct) for n in (10, 50 - 40 * on_top, 80, 40)
        )
        document.put_region(region := model.Region(name, document))
        region.set_style(_STYLE.Origin, styles.CoordinateType(x=x, y=y))
        region.set_style(_STYLE.Extent, styles.ExtentType(height=height, width=width))
        region.set_style(_STYLE.DisplayAlign, styles.DisplayAlignType["before" if on_top else "after"])
        region.set_style(_STYLE.TextAlign, styles.TextAlignType.center)
        region.set_style(_STYLE.FontFamily, (styles.GenericFontFamilyType.proportionalSansSerif,))
        region.set_style(_STYLE.FontSize, styles.LengthType(80, styles.LengthType.Units.pct))
    return document.get_region(name)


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
