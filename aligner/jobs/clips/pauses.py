"""Where a clip may end and the next begin: in a pause, clear of both words, and at a quiet point."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from aligner.audio.levels import STEP_MS

_NEVER = 2**30
_SHORTEST_PAUSE_MS = 120  # inside a sentence; the closure of a stop is shorter
_SHORTEST_STOP_MS = 60  # between sentences
_LONGEST_PAUSE_MS = 1500  # that a clip may hold
_MARGIN_MS, _WIDEST_MARGIN_MS = 180, 300  # of quiet at each end, where the pause has room
_CLEARANCE_MS = 30  # from a word's edge, which is known to about that
_PULL_DB = 0.03  # for each millisecond from the usual margin
_QUIET_DB = 25  # below the speech around it
_NOISE_DB = 8  # or this near to the noise floor
_STRAY_DB, _STRAY_MS = 12, 80  # a sound this near to the level of speech, for this long, is no breath
_AROUND_MS = 4000


class Spans:
    """In milliseconds. Each question takes arrays."""

    def __init__(self, spans: ArrayLike) -> None:
        rows = np.asarray(spans, np.int32).reshape(-1, 2)
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
        self._starts = np.append(rows[:, 0], np.int32(_NEVER))
        self._reach = np.maximum.accumulate(np.append(np.int32(-_NEVER), rows[:, 1]))

    def last_end(self, times: np.ndarray) -> np.ndarray:
        """The latest end of those that start before each time."""
        return self._reach[np.searchsorted(self._starts, times)]

    def next_start(self, times: np.ndarray) -> np.ndarray:
        """The earliest start of those that end after each time."""
        return self._starts[np.searchsorted(self._reach, times, "right") - 1]

    def touch(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        return self.last_end(ends) > starts


@dataclass(frozen=True)
class Pauses:
    """A row for each place before, between and after one speaker's words."""

    end_ms: np.ndarray  # of a clip that ends there
    start_ms: np.ndarray  # of a clip that starts there
    length_ms: np.ndarray
    may_cut: np.ndarray
    must_cut: np.ndarray


def find_pauses(times: np.ndarray, opens_sentence: np.ndarray, others: Spans, levels: np.ndarray) -> Pauses:
    """`times` are the words' [words, 2], and `others` is all else that is heard."""
    total_ms = len(levels) * STEP_MS
    after, before = np.append(0, times[:, 1]), np.append(times[:, 0], total_ms)
    is_shared = others.touch(after, before)
    length_ms, is_edge = before - after, np.isin(np.arange(len(after)), (0, len(times)))
    must_cut = is_edge | (length_ms > _LONGEST_PAUSE_MS) | (is_shared & (length_ms >= _SHORTEST_PAUSE_MS))
    may_cut = must_cut | (length_ms >= np.where(np.append(opens_sentence, True), _SHORTEST_STOP_MS, _SHORTEST_PAUSE_MS))
    end_ms, start_ms = after.copy(), before.copy()
    free_until, free_from = np.minimum(others.next_start(after), before), np.maximum(others.last_end(before), after)
    for row in np.flatnonzero(may_cut).tolist():
        left, right, until, since = (int(x[row]) for x in (after, before, free_until, free_from))
        if not must_cut[row]:
            until = since = _quietest(levels, left, right, (left + right) // 2)
            may_cut[row] = _is_quiet(levels, until)
            until, since = until + _CLEARANCE_MS, since - _CLEARANCE_MS
        end_ms[row] = _quietest(levels, left, min(until, left + _WIDEST_MARGIN_MS), left + _MARGIN_MS)
        start_ms[row] = _quietest(levels, max(since, right - _WIDEST_MARGIN_MS), right, right - _MARGIN_MS)
    # A recording that is trimmed to its words has no pause to look in.
    start_ms[0] = 0 if before[0] <= _MARGIN_MS and not is_shared[0] else start_ms[0]
    end_ms[-1] = total_ms if total_ms - after[-1] <= _MARGIN_MS and not is_shared[-1] else end_ms[-1]
    return Pauses(end_ms.clip(after), start_ms.clip(max=before), length_ms, may_cut, must_cut)


def find_strays(times: np.ndarray, others: Spans, levels: np.ndarray) -> list[tuple[int, int]]:
    """Sounds beside these words that are about as loud as they are and that nothing accounts for: a word, a cough."""
    after, before = np.append(0, times[:, 1]), np.append(times[:, 0], len(levels) * STEP_MS)
    strays: list[tuple[int, int]] = []
    for row in np.flatnonzero(before - after >= _STRAY_MS + 2 * _CLEARANCE_MS).tolist():
        first, last = (after[row] + _CLEARANCE_MS) // STEP_MS, (before[row] - _CLEARANCE_MS) // STEP_MS
        near = times[max(row - 8, 0) : row + 8] // STEP_MS
        speech = np.concatenate([levels[start : end + 1] for start, end in near.tolist()])
        if not len(speech) or not len(pause := levels[first:last]):
            continue
        floor = _percentile(_around(levels, int(after[row])), 5)
        loud = pause > max(_percentile(speech, 90) - _STRAY_DB, floor + _NOISE_DB)
        spans = STEP_MS * (first + np.flatnonzero(np.diff(loud, prepend=False, append=False)).reshape(-1, 2))
        spans = spans[(spans[:, 1] - spans[:, 0] >= _STRAY_MS) & ~others.touch(spans[:, 0], spans[:, 1])]
        strays += map(tuple, spans.tolist())
    return strays


def _quietest(levels: np.ndarray, earliest: int, latest: int, wanted: int) -> int:
    """A time between these two and clear of both, that is quiet and near the one `wanted`."""
    steps = np.arange(-(-(earliest + _CLEARANCE_MS) // STEP_MS), (latest - _CLEARANCE_MS) // STEP_MS + 1)
    if not len(steps):
        return (earliest + latest) // 2
    loudness = levels.take(steps[:, None] + np.arange(-2, 2), mode="clip").mean(1)
    return STEP_MS * int(steps[(loudness + _PULL_DB * np.abs(STEP_MS * steps - wanted)).argmin()])


def _is_quiet(levels: np.ndarray, at_ms: int) -> bool:
    around, own = _around(levels, at_ms), levels.take(at_ms // STEP_MS + np.arange(-2, 2), mode="clip").mean()
    return bool(own <= max(_percentile(around, 90) - _QUIET_DB, _percentile(around, 5) + _NOISE_DB))


def _around(levels: np.ndarray, at_ms: int) -> np.ndarray:
    step = min(at_ms // STEP_MS, len(levels) - 1)
    return levels[max(step - _AROUND_MS // STEP_MS, 0) : step + _AROUND_MS // STEP_MS]


def _percentile(levels: np.ndarray, percent: int) -> int:
    rank = len(levels) * percent // 100
    return int(np.partition(levels, rank)[rank])
