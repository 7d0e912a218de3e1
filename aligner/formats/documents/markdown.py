"""Markdown, by way of HTML."""

import html
import re
from typing import Any

from markdown_it import MarkdownIt

from aligner.formats.documents.html import BLOCKS, EMPTY, HEADINGS, NO_SPEECH, read_html
from aligner.formats.documents.script import Block

_FRONT_MATTER = re.compile(r"\A\s*---\n(?=[\w-]+:).*?\n(?:---|\.\.\.)\n", re.DOTALL)
_FOOTNOTE = re.compile(r"^\[\^[^\]\s]+\]:.*|\[\^[^\]\s]+\]", re.MULTILINE)
_INLINE = "a b i u em strong span font sub sup small code mark ruby ins table thead tbody tr td th summary"
_KNOWN = BLOCKS | EMPTY | HEADINGS | NO_SPEECH | set(_INLINE.split())


def read_markdown(text: str, headings: bool = False) -> list[Block]:
    """Read Markdown by way of HTML. A line break stays one, as it would in plain text."""
    parser = MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"])
    for rule in ("html_inline", "html_block"):
        parser.add_render_rule(rule, _known_html)
    return read_html(parser.render(_FOOTNOTE.sub("", _FRONT_MATTER.sub("", text))), headings)


def _known_html(renderer: Any, tokens: list[Any], at: int, *rest: Any) -> str:
    """Pass known HTML tags through and escape the rest, since `<inaudible>` is a note."""
    typed = tokens[at].content
    tag = re.match(r"\s*</?(\w+)", typed)
    if not tag or tag[1].lower() in _KNOWN:
        return typed
    return f"<pre>{html.escape(typed)}</pre>" if tokens[at].type == "html_block" else html.escape(typed)
