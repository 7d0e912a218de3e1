"""A result with its speaker labels and stage notes taken out of the text, for subtitles that show only speech."""

import logging
import re
from dataclasses import replace
from itertools import accumulate, compress
from typing import Any

from aligner.base.strings import count, excerpt, some
from aligner.formats.results.converted import is_converted, with_notes_found
from aligner.formats.subtitles.markup import EMPTY_ELEMENT
from aligner.result import Alignment, Line, Word, words_by_line
from aligner.text.labels import possible_names

_log = logging.getLogger("aligner")

# What follows a note's closing bracket, as in "well [coughs], no", is the sentence's punctuation.
_AFTER_BRACKET = re.compile(r"(?<=[\])}>*）】])[^\w\s\])}>*）】]+$")
_CHEVRONS = re.compile(r">{2,3} *\Z")  # belong to the label after them
_BRACKETS = tuple("[({<（【♪♫")
_MOST_LISTED = 200


def without_notes(alignment: Alignment, name: str) -> Alignment:
    """Drop the notes, and list them in a warning about the output `name`.

    Lines keep their speakers and their styling. One that held only notes stays too, with no text.
    """
    alignment = with_notes_found(alignment) if is_converted(alignment) else alignment
    _list_dropped([word.text for word in alignment.words if word.status == "note"], name)
    return _without(alignment, {word for word in alignment.words if word.status == "note"})


def without_labels(alignment: Alignment) -> Alignment:
    """Drop the speakers' labels alone, for subtitles that show a dash instead."""
    alignment = with_notes_found(alignment) if is_converted(alignment) else alignment
    starts = {line.char_start + start for line in alignment.lines for start, *_ in possible_names(line.text)}
    return _without(
        alignment, {word for word in alignment.words if word.status == "note" and word.char_start in starts}
    )


def _without(alignment: Alignment, notes: set[Word]) -> Alignment:
    keep = [True] * len(alignment.text)
    for line, indices in zip(alignment.lines, words_by_line(alignment), strict=True):
        words = alignment.words[indices.start : indices.stop]
        for note in filter(notes.__contains__, words):
            _strike_note(alignment.text, note, keep)
        if not all(keep[line.char_start : line.char_end]):
            _tidy_rows(alignment.text, line, [word for word in words if word not in notes], keep)

    text, moved = "".join(compress(alignment.text, keep)), [0, *accumulate(keep)]
    return replace(
        alignment,
        text=text,
        words=tuple(
            replace(word, char_start=moved[word.char_start], char_end=moved[word.char_end])
            for word in alignment.words
            if word not in notes
        ),
        lines=tuple(_moved_line(line, text, moved) for line in alignment.lines),
    )


def _list_dropped(notes: list[str], name: str) -> None:
    """Name each once. Those in square brackets or with no letters are least in doubt, and come last."""
    distinct = sorted(dict.fromkeys(notes), key=lambda note: note.startswith("[") or not any(map(str.isalpha, note)))
    if distinct:
        listed = some([excerpt(note, 80) for note in distinct], _MOST_LISTED)
        _log.warning("%s: %s dropped: %s", name, count(len(notes), "note"), listed)


def _strike_note(text: str, note: Word, keep: list[bool]) -> None:
    """Strike a note from `keep`, with one of the spaces beside it."""
    start, end = note.char_start, note.char_end
    if not note.text.startswith(_BRACKETS) and (chevrons := _CHEVRONS.search(text[max(0, start - 8) : start])):
        start -= len(chevrons[0])
    before = start
    while before and (text[before - 1] in " \t" or not keep[before - 1]):
        before -= 1
    if before and text[before - 1].isalnum() and (mark := _AFTER_BRACKET.search(note.text)):
        start, end = before, end - len(mark[0])
    elif start == 0 or text[start - 1].isspace():
        end += text[end : end + 1] == " "
    keep[start:end] = [False] * (end - start)


def _tidy_rows(text: str, line: Line, words: list[Word], keep: list[bool]) -> None:
    """Strike the spaces left at either end of a row, and all of a row that has lost its last word, such as "- "."""
    starts = {word.char_start for word in words}
    is_first = True
    for row in re.finditer(r"^.*", text[line.char_start : line.char_end], re.MULTILINE):
        start, end = line.char_start + row.start(), line.char_start + row.end()
        if not all(keep[start:end]):
            shown = [at for at in range(start, end) if keep[at] and not text[at].isspace()]
            first, last = (end, end) if starts.isdisjoint(shown) else (shown[0], shown[-1] + 1)
            keep[start:first], keep[last:end] = [False] * (first - start), [False] * (end - last)
        is_shown = any(keep[start:end])
        if row.start():
            keep[start - 1] = is_shown and not is_first
        is_first = is_first and not is_shown


def _moved_line(line: Line, text: str, moved: list[int]) -> Line:
    start, end = moved[line.char_start], moved[line.char_end]
    if end - start == line.char_end - line.char_start:
        return replace(line, char_start=start, char_end=end)
    markup: list[list[Any]] = []
    for offset, length, typed in (line.source or {}).get("markup", ()):
        first, last = (moved[min(line.char_start + at, line.char_end)] - start for at in (offset, offset + length))
        if markup and markup[-1][0] == first and EMPTY_ELEMENT.fullmatch(markup[-1][2] + typed):
            markup.pop()
        elif last - first == length:
            markup.append([first, length, typed])
    source = line.source and line.source | {"markup": markup}
    return replace(line, text=text[start:end], char_start=start, char_end=end, source=source)
