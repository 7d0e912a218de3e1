"""A transcript as plain text, with the lines or cues that it came in."""

import re
from dataclasses import dataclass
from typing import Any

from aligner.result import Line

_LINE = re.compile(r"\S(?:[^\n]*\S)?")
_LINE_END = re.compile("\r\n?|[\x85\u2028\u2029]")


@dataclass(frozen=True)
class Transcript:
    """`lines` have no times yet. `name` is what an error calls it, and `source` goes into the result as it is.

    `seams` are what hard wrapping has put inside words, such as a hyphen and a line end.
    """

    text: str
    lines: tuple[Line, ...]
    name: str = "the transcript"
    source: dict[str, Any] | None = None
    seams: tuple[tuple[int, int], ...] = ()

    @classmethod
    def plain(cls, text: str, name: str = "the transcript") -> "Transcript":
        text = with_plain_line_ends(text)
        return cls(text, tuple([Line(found[0], None, None, *found.span()) for found in _LINE.finditer(text)]), name)


def with_plain_line_ends(text: str) -> str:
    """Also drops byte-order marks, of which files that were joined together have several."""
    return _LINE_END.sub("\n", text.replace("\ufeff", ""))
