"""Carry our word times over to another engine's units, which may be longer or shorter than our words."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np
import regex

from aligner.text.scripts import UNSPACED

Span = tuple[float, float]
_TOKEN = regex.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
_NO_LETTERS = regex.compile(r"[^\p{L}\p{M}\p{N}]+")


@dataclass(frozen=True, slots=True)
class Unit:
    """Characters [first, last) of a text, the segment that they belong to, and the engine's times if it gave any."""

    first: int
    last: int
    segment: int
    start: float | None = None
    end: float | None = None


class Clock:
    """When each character of a text is spoken: a word's letters share its time evenly."""

    def __init__(self, text: str, words: Iterable[tuple[int, int, float, float]], duration_s: float) -> None:
        """`words` are the timed ones, in order, as (first character, one past the last, start, end)."""
        self._times, self._duration_s = np.full((len(text), 2), np.nan), duration_s
        for first, last, start, end in words:
            letters = [i for i in range(first, last) if unicodedata.category(text[i])[0] in "LMN"]
            letters = letters or list(range(first, last))
            edges = np.linspace(start, end, len(letters) + 1)
            self._times[letters] = np.stack([edges[:-1], edges[1:]], 1)

    def span(self, unit: Unit) -> Span | None:
        """Return a unit's start and end, or None for punctuation and for words that got no time."""
        times = self._times[unit.first : unit.last]
        times = times[~np.isnan(times[:, 0])]
        return (round(float(times.min()), 3), round(float(times.max()), 3)) if len(times) else None

    def spans(self, units: Sequence[Unit]) -> list[Span]:
        """Times for all the units, with no overlap, and in order unless a passage has moved.

        One with no time of ours keeps as much of its old time as fits between its neighbours, which may be none.
        """
        found = [self.span(unit) for unit in units]
        starts = [*sorted(span[0] for span in found if span), np.inf]
        following, nearest = [], (self._duration_s, -1)
        for unit, span in zip(reversed(units), reversed(found), strict=True):
            nearest = (span[0], unit.segment) if span else nearest
            following.append(nearest)
        spans: list[Span] = []
        timed_segment = None
        for unit, span, (latest, next_segment) in zip(units, found, reversed(following), strict=True):
            if span:
                timed_segment = unit.segment
            else:
                earliest = spans[-1][1] if spans else 0.0
                opens_segment = next_segment == unit.segment != timed_segment
                if latest < earliest or starts[bisect_left(starts, earliest)] < latest:  # beside a moved passage
                    earliest = latest = latest if opens_segment else earliest
                start = (latest if opens_segment else earliest) if unit.start is None else unit.start
                start = min(max(start, earliest), latest)
                span = (start, start if unit.end is None else min(max(unit.end, start), latest))
            spans.append(span)
        return spans


def locate(pieces: Sequence[str], text: str) -> list[tuple[int, int]] | None:
    """Where each piece lies in the text. None unless they spell it, spaces aside."""
    if "".join("".join(pieces).split()) != "".join(text.split()):
        return None
    visible = [i for i, character in enumerate(text) if not character.isspace()]
    places: list[tuple[int, int]] = []
    done = 0
    for piece in pieces:
        at = places[-1][1] if places else 0
        n = len("".join(piece.split()))
        places.append((visible[done], visible[done + n - 1] + 1) if n else (at, at))
        done += n
    return places


def letters_of(text: str) -> str:
    return _NO_LETTERS.sub("", text).casefold()


def places_in(text: str, pieces: Sequence[str]) -> list[tuple[int, int]]:
    """Each piece's span of the text. Every word of the text is in one of them, and a piece that is gone has none."""
    if (exact := locate(pieces, text)) is not None:
        return exact
    old = [(owner, token) for owner, piece in enumerate(pieces) for token in _TOKEN.findall(piece)]
    new = list(_TOKEN.finditer(text))
    keys = [letters_of(token) for _, token in old], [letters_of(token[0]) for token in new]
    places = [(0, 0)] * len(pieces)
    for kind, a, a_end, b, b_end in SequenceMatcher(None, *keys, autojunk=False).get_opcodes() if old else ():
        if kind == "insert":  # it joins the word before it, unless it opens a line
            opens_line = b == 0 or "\n" in text[new[b - 1].end() : new[b].start()]
            a = a_end = min(a, len(old) - 1) if opens_line else max(a - 1, 0)
        for number, token in enumerate(new[b:b_end]):
            owner = old[a + number * (a_end - a) // (b_end - b)][0]
            first, after = places[owner]
            places[owner] = (first if after else token.start(), token.end())
    return places
