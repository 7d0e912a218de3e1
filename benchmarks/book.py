"""`align book` on a book whose reading is joined from a folder of clips with timed words.

    python benchmarks/book.py accuracy FOLDER [--minutes M] [--one-file]
    python benchmarks/book.py scaling FOLDER [--hours 1 10] [--one-file] [--stand-in]

accuracy  how many sentences start within 200 ms, whether the text is unchanged, and what EPUBCheck says
scaling   the whole command's time and peak memory for a book of each length, in chapters of twenty minutes

The book has a title page, emphasis that runs across sentences, and footnotes. Each chapter's audio opens with a
sentence that is not in the book, and the files' names are shuffled. With --stand-in, no model is loaded: the reference
times answer in its place, so the figures are those of all that `align book` adds to the aligner.
"""

import argparse
import pickle
import shutil
import subprocess
import tempfile
import zipfile
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import numpy as np
from common import load, model_parser, print_machine
from oracle import code_of
from readings import RATE, Sentence, measure, read_sentences, shuffled, write_reading

from aligner.jobs.book.run import make_read_along

XHTML = """<?xml version="1.0" encoding="utf-8"?>
<html xmlns="http://www.w3.org/1999/xhtml" xmlns:epub="http://www.idpf.org/2007/ops">
<head><title>Readings</title></head><body>{}</body></html>"""
CONTAINER = """<container version="1.0" xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles>
<rootfile full-path="book.opf" media-type="application/oebps-package+xml"/></rootfiles></container>"""
PACKAGE = """<package xmlns="http://www.idpf.org/2007/opf" version="3.0" unique-identifier="id">
<metadata xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:identifier id="id">readings</dc:identifier>
<dc:title>Readings</dc:title><dc:language>en</dc:language><meta property="dcterms:modified">2020-01-01T00:00:00Z</meta>
</metadata><manifest><item id="nav" href="nav.xhtml" media-type="application/xhtml+xml" properties="nav"/>{}</manifest>
<spine>{}</spine></package>"""


def body_of(number: int, sentences: list[Sentence]) -> str:
    body = f"<h2>Chapter {number}</h2>"
    for first in range(0, len(sentences), 4):
        texts = [[escape(word) for word in one.words] for one in sentences[first : first + 4]]
        if len(texts) > 1:
            texts[0][-2], texts[1][1] = f"<em>{texts[0][-2]}", f"{texts[1][1]}</em>"
        texts[-1][-1] += f'<a epub:type="noteref" href="#n{first}">{first + 1}</a>'
        body += f"\n<p>{' '.join(word for words in texts for word in words)}</p>"
        body += f'<aside epub:type="footnote" id="n{first}"><p>The first edition has another word here.</p></aside>'
    return body


def write_book(path: Path, chapters: list[list[Sentence]]) -> None:
    bodies = ["<h1>Readings</h1><p>All rights reserved.</p>", *(body_of(*pair) for pair in enumerate(chapters, 1))]
    item = '<item id="c{0}" href="c{0}.xhtml" media-type="application/xhtml+xml"/>'
    lists = ("".join(map(row.format, range(len(bodies)))) for row in (item, '<itemref idref="c{}"/>'))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/epub+zip")
        archive.writestr("META-INF/container.xml", CONTAINER)
        archive.writestr("book.opf", PACKAGE.format(*lists))
        archive.writestr(
            "nav.xhtml", XHTML.format('<nav epub:type="toc"><ol><li><a href="c1.xhtml">1</a></li></ol></nav>')
        )
        for number, body in enumerate(bodies):
            archive.writestr(f"c{number}.xhtml", XHTML.format(body))


def write_audio(
    folder: Path, chapters: list[list[Sentence]], announcement: Sentence, one_file: bool
) -> tuple[list[str], list[list[float]]]:
    """The files, and when each chapter's sentences start in theirs."""
    rng, readings = np.random.default_rng(0), [[announcement, *chapter] for chapter in chapters]
    groups = [readings] if one_file else [[reading] for reading in readings]
    files, starts = [str(folder / f"{n}.flac") for n in rng.permutation(len(groups))], []
    for file, group in zip(files, groups, strict=True):
        times = write_reading(Path(file), [sentence for reading in group for sentence in reading], rng)
        for first, after in pairwise(np.cumsum([0, *map(len, group)])):
            starts.append([own[0, 0] for own in times[first + 1 : after]])
    return files, starts


