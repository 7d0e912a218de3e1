"""From a result and the loudness of its recording to clips: those to keep, and the rest with their reasons."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from aligner.jobs.clips.cuts import cheapest_cuts, cut_costs
from aligner.jobs.clips.doubts import HESITATION, SECOND_VOICE, STRAY, UNTRANSCRIBED, Doubt, find_doubts
from aligner.jobs.clips.pauses import Pauses, find_pauses, find_strays
from aligner.jobs.clips.reading import NOTE, UNSPOKEN, Reading
from aligner.jobs.clips.spans import Spans
from aligner.jobs.clips.wording import Wording

_LONGEST_SENTENCE_MS = 30_000  # in a longer one, a doubt costs only the words up to the next pause
_SPREAD = 2  # words on either side that it then costs at least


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
        is_own = np.array([one == speaker for one in speakers])[wording.sentence]
        if len(words := np.flatnonzero(is_own & is_timed)):
            others = reading.times[is_timed & ~is_own]
            clips += _of_speaker(reading, wording, speaker, words, others, levels_of(speaker), limits)
    return sorted(clips, key=lambda clip: clip.start_ms)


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
    blame = _blame(doubts, times, opens)
    shortest_ms, longest_ms = 1000 * limits.min_seconds, 1000 * limits.max_seconds
    for places in _runs(pauses, (blame < len(doubts)) & (not limits.keep_doubtful)):
        for first, after in cheapest_cuts(places, pauses, costs, shortest_ms, longest_ms):
            start_ms, end_ms, gravest = int(pauses.start_ms[first]), int(pauses.end_ms[after]), blame[first:after].min()
            reason, at = doubts[gravest][1] if gravest < len(doubts) else ("", None)
            kept = limits.keep_doubtful or not reason
            if kept and not shortest_ms <= end_ms - start_ms <= longest_ms:
                kept, reason, at = False, "too short" if end_ms - start_ms < shortest_ms else "too long", None
            yield Clip(start_ms, end_ms, words[first:after], speaker, kept, reason, at)


def _blame(doubts: list[tuple[int, Doubt]], times: np.ndarray, opens: np.ndarray) -> np.ndarray:
    """For each word, the first of the doubts that spoils it, or their number. One spoils its whole sentence."""
    bounds, blame = np.flatnonzero(np.append(opens, True)), np.full(len(times), len(doubts), np.int32)
    for number, (place, _) in reversed(list(enumerate(doubts))):
        first, after = bounds[np.searchsorted(bounds, place, "right") + np.array([-1, 0])]
        if times[after - 1, 1] - times[first, 0] > _LONGEST_SENTENCE_MS:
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
