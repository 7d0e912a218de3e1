"""An EPUB as a plain transcript: a line for each paragraph, with no footnotes, page numbers or table of contents."""

from typing import IO

from aligner.base.files import StrPath
from aligner.text.transcript import Transcript


def read_epub(source: StrPath | IO[bytes], name: str) -> Transcript:
    from aligner.formats.epub.package import open_epub

    with open_epub(source, name) as book:
        texts = [book.page(path).text for path, is_read in book.spine().items() if is_read]
    return Transcript.plain("\n\n".join(filter(None, texts)), name)
