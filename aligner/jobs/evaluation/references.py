"""Words with known times, to calibrate on or to score against."""

import os

from aligner.base.tables import ANY, Header, find_columns, possible_headers, split_line
from aligner.base.timestamps import parse_time
from aligner.errors import TranscriptError
from aligner.formats.read import read_text
from aligner.formats.tiers.choose import choose_tiers
from aligner.formats.tiers.intervals import is_silence
from aligner.formats.tiers.textgrid_reader import is_textgrid, parse_textgrid

TimedWord = tuple[float | None, float | None, str]
_NAMES = {"start": ["start"], "end": ["end"], "word": ["word", "text", "label"]}


def read_timed_words(
    path: str | os.PathLike[str], *, tier: str | int | None = None, encoding: str | None = None
) -> list[TimedWord]:
    """Read start and end in seconds, and the word, from a TextGrid's word tier or from rows of those three.

    Silence marks are left out. A word that is never spoken has "-" or nothing for its times, and gets None.
    """
    name = os.fsdecode(path)
    text = read_text(name, encoding)
    words: list[TimedWord]
    if is_textgrid(text) or name.lower().endswith(".textgrid"):
        words = list(choose_tiers(parse_textgrid(text, name).tiers, name, tier, words=True)[0].spoken)
    else:
        words = _read_rows(text, name)
    if not words:
        raise TranscriptError(f"{name}: it has no words")
    return words


def _read_rows(text: str, name: str) -> list[TimedWord]:
    words: list[TimedWord] = []
    lines = text.split("\n")
    header = next((one for one in possible_headers(lines, [ANY]) if len(_columns(one.cells)) == len(_NAMES)), None)
    at, _, names = header or Header(-1, ANY, list(_NAMES))
    columns = _columns(names)
    has_phones = names[4:8:3] == ["status", "phone"]  # as our tables may
    for number, line in enumerate(lines[at + 1 :], at + 2):
        cells = split_line(line, ANY)
        if not any(cells) or line.startswith("# ") or (has_phones and cells[4:5] == ["phone"]):
            continue
        try:
            start, end = (_seconds(cells[columns[role]]) for role in ("start", "end"))
        except (ValueError, IndexError):
            raise TranscriptError(f"{name}: line {number} is not a start, an end and a word: {line[:60]!r}") from None
        if (start is None) != (end is None) or (end or 0) < (start or 0):
            raise TranscriptError(f"{name}: line {number} does not end after it starts: {line[:60]!r}")
        word = cells[columns["word"]] if columns["word"] < len(cells) else ""
        if not is_silence(word):
            words.append((start, end, word))
    return words


def _columns(header: list[str]) -> dict[str, int]:
    return find_columns([cell.lower() for cell in header], _NAMES)


def _seconds(cell: str) -> float | None:
    if cell in ("-", ""):
        return None
    if (value := parse_time(cell)) is None:
        raise ValueError(cell)
    return value
