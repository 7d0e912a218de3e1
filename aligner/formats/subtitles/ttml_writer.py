"""TTML in IMSC's text profile, through ttconv. A TTML transcript goes back as it came, with new times."""

import html
import re
from collections import defaultdict, deque
from fractions import Fraction
from xml.etree import ElementTree

from ttconv import model
from ttconv import style_properties as styles
from ttconv.imsc.config import ContentProfilesSignaling, IMSCWriterConfiguration
from ttconv.imsc.writer import from_model

from aligner.formats.request import Request
from aligner.formats.subtitles.cues import Cue, clock_of, make_cues, source_format
from aligner.formats.subtitles.direction import is_mostly_right_to_left, runs_right_to_left
from aligner.formats.subtitles.follow import Times
from aligner.formats.subtitles.markup import spell, without_blank_rows
from aligner.formats.subtitles.restamp import restamp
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


def render(alignment: Alignment, request: Request) -> str:
    cues = make_cues(alignment, request)
    original = (alignment.source or {}).get("document") if source_format(alignment) == "ttml" else None
    has_same_cues = isinstance(original, str) and len(cues) == len(alignment.lines)
    if original and has_same_cues and read_ttml(original, request.name).text == alignment.text:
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
