"""Who speaks each line."""

from collections.abc import Sequence

from aligner.result import Line, Word
from aligner.text.labels import possible_names

_NEW_VOICE = ">>"  # in captions


def speakers_of(lines: Sequence[Line], words: Sequence[Word]) -> list[str | None]:
    """The speaker of each line. `words` are the result's, in order: a label that is read aloud is no note.

    A speaker that the file's format names outranks a label. A label holds until the next speaker.
    """
    notes = {word.char_start: word.char_end for word in words if word.status == "note"}
    if not notes:
        return [line.speaker for line in lines]
    speakers, current = [], None
    for line in lines:
        if line.speaker or line.text.startswith(_NEW_VOICE):
            current = None
        opening, at = current, line.char_start
        for start, end, name in possible_names(line.text):
            if notes.get(at + start) == at + end:
                is_first_row = "\n" not in line.text[:start]
                opening, current = name if is_first_row or not opening else opening, name
        speakers.append(line.speaker or opening)
    return speakers


def has_turns(lines: Sequence[Line]) -> bool:
    """Whether they seem to name several speakers."""
    labelled = (line.text for line in lines if ":" in line.text or "：" in line.text)
    names = {name for text in labelled for *_, name in possible_names(text)} | {line.speaker for line in lines}
    return len(names - {None}) > 1


def names_its_speaker(line: Line) -> bool:
    """Whether the line's own text says who speaks it."""
    labelled = line.text.lstrip(">-–— ").startswith((f"{line.speaker}:", f"{line.speaker}："))
    return labelled or any(name == line.speaker for _, _, name in possible_names(line.text))


def unnamed_speaker(line: Line) -> str:
    """The line's speaker, unless its text already opens with that name as a label."""
    return line.speaker if line.speaker and not names_its_speaker(line) else ""
