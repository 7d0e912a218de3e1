"""Follow a recording through its book, ten minutes at a time, so that memory does not grow with either.

A short transcription finds the place. Each stretch is then aligned against the text that it could reach, and the next
starts at one of its last sentences. Where the narrator leaves that text, what was heard finds the new place.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from aligner.audio.read import SAMPLE_RATE, Recording
from aligner.jobs.book.claims import ENOUGH_WORDS, Aside, Claim, read_claims
from aligner.jobs.book.headings import HeadingFinder
from aligner.jobs.book.script import Script, letters_of
from aligner.result import Alignment
from aligner.text.transcript import Transcript

Align = Callable[[np.ndarray, Transcript | None], Alignment]

STRETCH_S = 600
_UNSETTLED_S = 10  # at a stretch's end, where a sentence may be cut off
_PROBE_S, _PROBE_EVERY_S = 25, 100
_LETTERS_PER_S, _SLACK = 30, 600  # twice the usual pace, and letters for a heading or a misheard place
_SHORTEST_DETOUR = 40  # letters of speech outside the text that are worth looking up


class Place(NamedTuple):
    """About where the reading is in the book, at a time in its recording. Nothing before `earliest` is looked at."""

    time_s: float
    letter: int
    earliest: int = 0


@dataclass
class Narration:
    """What one recording holds, in order of time. `language` and `made_with` are as a result has them."""

    claims: list[Claim] = field(default_factory=list)
    asides: list[Aside] = field(default_factory=list)
    duration_s: float = 0.0
    language: str = "und"
    made_with: dict[str, Any] = field(default_factory=dict)


class Follower:
    def __init__(self, script: Script, align: Align, stretch_s: int = STRETCH_S) -> None:
        self._script, self._model, self._stretch_s = script, align, stretch_s
        self._languages = Counter[str]()  # the seconds that are heard in each, in one recording
        self._made_with: dict[str, Any] = {}
        self._is_taken = np.zeros(len(script.chars), bool)

    def follow(self, recording: Recording, advance: Callable[[float], object]) -> Narration:
        """`advance` is told the seconds that each step has dealt with."""
        found, blocks, held, at, place = Narration(), recording.blocks(), np.zeros(0, np.float32), 0, None
        self._languages.clear()
        while True:
            held, is_last = _filled(held, blocks, self._stretch_s * SAMPLE_RATE)
            start_s, end_s = at / SAMPLE_RATE, (at + len(held)) / SAMPLE_RATE
            claims, asides = self._hear(held, start_s, place) if place else self._search(held, start_s)
            claims, asides = self._with_headings(held, start_s, claims, asides)
            until_s, place = (end_s, None) if is_last else self._handover(claims, start_s, end_s)
            found.claims += (claims := [claim for claim in claims if claim.start < until_s])
            found.asides += [one._replace(end=min(one.end, until_s)) for one in asides if one.start < until_s]
            self._is_taken[[claim.sentence for claim in claims]] = True
            advance(until_s - start_s)
            if is_last:
                language = max(self._languages, key=self._languages.__getitem__, default=found.language)
                return replace(found, duration_s=end_s, language=language, made_with=self._made_with)
            n_done = round((until_s - start_s) * SAMPLE_RATE)
            held, at = held[n_done:].copy(), at + n_done

    def _align(self, samples: np.ndarray, text: Transcript | None) -> Alignment:
        result = self._model(samples, text)
        self._languages[result.language] += round(result.duration)
        self._made_with = result.made_with
        return result

    def _search(self, samples: np.ndarray, start_s: float) -> tuple[list[Claim], list[Aside]]:
        """Probes start a little way in, because a recording often opens by naming the book."""
        length_s, said = len(samples) / SAMPLE_RATE, list[str]()
        if len(self._script.letters) <= _LETTERS_PER_S * length_s + _SLACK:
            return self._hear(samples, start_s, Place(start_s, 0))
        times_s = np.arange(_PROBE_S, length_s - _PROBE_S, _PROBE_EVERY_S).tolist()
        for at_s in [*times_s, *{0.0, max(0.0, length_s - _PROBE_S)}]:
            probe = self._align(_part(samples, at_s, at_s + _PROBE_S), None)
            said.append(" ".join(probe.text.split()))
            if place := self._locate([Aside(start_s + at_s, start_s + at_s + probe.duration, probe.text)]):
                return self._hear(samples, start_s, place)
        return [], [Aside(start_s, start_s + length_s, said[0])] * any(said)

    def _hear(
        self, samples: np.ndarray, start_s: float, place: Place, is_detour: bool = False
    ) -> tuple[list[Claim], list[Aside]]:
        script, end_s = self._script, start_s + len(samples) / SAMPLE_RATE
        first = max(
            place.earliest, script.sentence_at(place.letter - _LETTERS_PER_S * (place.time_s - start_s) - _SLACK)
        )
        last = script.sentence_at(place.letter + _LETTERS_PER_S * (end_s - place.time_s) + _SLACK)
        text = Transcript.plain("\n".join(map(script.text, range(first, last + 1))))
        claims, asides = read_claims(self._align(samples, text), first, script, start_s)
        if is_detour and not claims:
            return claims, asides
        # A sentence with a detour inside may have its start in one take and its end in the next.
        whole = [claim for claim in claims if not _is_detour(_between(asides, claim.start, claim.end))] or claims
        edges = [(start_s, start_s), *((claim.start, claim.end) for claim in whole), (end_s, end_s)]
        for (_, after_s), (before_s, _) in pairwise(edges):
            inside = _between(asides, after_s, before_s)
            if _is_detour(inside) and (other := self._locate(inside)):
                found = self._hear(_part(samples, after_s - start_s, before_s - start_s), after_s, other, True)
                if found[0]:
                    claims = [claim for claim in claims if not after_s <= claim.start < before_s] + found[0]
                    asides = [aside for aside in asides if aside not in inside] + found[1]
        return sorted(claims, key=lambda claim: claim.start), sorted(asides)

    def _with_headings(
        self, samples: np.ndarray, start_s: float, claims: list[Claim], asides: list[Aside]
    ) -> tuple[list[Claim], list[Aside]]:
        def transcribe(from_s: float, to_s: float) -> Alignment:
            return self._align(_part(samples, from_s - start_s, to_s - start_s), None)

        return HeadingFinder(self._script, transcribe, start_s, claims, asides).find()

    def _locate(self, asides: list[Aside]) -> Place | None:
        keys = [letters_of(aside.text) for aside in asides]
        if not (hit := self._script.locate("".join(keys), self._is_taken)):
            return None
        counts = np.cumsum([0, *map(len, keys)]).repeat(2)[1:-1]
        return Place(float(np.interp(hit.heard, counts, [at for aside in asides for at in aside[:2]])), hit.letter)

    def _handover(self, claims: list[Claim], start_s: float, end_s: float) -> tuple[float, Place | None]:
        """Where the next stretch starts: before a late sentence that is beyond doubt, which anchors it."""
        late = [pair for pair in pairwise(claims) if (start_s + end_s) / 2 < pair[1].start < end_s - _UNSETTLED_S]
        if not late:
            return max([end_s - _UNSETTLED_S, *(claim.end for claim in claims)]), None
        late = [pair for pair in late if pair[1].sentence == pair[0].sentence + 1] or late  # and that has not moved
        before, claim = max(late, key=lambda pair: (pair[1].weight >= ENOUGH_WORDS, pair[1].start))
        at_s = max((before.end + claim.start) / 2, claim.start - 0.5)
        return at_s, Place(at_s, int(self._script.first_letter[claim.sentence]), claim.sentence)


def _between(asides: list[Aside], start_s: float, end_s: float) -> list[Aside]:
    return [aside for aside in asides if start_s <= (aside.start + aside.end) / 2 < end_s]


def _is_detour(asides: list[Aside]) -> bool:
    return sum(len(letters_of(aside.text)) for aside in asides) >= _SHORTEST_DETOUR


def _filled(held: np.ndarray, blocks: Iterator[np.ndarray], size: int) -> tuple[np.ndarray, bool]:
    """With blocks added up to that size, and whether they have run out."""
    parts, n_held = [held], len(held)
    for block in blocks:
        parts.append(block)
        if (n_held := n_held + len(block)) >= size:
            return np.concatenate(parts), False
    return np.concatenate(parts), True


def _part(samples: np.ndarray, start_s: float, end_s: float) -> np.ndarray:
    return samples[round(start_s * SAMPLE_RATE) : round(end_s * SAMPLE_RATE)]
