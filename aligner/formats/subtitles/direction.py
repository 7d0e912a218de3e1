"""Which way a cue's text runs."""

import regex

_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_LEFT_TO_RIGHT = regex.compile(r"\p{Bidi_Class=L}")


def has_right_to_left(text: str) -> bool:
    return not text.isascii() and bool(_RIGHT_TO_LEFT.search(text))


def is_mostly_right_to_left(text: str) -> bool:
    return has_right_to_left(text) and len(_RIGHT_TO_LEFT.findall(text)) > len(_LEFT_TO_RIGHT.findall(text))


def runs_right_to_left(text: str, is_usual: bool) -> bool:
    """Tell a cue's direction. If right to left `is_usual` in its file, a long Latin name does not turn it."""
    return has_right_to_left(text) if is_usual else is_mostly_right_to_left(text)


def direction_mark(row: str, is_right_to_left: bool) -> str:
    """Return the invisible mark that a row needs if its first letter would give it the wrong direction."""
    first_right, first_left = (
        found.start() if (found := letter.search(row)) else len(row) for letter in (_RIGHT_TO_LEFT, _LEFT_TO_RIGHT)
    )
    if is_right_to_left:
        return "" if first_right < first_left else "\u200f"
    return "\u200e" if first_right < first_left else ""
