"""The two sequences of words that are matched: the transcript's and the first pass's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from aligner.model.listen import Heard
from aligner.model.window import Window
from aligner.text.match import INSIDE, LINE, SENTENCE, break_after
from aligner.text.transcript import Transcript
from aligner.text.words import Span, Spelling, TextWord, split_words

_NOTHING = Heard.of("", np.zeros(0), no_speech=1.0)


@dataclass(frozen=True)
class Text:
    """The words of a transcript that could be spoken, and its notes, as `split_words` gives them."""

    transcript: Transcript
    words: list[TextWord]
    spellings: list[Spelling]
    notes: dict[int, Span]
    signs: list[Span]

    @classmethod
    def of(cls, transcript: Transcript) -> "Text":
        words, notes, signs = split_words(transcript.text)
        return cls(transcript, words, [spelling for _, _, spelling in words], notes, signs)

    @cached_property
    def breaks(self) -> np.ndarray:
        words, breaks, notes = self.words, _breaks(self.spellings), self.notes
        edges = {i for word in notes for i in (word, word + 1) if 0 < i < len(words)}
        breaks[[i for i in edges if notes.get(i - 1) != notes.get(i)]] = SENTENCE
        openers = np.searchsorted([start for start, _, _ in words], [line.char_start for line in self.transcript.lines])
        breaks[openers[openers < len(words)]] = LINE
        return breaks

    @cached_property
    def n_letters(self) -> np.ndarray:
        return np.array([len(word.key) for word in self.spellings], int)


@dataclass(frozen=True)
class Hearing:
    """Every word of the first pass, with its window's number and its mean log probability."""

    texts: list[str]  # of each window
    spans: list[tuple[int, int]]  # in its window's text
    spellings: list[Spelling]
    breaks: np.ndarray
    windows: np.ndarray
    log_probs: np.ndarray

    @classmethod
    def of(cls, windows: Sequence[Window]) -> "Hearing":
        heard = [_NOTHING if window.heard is None or invented(window) else window.heard for window in windows]
        numbers = np.repeat(np.arange(len(heard)), [len(one.words) for one in heard])
        spans = [(start, end) for one in heard for start, end, _ in one.words]
        spellings = [spelling for one in heard for _, _, spelling in one.words]
        offsets = np.cumsum([0, *(len(one.text) for one in heard)])[numbers]
        starts, ends = np.fromiter(chain.from_iterable(spans), int).reshape(-1, 2).T + offsets
        ends = np.minimum(ends, starts + np.array([len(spelling.body) for spelling in spellings], int))
        so_far = np.concatenate([[0.0], *(one.log_probs for one in heard)]).cumsum()
        breaks = _breaks(spellings)
        breaks[1:][np.diff(numbers) > 0] = LINE
        log_probs = (so_far[ends] - so_far[starts]) / (ends - starts)
        return cls([one.text for one in heard], spans, spellings, breaks, numbers, log_probs)

    def typed(self, word: int) -> str:
        """With the space before it, if any."""
        text, (start, end) = self.texts[self.windows[word]], self.spans[word]
        if not word or self.windows[word - 1] != self.windows[word]:
            return self.spellings[word].space + text[start:end]
        between = text[self.spans[word - 1][1] : start]
        return (" " if between.isspace() else between) + text[start:end]

    def as_transcript(self) -> Transcript:
        """One sentence a line. A window's end also ends a line that has grown long, as unpunctuated ones do."""
        lines = [""]
        for word, (spelling, kind) in enumerate(zip(self.spellings, self.breaks, strict=True)):
            if kind == LINE and len(lines[-1]) > 200:
                lines.append("")
            lines[-1] += self.typed(word)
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
    return np.array([LINE, *[break_after(word.mark) if word.mark else INSIDE for word in spellings]][:-1], int)
