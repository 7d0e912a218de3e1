"""TTML, with its profiles IMSC, EBU-TT-D and SMPTE-TT. ttconv resolves the styles and regions."""

import re
from collections.abc import Iterator
from typing import Any
from xml.dom import minidom
from xml.etree import ElementTree

from ttconv import model
from ttconv import style_properties as styles
from ttconv.imsc.reader import to_model

from aligner.errors import TranscriptError
from aligner.formats.source import Cue, Piece, join_cues, split_markup
from aligner.formats.subtitles.ttml_document import RATES, TIMING, TimedText, attribute
from aligner.text.transcript import Transcript

_STYLE = styles.StyleProperties
_SPACE = re.compile(r"[ \t\r\n]+")


def read_ttml(text: str, name: str) -> Transcript:
    try:
        return _read(text, name)
    except RecursionError:
        raise TranscriptError(f"{name}: its elements or styles are nested too deeply") from None
    except (ValueError, KeyError, ArithmeticError) as error:  # as ttconv raises them
        raise TranscriptError(
            f"{name}: a style or a namespace is not one that TTML allows: {str(error)[:80]}"
        ) from None


def _read(text: str, name: str) -> Transcript:
    document = TimedText(text, name)
    paragraphs, agents = document.paragraphs(), _agents(document.root)
    # ttconv drops what has no length and keeps no ids, so it is given each paragraph's number for a time.
    for element in document.root.getElementsByTagName("*"):
        for own in filter(element.hasAttribute, TIMING):
            element.removeAttribute(own)
    for namespace, own in list(document.root.attributes.keysNS()):
        if own in RATES:
            document.root.removeAttributeNS(namespace, own)
    for number, (element, _, _) in enumerate(paragraphs):
        element.setAttribute("end", f"{number + 1}s")
    styled = to_model(ElementTree.ElementTree(document.for_ttconv(document.root)))
    body = styled and styled.get_body()
    cues = []
    for found in body.dfs_iterator() if body else ():
        if isinstance(found, model.P):
            element, _, (start, end) = paragraphs[int(found.get_end()) - 1]
            plain, markup = split_markup(_tidy([*_place(found), *_pieces(found)]))
            source = {"start": start, "end": end, "markup": markup}
            cues.append(Cue(plain, source, agents.get(attribute(element, "agent"))))
    cues.sort(key=lambda cue: cue.source["start"])
    language = document.root.getAttribute("xml:lang")
    return join_cues(cues, name, {"format": "ttml", "document": text, "language": language})


def _agents(root: minidom.Element) -> dict[str, str]:
    """The speakers' names, by id."""
    names = {}
    for agent in root.getElementsByTagNameNS("*", "agent"):
        typed = (
            node.nodeValue or "" for name in agent.getElementsByTagNameNS("*", "name")[:1] for node in name.childNodes
        )
        names[agent.getAttribute("xml:id")] = "".join(typed).strip() or agent.getAttribute("xml:id")
    return names


def _lineage(element: model.ContentElement) -> Iterator[model.ContentElement]:
    """What an element inherits styles from, nearest first."""
    region = None
    while element is not None:
        yield element
        region, element = element.get_region() if region is None else region, element.parent()
    if region is not None:
        yield region


def _style(element: model.ContentElement, name: Any) -> Any:
    return next((one.get_style(name) for one in _lineage(element) if one.has_style(name)), None)


def _is_hidden(element: model.ContentElement) -> bool:
    """Tell whether the element's text is never shown. An animation may show what its style hides."""
    lineage = list(_lineage(element))
    if any(_values(one, _STYLE.Display) == {styles.DisplayType.none} for one in lineage):
        return True
    visibility = next(filter(None, (_values(one, _STYLE.Visibility) for one in lineage)), None)
    return visibility == {styles.VisibilityType.hidden}


def _values(element: model.ContentElement, name: Any) -> set[Any]:
    """Return all values that the element's own style takes, if it has that style."""
    if not element.has_style(name):
        return set()
    return {
        element.get_style(name),
        *(step.value for step in element.iter_animation_steps() if step.style_property is name),
    }


def _place(paragraph: model.P) -> list[Piece]:
    """The tag that other subtitles have for the top of the screen, if the paragraph's region puts it there."""
    *_, region = _lineage(paragraph)
    origin, extent, align = (region.get_style(name) for name in (_STYLE.Origin, _STYLE.Extent, _STYLE.DisplayAlign))
    if not (origin and extent and origin.y.units is extent.height.units is styles.LengthType.Units.pct):
        return []
    share = {styles.DisplayAlignType.center: 0.5, styles.DisplayAlignType.after: 1}.get(align, 0)
    return [("", r"{\an8}")] if origin.y.value + share * extent.height.value < 35 else []


def _pieces(element: model.ContentElement) -> Iterator[Piece]:
    """Yield an element's text, with SubRip's tags for its styles, and without ruby readings and hidden text."""
    is_hidden = _is_hidden(element)
    for child in element:
        if is_hidden and isinstance(child, model.Br | model.Text):
            continue
        if isinstance(child, model.Br):
            yield "\n", "\n"
        elif isinstance(child, model.Text):
            is_kept = element.get_space() is model.WhiteSpaceHandling.PRESERVE
            text, line = child.get_text(), _style(element, _STYLE.TextDecoration)
            marks = {
                "b": _style(element, _STYLE.FontWeight) is styles.FontWeightType.bold,
                "i": _style(element, _STYLE.FontStyle) not in (None, styles.FontStyleType.normal),
                "u": bool(line and line.underline),
            }
            tags = [tag for tag, is_on in marks.items() if is_on and text.strip()]
            yield from (("", f"<{tag}>") for tag in tags)
            yield (text if is_kept else _SPACE.sub(" ", text),) * 2
            yield from (("", f"</{tag}>") for tag in reversed(tags))
        elif not isinstance(child, model.Rt | model.Rtc | model.Rp):
            yield from _pieces(child)


def _tidy(pieces: list[Piece]) -> list[Piece]:
    """Drop the spaces at the ends of a row, and one of two where spans meet."""
    shown = [at for at, (plain, _) in enumerate(pieces) if plain]
    before = "\n"
    for at in shown:
        pieces[at] = (pieces[at][0].lstrip(" ") if before[-1] in " \n" else pieces[at][0],) * 2
        before = pieces[at][0] or before
    after = "\n"
    for at in reversed(shown):
        pieces[at] = (pieces[at][0].rstrip(" ") if after[0] == "\n" else pieces[at][0],) * 2
        after = pieces[at][0] or after
    return pieces
