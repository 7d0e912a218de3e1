"""Who speaks each line."""

from collections.abc import Sequence

from aligner.result import Alignment, Line, Word
from aligner.text.labels import possible_names

DIARIZED = "diarized"  # the key in `made_with` of a result whose speakers came from the sound or from turns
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


def own_speakers(result: Alignment, typed: Sequence[Line]) -> list[str | None]:
    """The speaker of each line that the transcript, whose lines were `typed`, itself names.

    A label holds only for its own row of the text or, if it stands alone, for the next that is spoken.
    """
    by_format = {line.char_start for line in typed if line.speaker}
    speakers: list[str | None] = []
    before = None
    for line in result.lines:
        is_named = line.speaker and (line.char_start in by_format or names_its_speaker(line))
        goes_on = before and (before.start is None or "\n" not in result.text[before.char_end : line.char_start])
        speakers.append(line.speaker if is_named or (goes_on and speakers[-1]) else None)
        before = line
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


def labelled_speakers(lines: Sequence[Line]) -> set[str]:
    """The speakers whom a label in the text names."""
    return {line.speaker for line in lines if line.speaker and names_its_speaker(line)}


def unnamed_speaker(line: Line) -> str:
    """The line's speaker, unless its text already opens with that name as a label."""
    return line.speaker if line.speaker and not names_its_speaker(line) else ""
