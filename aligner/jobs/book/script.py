"""The sentences of a whole book in reading order, and where in them some heard words lie."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from anyascii import anyascii

from aligner.base.limits import MAX_TRANSCRIPT_CHARACTERS
from aligner.errors import TranscriptError
from aligner.formats.epub.package import Epub
from aligner.formats.epub.page import Page
from aligner.formats.epub.verse import LONGEST_LINE
from aligner.text.sentences import find_sentences
from aligner.text.words import has_words

_NO_LETTER = re.compile(r"[^a-z0-9]+")
_SEED = 8  # letters that the heard text and the book must share in a row
_SAMPLE = 500  # heard letters that are looked up at a time
_MOST_HITS = 300  # of one seed; a commoner one says little
_DRIFT = 64  # letters that mishearing adds or takes away within a sample
_FEWEST_SEEDS = 12  # that agree on a place; a stock phrase has fewer
_CLOSE = 0.9  # of the best place's seeds, which makes another as good


class Chapter(NamedTuple):
    """A document of the spine. `passed_over` has its footnotes and the like, by kind."""

    path: str
    text: str
    sentences: range
    passed_over: defaultdict[str, list[str]]


class Hit(NamedTuple):
    """The same letter, counted in what was heard and in the book."""

    heard: int
    letter: int


@dataclass(frozen=True)
class Script:
    chapters: list[Chapter]
    chapter: np.ndarray  # [sentences]: its index in `chapters`
    chars: np.ndarray  # [sentences, 2]: where it is in its chapter's text
    letters: str  # of all sentences, romanised, end to end
    first_letter: np.ndarray  # [sentences + 1]

    @classmethod
    def of(cls, book: Epub) -> "Script":
        chapters, rows, keys, n_characters = list[Chapter](), list[tuple[int, int, int]](), list[str](), 0
        for path, is_read in book.spine().items():
            page = book.page(path)
            if (n_characters := n_characters + len(page.text)) > MAX_TRANSCRIPT_CHARACTERS:
                raise TranscriptError(f"{book.name}: its text is over {MAX_TRANSCRIPT_CHARACTERS:,} characters long")
            spans = _sentences_of(page) if is_read else []
            spans = [(start, end) for start, end in spans if has_words(page.text[start:end])]
            keys += (letters_of(page.text[start:end]) for start, end in spans)
            rows += ((len(chapters), *span) for span in spans)
            chapters.append(Chapter(path, page.text, range(len(rows) - len(spans), len(rows)), page.passed_over))
        if not rows:
            raise TranscriptError(f"{book.name}: it has no text; are its pages pictures?")
        table = np.array(rows)
        return cls(chapters, table[:, 0], table[:, 1:], "".join(keys), np.array([0, *accumulate(map(len, keys))]))

    def text(self, sentence: int) -> str:
        """On one line."""
        start, end = self.chars[sentence]
        return re.sub(r"[\s\ufeff]", " ", self.chapters[self.chapter[sentence]].text[start:end])

    def sentence_at(self, letter: float) -> int:
        return int(np.clip(np.searchsorted(self.first_letter, letter, "right") - 1, 0, len(self.chars) - 1))

    def locate(self, heard: str, is_taken: np.ndarray) -> Hit | None:
        """Where the book has some of these letters. Of equal places, the first whose sentence is not taken yet."""
        for start in range(0, max(len(heard) - _SAMPLE // 5, 1), _SAMPLE):
            if hits := self._best_hits(heard[start : start + _SAMPLE]):
                hit = min(hits, key=lambda hit: (is_taken[self.sentence_at(hit.letter)], hit.letter))
                return Hit(start + hit.heard, hit.letter)
        return None

    def _best_hits(self, heard: str) -> list[Hit]:
        """Seeds vote for the offset between the two texts."""
        size = max(min(_SEED, len(heard)), _SEED // 2)
        seeds = [heard[at : at + size] for at in range(0, len(heard) - size + 1, 2)]
        found = [(2 * n, letter) for n, seed in enumerate(seeds) for letter in self._places(seed)]
        hits = np.array(found, int).reshape(-1, 2)
        hits = hits[np.argsort(hits[:, 1] - hits[:, 0], kind="stable")]
        offsets = hits[:, 1] - hits[:, 0]
        votes = np.searchsorted(offsets, offsets + _DRIFT) - np.arange(len(offsets))
        enough = max(min(_FEWEST_SEEDS, 0.6 * len(seeds)), _CLOSE * votes.max(initial=1))
        return [Hit(*hits[first + votes[first] // 2].tolist()) for first in np.flatnonzero(votes >= enough)]

    def _places(self, seed: str) -> list[int]:
        places = [self.letters.find(seed)]
        while places[-1] >= 0 and len(places) <= _MOST_HITS:
            places.append(self.letters.find(seed, places[-1] + len(seed)))
        return places[:-1] if places[-1] < 0 else []


def _sentences_of(page: Page) -> list[tuple[int, int]]:
    """In verse, each line counts as one sentence."""
    lines, prose = list[tuple[int, int]](), list[tuple[int, int]]()
    for paragraph in page.paragraphs():
        if not (own := page.lines_of_verse(*paragraph)):
            prose.append(paragraph)
        for first, after in own:
            (lines if after - first <= LONGEST_LINE else prose).append((first, after))
    return sorted(lines + find_sentences(page.text, prose))


def letters_of(text: str) -> str:
    return _NO_LETTER.sub("", anyascii(text).lower())
