"""Write the paragraphs as plain text or Markdown."""

import re

from aligner.formats.reading.paragraphs import paragraphs_of
from aligner.formats.request import Request
from aligner.result import Alignment

# What has a meaning in the middle of a line. A stamp opens each line, so nothing else can.
_MARKDOWN = re.compile(r"[\\`*<~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|(?<=\])\(|(?<=\[)\^")


def text(alignment: Alignment, request: Request) -> str:
    paragraphs = paragraphs_of(alignment, request)
    return "\n".join(_line(one.stamp, one.label, one.text) for one in paragraphs)


def markdown(alignment: Alignment, request: Request) -> str:
    paragraphs = paragraphs_of(alignment, request)
    return "\n".join(
        _line(one.stamp, one.label and f"**{_escape(one.label)}**", _escape(one.text)) for one in paragraphs
    )


def _line(*parts: str) -> str:
    return " ".join(filter(None, parts)) + "\n"


def _escape(typed: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", typed)
