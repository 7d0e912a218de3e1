"""Rich text. striprtf gives only characters, so headings and cells are first marked with some."""

import re

from striprtf.striprtf import rtf_to_text

from aligner.errors import TranscriptError
from aligner.formats.documents.script import Block, Table, as_heading

# From Unicode's private use area.
_RESET, _HEADING, _PARAGRAPH, _CELL, _ROW, _IN_TABLE = map(chr, range(0xF8F0, 0xF8F6))
_BY_WORD = {"pard": _RESET, "par": _PARAGRAPH, "\n": _PARAGRAPH, "cell": _CELL, "row": _ROW, "intbl": _IN_TABLE}
_CONTROL = re.compile(r"\\(?:([a-z]+)(-?\d+)? ?|(.))", re.DOTALL)
_HEADING_STYLE = re.compile(
    r"\{\\s(\d+)[^{};]*?(?:\{[^{}]*\}[^{};]*?)* (?:heading|(?:sub)?title|toc|caption)[ \d]*;", re.I
)
# striprtf would write the address of a link after its text.
_LINK = re.compile(r"(?<=\\fldinst)(\s*\{?\s*)HYPERLINK")


def read_rtf(data: bytes, name: str, headings: bool = False) -> list[Block]:
    source = data.decode("cp1252", "replace").lstrip("ï»¿").replace("\r\n", "\n")
    styles = set(_HEADING_STYLE.findall(source))

    def marked(found: re.Match[str]) -> str:
        word, number = found[1] or found[3], found[2]
        if word in ("deleted", "v") and number != "0":  # a tracked deletion, or hidden text: the rest of its group
            return "\\*"
        if (word == "s" and number in styles) or (word == "outlinelevel" and number != "9"):
            return _HEADING
        return _BY_WORD.get(word, found[0])

    try:
        text = rtf_to_text(_CONTROL.sub(marked, _LINK.sub(r"\1", source)), errors="replace")
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        raise TranscriptError(f"{name}: this rich text is damaged; open it and save it again") from error
    # Characters beyond the first plane come as two halves.
    return _blocks(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"), headings)


def _blocks(text: str, headings: bool) -> list[Block]:
    blocks: list[Block] = []
    table: Table = []
    row, paragraph, cell, modes = list[str](), "", "", set[str]()
    for part in re.split(f"([{_RESET}-{_IN_TABLE}])", text + _RESET + _PARAGRAPH):
        if part == _RESET:
            modes = modes & {_HEADING} if paragraph.strip() else set()
        elif part in (_HEADING, _IN_TABLE):
            modes.add(part)
        elif part in (_PARAGRAPH, _CELL):
            if _HEADING in modes:
                paragraph = as_heading(paragraph) if headings else ""
            if part == _CELL or _IN_TABLE in modes:
                cell += f"{paragraph}\n"
            elif paragraph.strip():
                blocks.append(paragraph)
            if part == _CELL:
                row, cell = [*row, cell], ""
            paragraph = ""
        elif part == _ROW:
            if not blocks or blocks[-1] is not table:
                blocks.append(table := [])
            table.append(row)
            row = []
        else:
            paragraph += part
    return blocks
