"""What one alignment says of a book's sentences, less what was only forced on an announcement."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from aligner.formats.results.order import passage_starts
from aligner.jobs.book.script import Script
from aligner.result import Alignment, words_by_line
from aligner.text.words import plain_words

ENOUGH_WORDS = 5.0  # counted by their confidence. Fewer, on their own, may be a likeness such as "End of chapter one"
LIKELY = 0.4  # the mean confidence of text that is there
_FEWEST_UNREAD = 5  # words in a row, without which a sentence is read only in part
_LONGEST_SKIP = 2  # sentences that a narrator may leave out without breaking a run


class Claim(NamedTuple):
    """A sentence is read in a recording. `words` has the timed ones' offsets in it, and their times in seconds."""

    sentence: int
    words: np.ndarray  # [words, 4]
    weight: float  # the sum of their confidences
    n_words: int  # timed or not
    confidences: np.ndarray | None = None  # [words], unless their times are shared out
    doubts: Mapping[int, str | None] = MappingProxyType({})  # the rows of the uncertain words, and what is heard there

    @property
    def start(self) -> float:
        return float(self.words[0, 2])

    @property
    def end(self) -> float:
        return float(self.words[-1, 3])


class Aside(NamedTuple):
    """Speech that is not the book's."""

    start: float
    end: float
    text: str


def read_claims(result: Alignment, first: int, script: Script, offset_s: float) -> tuple[list[Claim], list[Aside]]:
    """The result has a line for each sentence from `first` on, and starts `offset_s` into its recording."""
    claims, starts = [], passage_starts(result)
    for sentence, (line, own) in enumerate(zip(result.lines, words_by_line(result), strict=True), first):
        # A sentence plays in one piece. If a part of it is said elsewhere, the longer part stands for it.
        edges = [own.start, *(start for start in starts if own.start < start < own.stop), own.stop]
        part = slice(*max(pairwise(edges), key=lambda pair: pair[1] - pair[0]))
        words = [word for word in result.words[part] if word.status != "note"]
        if timed := [word for word in words if word.start is not None]:
            rows = [(word.char_start, word.char_end, word.start, word.end) for word in timed]
            table = np.array(rows) + np.array([-line.char_start, offset_s]).repeat(2)
            confidences = np.array([word.confidence or 0 for word in timed])
            doubts = {row: word.heard for row, word in enumerate(timed) if word.status != "aligned"}
            claims.append(Claim(sentence, table, float(confidences.sum()), len(words), confidences, doubts))
    believed = [claim for run in _runs(claims, script) for claim in _believed(run, script)]
    kept = {claim.sentence for claim in believed}
    asides = [Aside(offset_s + part.start, offset_s + part.end, part.text) for part in result.untranscribed]
    asides += [as_aside(claim, script) for claim in claims if claim.sentence not in kept]
    return sorted(believed, key=lambda claim: claim.start), sorted(asides)


def as_aside(claim: Claim, script: Script) -> Aside:
    text = script.text(claim.sentence)
    return Aside(claim.start, claim.end, text[int(claim.words[0, 0]) : int(claim.words[-1, 1])])


def unread_parts(claim: Claim, script: Script) -> list[tuple[int, int]]:
    """Find the stretches of a sentence that are left out, as offsets in it. A few words may just have been missed."""
    text = script.text(claim.sentence)
    gaps = np.array([0, *claim.words[:, :2].ravel(), len(text)], int).reshape(-1, 2).tolist()
    long = ((first, after) for first, after in gaps if after - first >= _FEWEST_UNREAD)
    return [(first, after) for first, after in long if len(plain_words(text, first, after)) >= _FEWEST_UNREAD]


def _runs(claims: list[Claim], script: Script) -> Iterator[list[Claim]]:
    sentences = np.array([claim.sentence for claim in claims], int)
    breaks = np.flatnonzero((np.diff(sentences) > _LONGEST_SKIP + 1) | (np.diff(script.chapter[sentences]) != 0)) + 1
    return (claims[first:after] for first, after in zip([0, *breaks], [*breaks, len(claims)], strict=True))


def _believed(run: list[Claim], script: Script) -> list[Claim]:
    """A doubtful sentence is believed between two that are not. A short run is, if it is all of its page."""
    firm = [
        i for i, one in enumerate(run) if 2 * len(one.words) > one.n_words and one.weight >= LIKELY * len(one.words)
    ]
    if not firm:
        return []
    run = run[firm[0] : firm[-1] + 1]
    weight, n_timed = sum(claim.weight for claim in run), sum(len(claim.words) for claim in run)
    is_whole = len(run) == len(script.chapters[script.chapter[run[0].sentence]].sentences)
    is_whole = is_whole and n_timed == sum(claim.n_words for claim in run)
    return run if weight >= LIKELY * n_timed and (weight >= ENOUGH_WORDS or is_whole) else []
