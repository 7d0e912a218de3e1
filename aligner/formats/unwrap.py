"""Take the line ends of hard-wrapped text out of a result's sentences, so that "moun-", "tain" is shown as one word."""

import re
from bisect import bisect_right
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import TypeVar

from aligner.result import Alignment, Line, Word
from aligner.text.wrapping import find_seams

Record = TypeVar("Record", Word, Line)
LINE_END = re.compile(r"[^\S\n]*\n\s*")


def unwrapped(alignment: Alignment) -> Alignment:
    """Take the line wraps out of a result whose lines are sentences or paragraphs. Its text is no longer as typed."""
    typed, spans = alignment.text, [(line.char_start, line.char_end) for line in alignment.lines]
    edits = {found.end(): (found.start(), " ") for span in spans for found in LINE_END.finditer(typed, *span)}
    edits |= {end: (start, "") for start, end in find_seams(typed, spans)}
    ends = sorted(edits)
    text = "".join(typed[done : edits[end][0]] + edits[end][1] for done, end in pairwise([0, *ends]))
    text += typed[ends[-1] if ends else 0 :]
    lost = [0, *accumulate(end - edits[end][0] - len(edits[end][1]) for end in ends)]

    def moved(record: Record) -> Record:
        start, end = (at - lost[bisect_right(ends, at)] for at in (record.char_start, record.char_end))
        return replace(record, text=text[start:end], char_start=start, char_end=end)

    words, lines = tuple(map(moved, alignment.words)), tuple(map(moved, alignment.lines))
    return replace(alignment, text=text, words=words, lines=lines)
