"""The two sequences of words that are matched: the transcript's and the first pass's."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from aligner.model.window import Window
from aligner.text.match import LINE, SENTENCE, break_after
from aligner.text.transcript import Transcript
from aligner.text.words import Spelling, TextWord, plain_words, split_words


@dataclass(frozen=True)
class Text:
    """The words of a transcript that could be spoken, and the music signs that could not."""

    transcript: Transcript
    words: list[TextWord]
    spellings: list[Spelling]
    breaks: np.ndarray
    n_letters: np.ndarray
    signs: list[TextWord]

    @classmethod
    def of(cls, transcript: Transcript) -> "Text":
        found = split_words(transcript.text)
        words = [word for word in found if word.spelling]
        spellings = [word.spelling for word in words if word.spelling]
        breaks = _breaks(spellings)
        breaks[1:][[a.note != b.note for a, b in pairwise(words)]] = SENTENCE
        openers = np.searchsorted([word.start for word in words], [line.char_start for line in transcript.lines])
        breaks[openers[openers < len(words)]] = LINE
        n_letters = np.array([len(word.key) for word in spellings], int)
        return cls(transcript, words, spellings, breaks, n_letters, [word for word in found if not word.spelling])


@dataclass(frozen=True)
class Hearing:
    """Every word of the first pass, with its window's number and its mean log probability."""

    typed: list[str]  # with the space before it, if any
    spans: list[tuple[int, int]]  # in its window's text
    spellings: list[Spelling]
    breaks: np.ndarray
    windows: np.ndarray
    log_probs: np.ndarray

    @classmethod
    def of(cls, windows: Sequence[Window]) -> "Hearing":
        typed, spans, spellings, numbers, log_probs = [], [], [], [], []
        for number, window in enumerate(windows):
            if window.heard is None or invented(window):
                continue
            text, done, so_far = window.heard.text, 0, [0, *window.heard.log_probs.cumsum().tolist()]
            for start, end, spelling in plain_words(text):
                between = " " if done and text[done:start].isspace() else text[done:start]
                typed.append((between if done else spelling.space) + text[start:end])
                spans.append((start, end))
                spellings.append(spelling)
                numbers.append(number)
                stop = min(end, start + len(spelling.body))
                log_probs.append((so_far[stop] - so_far[start]) / (stop - start))
                done = end
        breaks = _breaks(spellings)
        breaks[1:][np.diff(numbers) > 0] = LINE
        return cls(typed, spans, spellings, breaks, np.array(numbers, int), np.array(log_probs))

    def as_transcript(self) -> Transcript:
        """One sentence a line. A window's end also ends a line that has grown long, as unpunctuated ones do."""
        lines = [""]
        for typed, spelling, kind in zip(self.typed, self.spellings, self.breaks, strict=True):
            if kind == LINE and len(lines[-1]) > 200:
                lines.append("")
            lines[-1] += typed
            if break_after(spelling.mark) == SENTENCE and not (spelling.abbreviated or len(spelling.key) == 1):
                lines.append("")
        return Transcript.plain("".join(line.strip() + "\n" for line in lines if line))


def invented(window: Window) -> bool:
    """Whether what was heard is likely to be Whisper's invention, as it is in silence and music."""
    heard = window.heard
    if heard is None or not heard.text:
        return True
    unsure = heard.log_probs.mean() < -0.5 or len(heard.text) < 30
    if window.speech_s is None:
        return heard.no_speech > 0.5 and unsure
    return window.speech_s < 0.1 and (unsure or heard.no_speech > 0.5)


def _breaks(spellings: Sequence[Spelling]) -> np.ndarray:
    return np.array([LINE, *(break_after(word.mark) for word in spellings)][:-1], int)
