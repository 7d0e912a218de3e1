"""The table of transcribed words, and the transcript that they make."""

from dataclasses import dataclass, replace

import numpy as np

from aligner.engine.timing.tables import TimedWords
from aligner.engine.words import BREAK_AFTER, SENTENCE
from aligner.text.transcript import Transcript

_LONG_LINE = 200  # characters


@dataclass(frozen=True)
class Transcription(TimedWords):
    recording: np.ndarray
    language: np.ndarray
    log_prob: np.ndarray  # the mean of its tokens'
    least_log_prob: np.ndarray  # that of its least likely token, punctuation apart

    def of_recording(self, recording: int) -> "Transcription":
        return self[slice(*np.searchsorted(self.recording, [recording, recording + 1]))]

    def as_transcript(self, recording: int, language: str) -> Transcript:
        """One sentence a line. A window's end also ends a line that has grown long, as unpunctuated ones do.

        A line is in one language, which it names unless all are in the recording's `language`.
        """
        own, lines, languages = self.of_recording(recording), list[str](), list[str]()
        openings, has_ended = np.diff(own.window, prepend=-1), True
        for typed, word, opens, spoken in zip(own.typed, own.spelling, openings, own.language, strict=True):
            if has_ended or (opens and (len(lines[-1]) > _LONG_LINE or spoken != languages[-1])):
                lines.append("")
                languages.append(spoken)
            lines[-1] += typed
            has_ended = BREAK_AFTER[word.mark] == SENTENCE and not (word.abbreviated or len(word.key) == 1)
        transcript = Transcript.plain("".join(" ".join(line.split()) + "\n" for line in lines))
        if set(languages) <= {language}:
            return transcript
        named = (replace(line, language=spoken) for line, spoken in zip(transcript.lines, languages, strict=True))
        return replace(transcript, lines=tuple(named))

    def rows_at(self, text: str, places: np.ndarray) -> np.ndarray:
        """Find the word that holds each of these characters of the transcript, which differs only in its spaces."""
        codes = np.frombuffer(text.encode("utf-32-le"), np.uint32)
        n_before = np.cumsum((codes != ord(" ")) & (codes != ord("\n")))[places] - 1
        return np.searchsorted(np.cumsum([len("".join(typed.split())) for typed in self.typed]), n_before, "right")
