"""Write the paragraphs as a Word document, through python-docx."""

import io
import re
import zipfile
from typing import Any

import docx
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Pt, RGBColor

from aligner.formats.reading.paragraphs import paragraphs_of
from aligner.formats.request import Request
from aligner.formats.subtitles.markup import has_right_to_left, is_mostly_right_to_left, runs_right_to_left
from aligner.result import Alignment

_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")
_LANGUAGE = re.compile(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{1,8})*")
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
        if runs_right_to_left(one.text, is_usually_right_to_left):
            paragraph.paragraph_format.element.get_or_add_pPr().append(OxmlElement("w:bidi"))
        _add_run(paragraph, one.stamp).font.color.rgb = _GREY
        if one.label:
            label = _add_run(paragraph, f" {one.label}")
            label.font.bold = label.font.cs_bold = True
        _add_run(paragraph, f" {one.text}")
    document.save(saved := io.BytesIO())
    return _without_dates(saved)


def _add_run(paragraph: Any, text: str) -> Any:
    run = paragraph.add_run(_NOT_XML.sub("\ufffd", text))
    if has_right_to_left(text):
        run.font.rtl = True
    return run


def _without_dates(archive: io.BytesIO) -> bytes:
    """Pack the parts again with no time of writing, so that one result always gives the same bytes."""
    packed = io.BytesIO()
    with zipfile.ZipFile(archive) as old, zipfile.ZipFile(packed, "w") as new:
        for name in old.namelist():
            new.writestr(zipfile.ZipInfo(name), old.read(name), zipfile.ZIP_DEFLATED)
    return packed.getvalue()
