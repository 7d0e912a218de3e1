"""The formats with one row a word: TSV, CSV, CTM, Audacity's labels and the table for a terminal."""

import io
import re
from csv import writer
from pathlib import PurePath

from aligner.formats.plain import one_line, words_by_line
from aligner.formats.request import Request
from aligner.result import Alignment


def tsv(alignment: Alignment, request: Request) -> str:
    return _spreadsheet(alignment, "\t", "\n")


def csv(alignment: Alignment, request: Request) -> str:
    return _spreadsheet(alignment, ",", "\r\n")


def ctm(alignment: Alignment, request: Request) -> str:
    recording = _token(PurePath(alignment.audio or "audio").stem).lstrip(";") or "audio"  # ";;" opens a comment
    return "".join(
        f"{recording} 1 {word.start:.3f} {word.end - word.start:.3f} {_token(word.text)}"
        + ("\n" if word.confidence is None else f" {word.confidence:.3f}\n")
        for word in alignment.words
        if word.start is not None and word.end is not None
    )


def audacity(alignment: Alignment, request: Request) -> str:
    timed = (word for word in alignment.words if word.start is not None)
    return "".join(f"{word.start:.6f}\t{word.end:.6f}\t{one_line(word.text)}\n" for word in timed)


def readable(alignment: Alignment, request: Request) -> str:
    """The word comes last, so that no script's width or direction can disturb the columns."""
    rows = [("start", "end", "confidence", "status", "word")]
    heard = [
        (part.start, (_number(part.start), _number(part.end), "-", "untranscribed", one_line(part.text)))
        for part in reversed(alignment.untranscribed)
    ]
    for word in alignment.words:
        while heard and word.start is not None and heard[-1][0] <= word.start:
            rows.append(heard.pop()[1])
        confidence = "-" if word.confidence is None else f"{word.confidence:.2f}"
        start, end = _number(word.start) or "-", _number(word.end) or "-"
        rows.append((start, end, confidence, one_line(word.status), one_line(word.text)))
    rows.extend(row for _, row in reversed(heard))
    a, b, c, d = (max(len(row[column]) for row in rows) for column in range(4))
    return "".join(f"{row[0]:>{a}}  {row[1]:>{b}}  {row[2]:>{c}}  {row[3]:<{d}}  {row[4]}\n" for row in rows)


def _spreadsheet(alignment: Alignment, delimiter: str, line_end: str) -> str:
    places = {
        index: (number, inert(line.speaker or ""))
        for number, (line, indices) in enumerate(zip(alignment.lines, words_by_line(alignment), strict=True), 1)
        for index in indices
    }
    text = io.StringIO()
    table = writer(text, delimiter=delimiter, lineterminator=line_end)
    table.writerow(("start", "end", "word", "confidence", "status", "line", "speaker"))
    for index, word in enumerate(alignment.words):
        cells = (_number(word.start), _number(word.end), inert(word.text), _number(word.confidence))
        table.writerow((*cells, inert(word.status), *places.get(index, ("", ""))))
    return text.getvalue()


def inert(text: str) -> str:
    """Puts an apostrophe before a formula, and one more before a formula that has some, so that it can be undone."""
    text = one_line(text)
    return f"'{text}" if re.match(r"'*\s*[=+\-@]", text) else text


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def _token(text: str) -> str:
    return re.sub(r"\s+", "_", one_line(text))
