"""Guess the extension that a text on standard input would have as a file.

Most formats are known by how they start, under any name. These are the ones for which a file's extension also counts.
"""

import re

_SIGNS = {
    ".ass": r"(?im)^ *\[Events\] *$",
    ".srt": r"(?m)^ *-?[\d:]{4,10}[.,]\d{2,3}(?: *-+> *|,)-?[\d:]{4,10}[.,]\d{2,3}\b",
    ".lrc": r"\A\s*(?:\[\d\d:\d\d\](?:[^\s:][^\n]*)?(?:\n\s*|\Z)){2,}\Z",
    ".html": r"(?is)\A\s*<(p|div|h[1-6]|article|section|main|table|ul|ol|blockquote)[\s>].*</\1>",
    # Front matter, a heading with a blank line below it, or a link. In captions, "# la la #" is a song.
    ".md": r"(?m)\A\s*---\n[\w-]+:|^#{1,6} \S.*(?<![# ]) *\n\n|\]\(https?://",
}


def likely_suffix(text: str) -> str:
    return next((suffix for suffix, sign in _SIGNS.items() if re.search(sign, text[:65_536])), "")
