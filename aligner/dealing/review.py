"""Look over a timed window for words that found no sound, and for sound that found no words."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from statistics import median
from typing import NamedTuple

import numpy as np

from aligner.dealing.deal import FILLER, SUPPORTED, Entry
from aligner.model.listen import Heard
from aligner.model.window import FRAME_S, Window
from aligner.text.words import Spelling
from aligner.timing.timer import Timed

_FASTEST = 40  # letters a second, which nobody reaches
_HOPELESS = 0.15  # confidence
_CRUSHED_S = 0.025
_RUN = 4  # words
_BRIDGE_S = 0.3
_LONGEST_STRETCH_S = 3.0


class Hand(NamedTuple):
    """A window, the words dealt to it, and their times if there are any words."""

    window: Window
    entries: Sequence[Entry]
    timed: Timed | None

    @property
    def spellings(self) -> tuple[Spelling, ...]:
        return tuple([entry.spelling for entry in self.entries])

    @property
    def times(self) -> np.ndarray:
        return self.timed.times if self.timed else np.zeros((0, 2))

    def speech_s(self, start: float, end: float) -> float:
        """Seconds of speech between two times. With no speech detector, all of them count."""
        speech = self.window.speech
        if speech is None:
            return end - start
        return speech.count(1, round(start / FRAME_S), round(end / FRAME_S)) * FRAME_S

    def uncovered(self, shortest_s: float) -> list[tuple[float, float]]:
        """Stretches that hold at least this much speech and no word."""
        if self.window.speech is None:
            return []
        stretches, edges = [], [0.0, *self.times.ravel().tolist(), self.window.duration_s]
        for low, high in zip(edges[::2], edges[1::2], strict=True):
            if high - low < shortest_s or self.speech_s(low, high) < shortest_s:
                continue
            first = round(low / FRAME_S)
            frames = first + np.flatnonzero(list(self.window.speech[first : round(high / FRAME_S)]))
            for run in np.split(frames, np.flatnonzero(np.diff(frames) * FRAME_S > _BRIDGE_S) + 1):
                if len(run) * FRAME_S >= shortest_s:
                    stretches.append((max(low, run[0] * FRAME_S), min(high, (run[-1] + 1) * FRAME_S)))
        return stretches


def runs(rows: list[int]) -> list[list[int]]:
    """Rising numbers, grouped where they are consecutive."""
    return [[row for _, row in run] for _, run in groupby(enumerate(rows), lambda pair: pair[1] - pair[0])]


def soundless(hand: Hand) -> set[int]:
    """Words that were never heard, and that the path could only squeeze in."""
    if not hand.timed:
        return set()
    struck = {entry.index for entry in _crushed(hand)}
    for rows in runs([row for row, entry in enumerate(hand.entries) if entry.basis >= SUPPORTED]):
        if median(hand.timed.confidence[rows].tolist()) > _HOPELESS:
            continue
        entries = [hand.entries[row] for row in rows]
        letters = sum(len(entry.spelling.key) for entry in entries)
        if np.diff(hand.times[rows]).sum() < max(letters / _FASTEST, 0.04 * len(rows)):
            struck.update(entry.index for entry in entries)
    return struck


def without_inventions(hand: Hand) -> Heard | None:
    """What the window heard, less any run of words for which the path found no time; None if there is no such run.

    Whisper carries a refrain on past the end of the sound, and those words would draw the next one's text here.
    """
    heard = hand.window.heard
    spans = [entry.heard for entry in _crushed(hand) if entry.heard]
    if not (heard and spans):
        return None
    text = list(heard.text)
    for start, end in spans:
        text[start:end] = " " * (end - start)
    return Heard.of("".join(text), heard.log_probs, heard.no_speech, heard.overflowed)


def _crushed(hand: Hand) -> list[Entry]:
    """Words in runs that last next to no time. Whisper's own method does that to spoken words too."""
    brief = hand.times[:, 1] - hand.times[:, 0] < _CRUSHED_S
    if hand.window.speech is None or len(brief) < _RUN or np.count_nonzero(brief) < _RUN - 1:
        return []
    in_run = np.convolve(np.convolve(brief, np.ones(_RUN), "valid") >= _RUN - 1, np.ones(_RUN)) > 0
    return [hand.entries[row] for row in np.flatnonzero(in_run & brief).tolist()]


def stretched(hand: Hand) -> Hand:
    """Gives a numeral or abbreviation the unclaimed speech beside it: "$13.60" has no token for "cents"."""
    if not (hand.timed and any(map(attrgetter("spelling.abbreviated"), hand.entries))):
        return hand
    times = hand.times.copy()
    for start, end in hand.uncovered(0.1):
        after = int(np.searchsorted(times[:, 0], start))
        for row, side, distance in (
            (after - 1, 1, start - times[after - 1, 1]),
            (after, 0, times[after % len(times), 0] - end),
        ):
            if not (0 <= row < len(times) and distance < _BRIDGE_S and end - start < _LONGEST_STRETCH_S):
                continue
            if hand.entries[row].spelling.abbreviated and hand.entries[row].index != FILLER:
                times[row, side] = (start, end)[side]
                break
    return hand._replace(timed=hand.timed._replace(times=times))
