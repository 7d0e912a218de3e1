"""From a result and the loudness of its recording to clips: those to keep, and the rest with their reasons."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from aligner.jobs.clips.pauses import Pauses, Spans, find_pauses, find_strays
from aligner.jobs.clips.reading import NOTE, UNCERTAIN, UNSPOKEN, Reading
from aligner.jobs.clips.wording import Wording

_LONGEST_SENTENCE_MS = 30_000  # in a longer one, a doubt costs only the words up to the next pause
_SPREAD = 2  # words on either side that it then costs at least
# What a cut costs. One at a sentence's end pays, so that a sentence that is long enough is a clip of its own.
_AFTER_SENTENCE, _AFTER_CLAUSE, _ANYWHERE = -1.0, 3.0, 6.0
_LONG_PAUSE_MS, _FOR_LONG_PAUSE = 600, 2.5
_LOSS_PER_MS = 0.05  # of speech that fits no clip
UNTRANSCRIBED, HESITATION, SECOND_VOICE, STRAY = "untranscribed speech", "hesitation", "second voice", "stray sound"
# Such a sound counts against a word that is nearer than this, and against any sentence that it interrupts.
_REACH_MS = {SECOND_VOICE: 120, UNTRANSCRIBED: 200, HESITATION: 200, STRAY: 200}


class Doubt(NamedTuple):
    reason: str
    word: int  # the row of the word that it is in or beside


@dataclass(frozen=True)
class Limits:
    min_seconds: float = 1.0
    max_seconds: float = 15.0
    keep_doubtful: bool = False


@dataclass(frozen=True, slots=True)
class Clip:
    """`words` are rows of the reading. `reason` says what is wrong with it, at or beside the word `at`."""

    start_ms: int
    end_ms: int
    words: np.ndarray
    speaker: str | None
    kept: bool
    reason: str = ""
    at: int | None = None


def plan_clips(
    reading: Reading, wording: Wording, levels_of: Callable[[str | None], np.ndarray], limits: Limits
) -> list[Clip]:
    """In order of time. `levels_of` gives the loudness of a speaker's channel."""
    speakers, is_timed, clips = wording.speakers(), reading.status < UNSPOKEN, list[Clip]()
    for speaker in dict.fromkeys(speakers):
        words = np.flatnonzero(np.array([one == speaker for one in speakers])[wording.sentence] & is_timed)
        for own in _voices(words, reading.times, wording.sentence):
            is_other = is_timed.copy()
            is_other[own] = False
            clips += _of_speaker(reading, wording, speaker, own, reading.times[is_other], levels_of(speaker), limits)
    return sorted(clips, key=lambda clip: clip.start_ms)


def _voices(words: np.ndarray, times: np.ndarray, sentence: np.ndarray) -> Iterator[np.ndarray]:
    """Yield one speaker's words in order of time. A sentence that overlaps an earlier one is another, unnamed voice."""
    words = words[np.argsort(times[words, 0], kind="stable")]  # a passage may have moved
    while len(words):
        is_kept = np.ones(len(words), bool)
        while len(pairs := _overlapping_sentences(words[is_kept], times, sentence)):
            is_kept &= ~np.isin(sentence[words], pairs.max(1))
        yield words[is_kept]
        words = words[~is_kept]


def _overlapping_sentences(words: np.ndarray, times: np.ndarray, sentence: np.ndarray) -> np.ndarray:
    pairs = np.column_stack([sentence[words[:-1]], sentence[words[1:]]])
    return pairs[(times[words[1:], 0] < times[words[:-1], 1]) & (pairs[:, 0] != pairs[:, 1])]


def unspoken_passages(reading: Reading, wording: Wording) -> Iterator[tuple[int, int]]:
    """The first and last word of each run of sentences that nobody says."""
    words = np.flatnonzero(reading.status != NOTE)
    is_silent = ~np.isin(wording.sentence[words], wording.sentence[reading.status < UNSPOKEN])
    for first, after in np.flatnonzero(np.diff(is_silent, prepend=False, append=False)).reshape(-1, 2):
        yield int(words[first]), int(words[after - 1])


def _of_speaker(
    reading: Reading,
    wording: Wording,
    speaker: str | None,
    words: np.ndarray,
    others: np.ndarray,
    levels: np.ndarray,
    limits: Limits,
) -> Iterator[Clip]:
    result, times = reading.result, reading.times[words]
    heard = {SECOND_VOICE: others, UNTRANSCRIBED: _ms(result.untranscribed), HESITATION: _ms(result.fillers)}
    heard[STRAY] = np.array(find_strays(times, Spans(np.vstack(list(heard.values()))), levels), int).reshape(-1, 2)
    opens = np.diff(wording.sentence[words], prepend=-1) != 0
    pauses = find_pauses(times, opens, Spans(np.vstack(list(heard.values()))), levels)
    costs = cut_costs(pauses, opens, np.roll(np.fromiter(map(wording.ends_clause, words), bool), 1))

    doubts = list(find_doubts(reading, wording, words, {reason: Spans(spans) for reason, spans in heard.items()}))
    if result.verdict == "mismatch":
        doubts = [(place, Doubt("mismatch", int(words[place]))) for place in np.flatnonzero(opens).tolist()]
    blame = _blame(doubts, times, opens, _LONGEST_SENTENCE_MS if wording.has_sentences else 0)
    shortest_ms, longest_ms = 1000 * limits.min_seconds, 1000 * limits.max_seconds
    for places in _runs(pauses, (blame < len(doubts)) & (not limits.keep_doubtful)):
        for first, after in cheapest_cuts(places, pauses, costs, shortest_ms, longest_ms):
            start_ms, end_ms, gravest = int(pauses.start_ms[first]), int(pauses.end_ms[after]), blame[first:after].min()
            reason, at = doubts[gravest][1] if gravest < len(doubts) else ("", None)
            kept = limits.keep_doubtful or not reason
            if kept and not shortest_ms <= end_ms - start_ms <= longest_ms:
                kept, reason, at = False, "too short" if end_ms - start_ms < shortest_ms else "too long", None
            yield Clip(start_ms, end_ms, words[first:after], speaker, kept, reason, at)


