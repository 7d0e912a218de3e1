"""Make text fit a line of a message or a field of a file."""

import re
import unicodedata

# Everything that some reader takes for the end of a line or field, or that a terminal would obey.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")


def one_line(text: str) -> str:
    return _CONTROLS.sub(" ", text)


def squeeze(text: str) -> str:
    """Put the text on one line, with single spaces."""
    return re.sub(" {2,}", " ", one_line(text))


def excerpt(text: str, limit: int = 40) -> str:
    text = one_line(text)
    return f'"{text}"' if len(text) <= limit else f'"{text[: limit - 1]}…"'


def some(items: list[str], limit: int = 5) -> str:
    """Join the first few items of a list that may have thousands, and count the rest."""
    return ", ".join(items[:limit]) + (f" and {len(items) - limit} more" if len(items) > limit else "")


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def n_visible(text: str) -> int:
    """How many characters a reader sees: accents and Thai vowel marks take no room of their own."""
    if text.isascii():
        return len(text)
    return sum(unicodedata.category(char) not in ("Mn", "Me", "Cf") for char in text)
