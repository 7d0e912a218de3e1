"""Find the spoken headings that an alignment passes over: "II" has few letters, and not those that are said.

The speech before the heading's text is transcribed, and the heading is looked for in that.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import combinations, groupby
from typing import NamedTuple

import numpy as np

from aligner.jobs.book.claims import LIKELY, Aside, Claim
from aligner.jobs.book.numerals import spellings, split_numbers
from aligner.jobs.book.script import Script
from aligner.result import Alignment
from aligner.text.words import plain_words

_MOST_WORDS = 12  # of a heading
_MOST_HEADINGS = 4  # in a row: the number and the title of a part, and those of its first chapter
_BEFORE_S, _AFTER_S = 24.0, 5.0  # transcribed around the text's start; what follows it shows the language
_SHORTEST_S = 0.3  # of a gap that can hold a word
_PAUSE_S = 0.2  # between phrases
_ALIKE = 0.75  # the share of letters that a heading has in common with what is heard
_MISHEARD = 0.65  # and with the same words where its number is heard as another word: "too", "for"
_TELLING = 7  # letters, which show a heading even inside a phrase


class _Heard(NamedTuple):
    """A transcribed word."""

    start: float
    end: float
    text: str
    opens_phrase: bool


@dataclass
class HeadingFinder:
    """Mends the claims and asides of a stretch from `start_s` on. `transcribe` takes two times in the recording."""

    script: Script
    transcribe: Callable[[float, float], Alignment]
    start_s: float
    claims: list[Claim]
    asides: list[Aside]

    def find(self) -> tuple[list[Claim], list[Aside]]:
        """Look for headings before each sentence that is beyond doubt."""
        firm = [claim for claim in self.claims if not self._is_doubtful(claim)]
        for before, claim in zip([None, *firm], firm, strict=False):
            from_s = max(before.end if before else self.start_s, claim.start - _BEFORE_S)
            first = before.sentence + 1 if before and before.sentence < claim.sentence else 0
            skipped = range(max(first, claim.sentence - _MOST_HEADINGS), claim.sentence)
            headings = [sentence for sentence in skipped if len(plain_words(self.script.text(sentence))) <= _MOST_WORDS]
            if headings and claim.start - from_s >= _SHORTEST_S:
                self._find_between(headings, from_s, claim.start)
        return sorted(self.claims, key=lambda claim: claim.start), sorted(self.asides)

    def _is_doubtful(self, claim: Claim) -> bool:
        """Whether it is short, and opens a page, is weak, or has other speech running into it."""
        if claim.n_words > _MOST_WORDS:
            return False
        opens_page = claim.sentence == self.script.chapters[self.script.chapter[claim.sentence]].sentences.start
        is_weak = len(claim.words) < claim.n_words or claim.weight < LIKELY * claim.n_words
        return opens_page or is_weak or any(one.start < claim.start < one.end + _PAUSE_S for one in self.asides)

    def _find_between(self, sentences: list[int], from_s: float, to_s: float) -> None:
        result = self.transcribe(from_s, to_s + _AFTER_S)
        headings = {sentence: _Heading(self.script.text(sentence), result.language) for sentence in sentences}
        heard = list(_heard(result, from_s, to_s))
        has_sound = any(from_s <= at < to_s for at in (*map(_middle, self.claims), *map(_middle, self.asides)))
        if has_sound and not heard:  # Whisper may skip a lone word before a sentence
            heard = list(_heard(self.transcribe(from_s, to_s), from_s, to_s))
        claims, left = self.claims, heard
        for sentence, heading in reversed(headings.items()):
            old = next((one for one in claims if one.sentence == sentence and from_s <= _middle(one) < to_s), None)
            if place := heading.place_in(left):
                new = heading.claim(sentence, left[place], to_s)
                claims = [one for one in claims if one is not old and not _holds(new, one)] + [new]
                left = left[: place.start]
            elif old and heading.is_belied(old, [word for word in heard if _holds(old, word)]):
                claims = [one for one in claims if one is not old]
        if claims is not self.claims:
            self.claims = claims
            self._list_again(heard, from_s, to_s)

    def _list_again(self, heard: list[_Heard], from_s: float, to_s: float) -> None:
        """Replace the asides between two times by the heard words that no claim holds."""
        earlier = [one._replace(end=min(one.end, from_s)) for one in self.asides if one.start < from_s - _SHORTEST_S]
        self.asides = earlier + [one for one in self.asides if _middle(one) >= to_s]
        for is_held, own in groupby(heard, lambda word: any(_holds(claim, word) for claim in self.claims)):
            if not is_held:
                words = list(own)
                self.asides.append(Aside(words[0].start, words[-1].end, " ".join(word.text for word in words)))


class _Heading:
    def __init__(self, text: str, language: str) -> None:
        self._language = language
        self._spans = [(start, end) for start, end, _ in plain_words(text)]
        self._numbers, self._letters = split_numbers([text[start:end] for start, end in self._spans], language)

    def place_in(self, heard: list[_Heard]) -> slice | None:
        """Find the words that are most like it, and the last of equals. One more may open it, such as "Chapter"."""
        breaks = {at for at, word in enumerate(heard) if word.opens_phrase} | {len(heard)}
        places = []
        for first, after in combinations(range(len(heard) + 1), 2):
            if after - first <= _MOST_WORDS:
                start = first - 1 if first not in breaks and first - 1 in breaks else first
                if likeness := self._likeness(heard[first:after], start in breaks and after in breaks):
                    places.append((likeness, after, start))
        if not places:
            return None
        _, after, start = max(places)
        return slice(start, after)

    def _likeness(self, heard: list[_Heard], is_phrase: bool) -> float:
        """From 0, for words that are not this heading, to 1."""
        numbers, letters = split_numbers([word.text for word in heard], self._language)
        if numbers == self._numbers:
            if is_phrase and numbers and not letters:  # a narrator may read only the number
                return _ALIKE
            if is_phrase or len(letters) >= _TELLING:
                return _share_in_common(self._letters, letters, _ALIKE)
        elif is_phrase and not numbers and len(self._numbers) == 1 and len(heard) == len(self._spans):
            spelled = (self._letters + one for one in spellings(self._numbers[0], self._language))
            return _MISHEARD * max((_share_in_common(one, letters, _MISHEARD) for one in spelled), default=0)
        return 0

    def is_belied(self, claim: Claim, heard: list[_Heard]) -> bool:
        """Whether a numbered heading was forced on silence, or on the number before it: "End of chapter one"."""
        if not self._numbers:
            return False
        if not heard:
            return claim.weight < LIKELY * claim.n_words
        return split_numbers([word.text for word in heard], self._language)[0] == [self._numbers[0] - 1]

    def claim(self, sentence: int, heard: list[_Heard], latest_s: float) -> Claim:
        """Share out the heard words' time among its own."""
        n_words = len(self._spans)
        edges = np.minimum([*(word.start for word in heard), heard[-1].end], latest_s)
        times = np.interp(np.linspace(0, len(heard), n_words + 1), np.arange(len(edges)), edges)
        return Claim(sentence, np.column_stack([self._spans, times[:-1], times[1:]]), n_words, n_words)


def _heard(result: Alignment, from_s: float, to_s: float) -> Iterator[_Heard]:
    """List the words up to `to_s` of a transcription that starts at `from_s`.

    Uncertain ones count. Whisper often hesitates over a lone number, and the book's heading is the second witness.
    """
    reached, last_text = -_PAUSE_S, ""
    for word in result.words:
        if word.start is None or word.end is None:
            continue
        opens_phrase = word.start - reached >= _PAUSE_S or not last_text[-1:].isalnum()
        heard = _Heard(from_s + word.start, from_s + word.end, word.text, opens_phrase)
        if _middle(heard) < to_s:
            yield heard
        reached, last_text = word.end, word.text


def _share_in_common(one: str, other: str, least: float) -> float:
    """Compare two runs of letters. A share under `least` counts as none."""
    share = SequenceMatcher(None, one, other).ratio()
    return share if share >= least else 0


def _middle(part: Claim | Aside | _Heard) -> float:
    return (part.start + part.end) / 2


def _holds(claim: Claim, part: Claim | _Heard) -> bool:
    return claim.start <= _middle(part) < claim.end
