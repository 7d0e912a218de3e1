"""Tell verse from prose, by its markup or by the shape of its lines."""

import re

from aligner.base.xml import Element

LONGEST_LINE = 120  # characters; a longer one is prose, as in a Bible's "verse"
_SHORTEST_WRAPPED = 50  # characters in each line of prose that was wrapped by hand
# By epub:type or class.
_VERSE = re.compile(r"(?:z3998:|.*[-_])?(?:poem|poetry|verse|stanza|song|hymn|lyrics|line[-_]?group|lg)s?(?:[-_\d].*)?")
_LINE = re.compile(r"(?:(?:poem|poetry|verse)[-_]?)?line\d*|verse|l|i\d+|indent\d*")
_BLOCK = re.compile(r"display\s*:\s*block")
_KEEPS_LINE_ENDS = re.compile(r"white-space\s*:\s*pre")


def is_marked_as_verse(element: Element) -> bool:
    return any(map(_VERSE.fullmatch, _names(element)))


def is_line_of_verse(element: Element) -> bool:
    """Whether an inline element in verse is a line, which a style sheet then sets as a block."""
    return any(map(_LINE.fullmatch, _names(element))) or bool(_BLOCK.search(element.attributes.get("style", "")))


def keeps_line_ends(element: Element) -> bool:
    return element.tag == "pre" or bool(_KEEPS_LINE_ENDS.search(element.attributes.get("style", "")))


def looks_like_verse(lines: list[str]) -> bool:
    """Accept several short lines, unless they are full ones that mostly go on in lower case."""
    if len(lines) < 2 or max(map(len, lines)) > LONGEST_LINE:
        return False
    are_full = min(map(len, lines[:-1])) >= _SHORTEST_WRAPPED
    return not (are_full and 2 * sum(line[0].islower() for line in lines[1:]) >= len(lines) - 1)


def _names(element: Element) -> list[str]:
    return f"{element.attributes.get('epub:type', '')} {element.attributes.get('class', '')}".lower().split()
