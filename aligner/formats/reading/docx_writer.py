"""Write the paragraphs as a Word document, through python-docx."""

import io
import re
import zipfile
from typing import Any

import docx
import regex
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Pt, RGBColor

from aligner.formats.reading.paragraphs import paragraphs_of
from aligner.formats.request import Request
from aligner.formats.subtitles.markup import is_mostly_right_to_left, runs_right_to_left
from aligner.result import Alignment

_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")
_LANGUAGE = re.compile(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{1,8})*")
_LEFT, _RIGHT = r"\p{Bidi_Class=L}", r"\p{Bidi_Class=R}\p{Bidi_Class=AL}"
# The stretches that run against a paragraph, by whether that runs from right to left.
_AGAINST = {
    True: regex.compile(rf"([{_LEFT}](?:[^{_RIGHT}]*[{_LEFT}])?)"),
    False: regex.compile(rf"([{_RIGHT}](?:[^{_LEFT}]*[{_RIGHT}])?\p{{M}}*)"),
}
_GREY = RGBColor(0x66, 0x66, 0x66)


def render(alignment: Alignment, request: Request) -> bytes:
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    usual = document.styles["Normal"]
    usual.font.name = "Calibri"
    usual.paragraph_format.space_after = Pt(10)
    if _LANGUAGE.fullmatch(alignment.language):  # for the spelling check
        for language in document.styles.element.iter(qn("w:lang")):
            language.set(qn("w:val"), alignment.language)
    is_usually_right_to_left = is_mostly_right_to_left(alignment.text)
    for one in paragraphs_of(alignment, request):
        paragraph = document.add_paragraph()
        is_right_to_left = runs_right_to_left(one.text, is_usually_right_to_left)
        if is_right_to_left:
            paragraph.paragraph_format.element.get_or_add_pPr().append(OxmlElement("w:bidi"))
        paragraph.add_run(one.stamp).font.color.rgb = _GREY
        for run in _add_runs(paragraph, f" {one.label}".rstrip(), is_right_to_left):
            run.font.bold = run.font.cs_bold = True
        _add_runs(paragraph, f" {one.text}", is_right_to_left)
    document.save(saved := io.BytesIO())
    return _without_dates(saved)


def _add_runs(paragraph: Any, text: str, is_right_to_left: bool) -> list[Any]:
    """Add a run for each stretch of one direction, which Word takes from the run and not from its letters."""
    runs = []
    for at, part in enumerate(_AGAINST[is_right_to_left].split(_NOT_XML.sub("\ufffd", text))):
        if part:
            runs.append(paragraph.add_run(part))
            runs[-1].font.rtl = (is_right_to_left != bool(at % 2)) or None
    return runs


def _without_dates(archive: io.BytesIO) -> bytes:
    """Pack the parts again with no time of writing, so that one result always gives the same bytes."""
    packed = io.BytesIO()
    with zipfile.ZipFile(archive) as old, zipfile.ZipFile(packed, "w") as new:
        for name in old.namelist():
            new.writestr(zipfile.ZipInfo(name), old.read(name), zipfile.ZIP_DEFLATED)
    return packed.getvalue()
