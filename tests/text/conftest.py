from dataclasses import replace

import pytest

from aligner.result import Alignment, Word
from aligner.text.read import read_transcript
from aligner.text.speakers import speakers_of
from aligner.text.words import split_words


@pytest.fixture(scope="session")
def aligned():
    """The result for a recording in which all is said but the notes, with a pause after each line."""

    def aligned(content):
        transcript = read_transcript(content)
        text, (found, notes, signs) = transcript.text, split_words(transcript.text)
        words = [Word(text[a:b], None, None, None, "note", a, b) for a, b in {*notes.values(), *signs}]
        for i, (a, b, _) in enumerate(found):
            if i not in notes:
                start = 1 + i / 2 + text.count("\n", 0, a)
                words.append(Word(text[a:b], start, start + 0.5, 0.9, "aligned", a, b))
        words.sort(key=lambda word: word.char_start)
        lines = []
        for line, speaker in zip(transcript.lines, speakers_of(transcript.lines, words), strict=True):
            timed = [word for word in words if word.start and line.char_start <= word.char_start < line.char_end]
            times = {"start": timed[0].start, "end": timed[-1].end} if timed else {}
            lines.append(replace(line, speaker=speaker, **times))
        duration = 3 + len(found) / 2 + text.count("\n")
        return Alignment("a.wav", "en", duration, "match", {}, text, tuple(words), tuple(lines), (), transcript.source)

    return aligned
