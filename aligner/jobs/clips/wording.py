"""A result's sentences, however its lines were typed, and the text of any run of its words."""

from bisect import bisect_left, bisect_right
from itertools import pairwise

import numpy as np
import regex

from aligner.base.strings import squeeze
from aligner.jobs.clips.reading import UNSPOKEN, Reading
from aligner.text.lines import with_lines
from aligner.text.transcript import Transcript

_ENDS_CLAUSE = regex.compile(r"(?r)[,;:—–…，、；：،؛)]\W*$")
_ENDS_SENTENCE = regex.compile(r"\p{Sentence_Terminal}")
_TRAILS = regex.compile(r"(?:\s+[\p{Pe}\p{Pf}\p{Term}]+(?!\S))*")  # as French sets its marks, after a space
_TURN_MARK = regex.compile(r"^(?:>{2,3}|[-–—]) ")


class Wording:
    def __init__(self, reading: Reading) -> None:
        result = reading.result
        transcript = with_lines(Transcript(result.text, result.lines), "sentences")
        self._reading, self._text, self._sentences = reading, result.text, transcript.lines
        starts = [line.char_start for line in transcript.lines]
        self.sentence = np.searchsorted(starts, reading.chars[:, 0], "right").clip(1) - 1  # for each word
        self.has_sentences = bool(_ENDS_SENTENCE.search(result.text))
        self._n_timed = (reading.status < UNSPOKEN).cumsum(dtype=np.int32)
        unsaid = map(tuple, reading.chars[reading.status >= UNSPOKEN].tolist())
        self._omitted = sorted([*transcript.seams, *unsaid])

    def speakers(self) -> list[str | None]:
        """For each sentence."""
        return [line.speaker for line in self._sentences]

    def language_of(self, word: int) -> str:
        result = self._reading.result
        line = bisect_right(result.lines, self._reading.chars[word, 0], key=lambda line: line.char_start) - 1
        return result.lines[max(line, 0)].language or result.language

    def ends_clause(self, word: int) -> bool:
        return bool(_ENDS_CLAUSE.search(self._text, *self._reading.chars[word].tolist()))

    def typed(self, first: int, last: int) -> str:
        """From one word to another, with all that is between."""
        return squeeze(self._text[self._reading.chars[first, 0] : self._reading.chars[last, 1]])

    def word(self, word: int) -> str:
        return squeeze(self._said(*self._reading.chars[word].tolist()))

    def spoken(self, words: np.ndarray) -> str:
        """With their punctuation, but with no notes, unspoken words or line ends."""
        opens = (np.diff(self.sentence[words]) != 0) | (np.diff(self._n_timed[words]) != 1)  # or a passage has moved
        parts = [self._part(own.tolist()) for own in np.split(words, np.flatnonzero(opens) + 1)]
        return _TURN_MARK.sub("", " ".join(squeeze(" ".join(parts)).split()))

    def _part(self, words: list[int]) -> str:
        """Of one sentence. Its loose marks, such as a guillemet, go with the word that they belong to."""
        chars, sentence = self._reading.chars, self._sentences[self.sentence[words[0]]]
        start = sentence.char_start
        if words[0] and chars[words[0] - 1, 1] > start:
            start = min(self._end_of(words[0] - 1), int(chars[words[0], 0]))
        is_last = words[-1] + 1 == len(chars) or chars[words[-1] + 1, 0] >= sentence.char_end
        end = sentence.char_end if is_last else self._end_of(words[-1])
        return self._said(start, end)

    def _said(self, start: int, end: int) -> str:
        omitted = self._omitted[bisect_left(self._omitted, (start,)) : bisect_left(self._omitted, (end,))]
        return "".join(self._text[a:b] for (_, a), (b, _) in pairwise([(0, start), *omitted, (end, 0)]))

    def _end_of(self, word: int) -> int:
        marks = _TRAILS.match(self._text, int(self._reading.chars[word, 1]))
        return marks.end() if marks else int(self._reading.chars[word, 1])