def sentence_starts(archive: zipfile.ZipFile, number: int, sentences: list[Sentence]) -> list[float]:
    """By the phrase that holds each one's first word, or NaN."""
    smil = f"readalong/overlay{number + 1:03}.smil"
    pars = ElementTree.fromstring(archive.read(smil)).findall(".//{*}par") if smil in archive.namelist() else []
    clocks = {text.get("src", "").partition("#")[2]: audio.get("clipBegin", "") for text, audio in pars}
    begins: list[float] = []  # for each character that is no space

    def read(element: ElementTree.Element, begin: float) -> None:
        if clock := clocks.get(element.get("id", "")):
            begin = float(np.dot([float(part) for part in clock.split(":")], [3600, 60, 1]))
        begins.extend([begin] * len("".join((element.text or "").split())) * (not element.tag.endswith("}a")))
        for child in element:
            read(child, begin)
            begins.extend([begin] * len("".join((child.tail or "").split())))

    for paragraph in ElementTree.fromstring(archive.read(f"c{number}.xhtml")).findall("{*}body/{*}p"):
        read(paragraph, np.nan)
    return [begins[at] for at in np.cumsum([0, *(len("".join(one.words)) for one in sentences[:-1])])]


def report(book: Path, output: Path, chapters: list[list[Sentence]], starts: list[list[float]]) -> None:
    with zipfile.ZipFile(book) as before, zipfile.ZipFile(output) as after:
        found = [sentence_starts(after, *pair) for pair in enumerate(chapters, 1)]
        pages = [name for name in before.namelist() if name.endswith(".xhtml")]
        old, new = (["".join(ElementTree.fromstring(z.read(n)).itertext()) for n in pages] for z in (before, after))
    off_ms = 1000 * np.abs(np.concatenate(found) - np.concatenate(starts))
    print(
        f"{(off_ms <= 200).sum()} of {len(off_ms)} sentences start within 200 ms ({(off_ms <= 200).mean():.1%});",
        end=" ",
    )
    print(f"{np.isnan(off_ms).sum()} have no time; the text is {'unchanged' if old == new else 'CHANGED'}", flush=True)


def accuracy(args: argparse.Namespace, sentences: list[Sentence], folder: Path) -> None:
    model, book, output = load(args), folder / "book.epub", folder / "out.epub"
    announcement, *rest = (sentences[i] for i in np.random.default_rng(0).permutation(len(sentences)))
    rest = rest[: np.searchsorted(np.cumsum([len(one.samples) for one in rest]), args.minutes * 60 * RATE)]
    chapters = [rest[n::3] for n in range(3)]
    write_book(book, chapters)
    files, starts = write_audio(folder, chapters, announcement, args.one_file)
    print(*make_read_along(str(book), files, str(output), lambda: model.align, False).listing, sep="\n")
    report(book, output, chapters, starts)
    if checker := shutil.which("epubcheck"):
        subprocess.run(["java", "-jar", checker, output] if zipfile.is_zipfile(checker) else [checker, output])


def scaling(args: argparse.Namespace, sentences: list[Sentence], folder: Path) -> None:
    book, output, setup = folder / "book.epub", folder / "out.epub", ""
    if args.stand_in:
        sentences = [replace(one, samples=code_of(n, len(one.samples))) for n, one in enumerate(sentences)]
        (known := folder / "known").write_bytes(pickle.dumps([(one.words, one.times) for one in sentences]))
        setup = f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n"
        setup += f"import oracle; oracle.install({str(known)!r})"
    for hours in args.hours:
        rng, n_chapters = np.random.default_rng(0), max(round(3 * hours), 1)
        chapters = [shuffled(sentences[1:], 3600 * hours / n_chapters, rng) for _ in range(n_chapters)]
        write_book(book, chapters)
        files, starts = write_audio(folder, chapters, sentences[0], args.one_file)
        options = "--model", args.model, "--device", args.device
        print(f"{hours:g} h:", measure("book", book, *files, "-o", output, *options, setup=setup), flush=True)
        report(book, output, chapters, starts)


def main() -> None:
    parts = {part.__name__: part for part in (accuracy, scaling)}
    parser = model_parser(__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--hours", type=float, nargs="+", default=[1, 10])
    parser.add_argument("--one-file", action="store_true")
    parser.add_argument("--stand-in", action="store_true")
    args = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        parts[args.part](args, read_sentences(args.folder), Path(folder))


if __name__ == "__main__":
    main()
