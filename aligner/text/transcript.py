"""A transcript as plain text, with the lines or cues that it came in."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from aligner.result import Line

if TYPE_CHECKING:
    from aligner.text.words import Split

_LINE = re.compile(r"\S(?:[^\n]*\S)?")
_LINE_END = re.compile("\r\n?|[\x85\u2028\u2029]")


@dataclass(frozen=True)
class Transcript:
    """`lines` have no times yet. `name` is what an error calls it, and `source` goes into the result as it is.

    `seams` are what hard wrapping has put inside words, such as a hyphen and a line end. `spans` are the times that
    tiers give each line, in seconds. `may_overlap` lets the lines of different speakers do so. `split` is
    what `split_words` gives, if only some of the text is to be spoken.
    """

    text: str
    lines: tuple[Line, ...]
    name: str = "the transcript"
    source: dict[str, Any] | None = None
    seams: tuple[tuple[int, int], ...] = ()
    spans: tuple[tuple[float, float], ...] = ()
    may_overlap: bool = False
    split: "Split | None" = None

    @classmethod
    def plain(cls, text: str, name: str = "the transcript") -> "Transcript":
        text = with_plain_line_ends(text)
        return cls(text, tuple([Line(found[0], None, None, *found.span()) for found in _LINE.finditer(text)]), name)

    @property
    def has_overlaps(self) -> bool:
        return self.may_overlap and any(after[0] < before[1] for before, after in pairwise(self.spans))

    def part(self, lines: Sequence[Line], split: "Split") -> "Transcript":
        """Return a transcript of these lines alone. It keeps the whole text, whose words are `split`."""
        edges = [at for line in lines for at in (line.char_start, line.char_end)]
        words, notes, signs = split
        rows = [i for i, word in enumerate(words) if bisect_right(edges, word[0]) % 2]
        own_notes = {new: notes[old] for new, old in enumerate(rows) if old in notes}
        own_signs = [sign for sign in signs if bisect_right(edges, sign[0]) % 2]
        return replace(self, lines=tuple(lines), split=([words[i] for i in rows], own_notes, own_signs))


def with_plain_line_ends(text: str) -> str:
    """Make each line end a newline, and drop byte-order marks, of which joined files have several."""
    if text.isascii() and "\r" not in text:
        return text
    return _LINE_END.sub("\n", text.replace("\ufeff", ""))
