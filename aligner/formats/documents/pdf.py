"""PDF with text. It holds only rows of characters and their places, from which `pdf_layout` works out the rest."""

import io
from collections.abc import Iterator
from statistics import median
from typing import Any

from aligner.errors import TranscriptError, installing
from aligner.formats.documents.pdf_layout import as_blocks
from aligner.formats.documents.pdf_rows import Row
from aligner.formats.documents.script import Block

_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})


def read_pdf(data: bytes, name: str) -> list[Block]:
    try:
        from pdfminer.high_level import extract_pages
        from pdfminer.layout import LAParams
        from pdfminer.pdfdocument import PDFEncryptionError
    except ImportError:
        raise TranscriptError(f"{name}: reading a PDF needs pdfminer.six: {installing('pdf')}") from None
    try:
        # Characters that are further apart than a wide space belong to different cells.
        settings = LAParams(char_margin=1.5, boxes_flow=None, all_texts=True)
        laid_out = extract_pages(io.BytesIO(data), laparams=settings)
        pages = [list(dict.fromkeys(_rows(page, page.height))) for page in laid_out]  # a row may be drawn twice
    except PDFEncryptionError:
        raise TranscriptError(f"{name}: it is protected by a password; save it without one") from None
    except Exception as error:  # pdfminer lets all kinds through
        raise TranscriptError(f"{name}: this PDF is damaged or cut short") from error
    text = "".join(row.text for rows in pages for row in rows)
    if 10 * text.count("(cid:") > len(text):
        raise TranscriptError(f"{name}: its fonts do not say which letters they draw; run text recognition (OCR) on it")
    # A scanner may stamp its name or a number on each page.
    if not (blocks := as_blocks(pages)):
        raise TranscriptError(f"{name}: this PDF has no text, as a scan has none; run text recognition (OCR) on it")
    return blocks


def _rows(item: Any, page_height: float) -> Iterator[Row]:
    from pdfminer.layout import LTChar, LTContainer, LTTextLineHorizontal

    if isinstance(item, LTTextLineHorizontal):
        characters = [one for one in item if isinstance(one, LTChar) and one.get_text().strip()]
        if characters and all(one.upright for one in characters):  # a watermark is not
            size, top = median(one.size for one in characters), page_height - median(one.y1 for one in characters)
            is_bold = all("bold" in one.fontname.lower() for one in characters)
            text = " ".join(item.get_text().translate(_LIGATURES).split())
            yield Row(text, characters[0].x0, characters[-1].x1, top, size, is_bold, top / page_height)
    elif isinstance(item, LTContainer):
        for child in item:
            yield from _rows(child, page_height)
