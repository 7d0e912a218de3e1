"""A transcript as plain text, with the lines or cues that it came in."""

import re
from dataclasses import dataclass
from typing import Any

from aligner.result import Line


@dataclass(frozen=True)
class Transcript:
    """`lines` have no times yet. `name` is what an error calls it, and `source` goes into the result as it is."""

    text: str
    lines: tuple[Line, ...]
    name: str = "the transcript"
    source: dict[str, Any] | None = None

    @classmethod
    def plain(cls, text: str, name: str = "the transcript") -> "Transcript":
        text = with_plain_line_ends(text)
        found = re.finditer(r"\S(?:[^\n]*\S)?", text)
        return cls(text, tuple(Line(m.group(), None, None, m.start(), m.end()) for m in found), name)


def with_plain_line_ends(text: str) -> str:
    """Also drops byte-order marks, of which files that were joined together have several."""
    return re.sub("\r\n?|[\x85\u2028\u2029]", "\n", text.replace("\ufeff", ""))
