"""Who speaks each line."""

from bisect import bisect_left
from collections.abc import Sequence

from aligner.result import Line, Word


def speakers_of(lines: Sequence[Line], words: Sequence[Word]) -> list[str | None]:
    """The speaker of each line. `words` are the result's, in order: a label that is read aloud is no note.

    A speaker that the file's format names outranks a label. A label holds until the next speaker.
    """
    notes = [word for word in words if word.status == "note"]
    starts = [note.char_start for note in notes]
    speakers, current = [], None
    for line in lines:
        own = notes[bisect_left(starts, line.char_start) : bisect_left(starts, line.char_end)]
        names = [note.text[:-1] for note in own if note.text[-1] in ":：" and note.text[0].isalnum()]
        speakers.append(line.speaker or (names[0] if names else current))
        current = names[-1] if names else None if line.speaker else current
    return speakers