def _blame(doubts: list[tuple[int, Doubt]], times: np.ndarray, opens: np.ndarray, longest_ms: int) -> np.ndarray:
    """For each word, the first of the doubts that spoils it, or their number. One spoils a sentence this short."""
    bounds, blame = np.flatnonzero(np.append(opens, True)), np.full(len(times), len(doubts), np.int32)
    for number, (place, _) in reversed(list(enumerate(doubts))):
        first, after = bounds[np.searchsorted(bounds, place, "right") + np.array([-1, 0])]
        if times[after - 1, 1] - times[first, 0] > longest_ms:
            first, after = max(first, place - _SPREAD), min(after, place + _SPREAD + 1)
        blame[first:after] = number
    return blame


def _runs(pauses: Pauses, is_spoiled: np.ndarray) -> Iterator[np.ndarray]:
    """The places to cut at in each stretch that is all spoiled or all sound, and that no clip may reach out of."""
    places = np.flatnonzero(pauses.may_cut)
    kinds = 2 * pauses.must_cut[places[:-1]].cumsum() + np.logical_or.reduceat(is_spoiled, places[:-1])
    edges = np.cumsum([0, *(len(list(own)) for _, own in groupby(kinds.tolist()))]).tolist()
    return (places[first : last + 1] for first, last in pairwise(edges))


def _ms(records: tuple) -> np.ndarray:
    return (1000 * np.array([(one.start, one.end) for one in records]).reshape(-1, 2)).round().astype(int)


def cut_costs(pauses: Pauses, opens_sentence: np.ndarray, opens_clause: np.ndarray) -> np.ndarray:
    inside = np.where(np.append(opens_clause, True), _AFTER_CLAUSE, _ANYWHERE)
    inside -= _FOR_LONG_PAUSE * (pauses.length_ms / _LONG_PAUSE_MS).clip(0, 1)
    return np.where(np.append(opens_sentence, True), _AFTER_SENTENCE, inside)


def cheapest_cuts(
    places: np.ndarray, pauses: Pauses, costs: np.ndarray, shortest_ms: float, longest_ms: float
) -> Iterator[tuple[int, int]]:
    """Spans that run from the first of these rows of `pauses` to the last. As little as may be has a wrong length."""
    starts, ends, own_costs = (column[places].tolist() for column in (pauses.start_ms, pauses.end_ms, costs))
    best, came_from = [0.0] + [math.inf] * (len(places) - 1), [0] * len(places)
    for last in range(1, len(places)):
        for first in range(last - 1, -1, -1):
            length_ms = ends[last] - starts[first]
            if length_ms > longest_ms and first < last - 1:
                break
            loss = 0.0 if shortest_ms <= length_ms <= longest_ms else _ANYWHERE + _LOSS_PER_MS * length_ms
            if (total := best[first] + loss + own_costs[last]) < best[last]:
                best[last], came_from[last] = total, first
    spans, last = [], len(places) - 1
    while last:
        spans.append((int(places[came_from[last]]), int(places[last])))
        last = came_from[last]
    return reversed(spans)


def find_doubts(
    reading: Reading, wording: Wording, words: np.ndarray, heard: Mapping[str, Spans]
) -> Iterator[tuple[int, Doubt]]:
    """Each doubt with its place among these timed `words` of one speaker, the gravest kind first.

    `heard` is all else that sounds, by reason.
    """
    (starts, ends), sentence = reading.times[words].T, wording.sentence[words]
    until = np.where(np.append(np.diff(sentence) == 0, False), np.roll(starts, -1), 0)
    for reason, reach_ms in _REACH_MS.items():
        for place in np.flatnonzero(heard[reason].touch(starts - reach_ms, np.maximum(ends + reach_ms, until))):
            yield int(place), Doubt(reason, int(words[place]))
    unspoken = np.flatnonzero(reading.status == UNSPOKEN)
    as_typed = np.argsort(words)
    for word, after in zip(unspoken.tolist(), np.searchsorted(words[as_typed], unspoken).tolist(), strict=True):
        beside = as_typed[max(after - 1, 0) : after + 1].tolist()
        yield from ((at, Doubt("unspoken word", word)) for at in beside if sentence[at] == wording.sentence[word])
    for place in np.flatnonzero(reading.status[words] == UNCERTAIN):
        yield int(place), Doubt("uncertain word", int(words[place]))
