"""Cues that nobody speaks move with their neighbours, and keep their length and their order."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import groupby, pairwise
from statistics import median

Times = tuple[float, float]

BREAK_S = 1.0  # neighbours that moved by amounts further apart have a break between them


def follow(old: Sequence[Times], new: Sequence[Times | None], rate: float | None = None) -> list[Times]:
    """Fill each None in `new`. `old` is in order of start. Without a `rate`, it is taken from the cues that moved.

    Between neighbours that moved alike, a cue keeps its place in proportion. Across a break, it goes with the one that
    leaves it between the two, and if both do, the longest gap holds the break.
    """
    rate = rate or _drift(old, new)
    starts = [start * rate for start, _ in old]
    lengths = [max(end - start, 0.0) for start, end in old]
    filled = [times or (0.0, 0.0) for times in new]
    for is_loose, group in groupby(range(len(old)), lambda k: new[k] is None):
        if not is_loose:
            continue
        run = list(group)
        before, after = (k if 0 <= k < len(old) else None for k in (run[0] - 1, run[-1] + 1))
        shifts = [filled[k][0] - starts[k] for k in (before, after) if k is not None] or [0.0]
        # A cue that had the screen to itself keeps clear of its neighbours, if it can.
        low = 0.0 if before is None else filled[before][1 if old[before][1] <= old[run[0]][0] else 0]
        high = float("inf") if after is None else filled[after][0]
        placed = [starts[k] + shifts[0] for k in run]
        if before is not None and after is not None:
            late = [starts[k] + shifts[1] for k in run]
            fewest, most = bisect_left(late, low), bisect_left(placed, high)  # that can go with the earlier neighbour
            if abs(shifts[1] - shifts[0]) > BREAK_S and fewest <= most:
                gaps = [b[0] - a[1] for a, b in pairwise(old[before : after + 1])]
                split = max(range(fewest, most + 1), key=gaps.__getitem__)
                placed = placed[:split] + late[split:]
            else:
                slope = (shifts[1] - shifts[0]) / max(starts[after] - starts[before], BREAK_S)
                placed = [start + slope * (starts[k] - starts[before]) for k, start in zip(run, placed, strict=True)]
        clear_s = lengths[run[-1]] if after is not None and old[run[-1]][1] <= old[after][0] else 0.0
        floor = 0.0 if before is None else min(filled[before][0], high)
        placed = _clamp_starts(placed, max(floor, min(low, high)), high, clear_s)
        filled[run[0] : run[-1] + 1] = [(start, start + lengths[k]) for k, start in zip(run, placed, strict=True)]
    return filled


def _drift(old: Sequence[Times], new: Sequence[Times | None]) -> float:
    """The median slope between cues five apart, which a break or a cue that lost its first words does not sway."""
    moved = [(was[0], now[0]) for was, now in zip(old, new, strict=True) if now]
    slopes = [(d - b) / (c - a) for (a, b), (c, d) in zip(moved, moved[5:], strict=False) if c > a]
    return rate if slopes and 0.75 < (rate := median(slopes)) < 1.3 else 1.0


def _clamp_starts(starts: list[float], low: float, high: float, clear_s: float) -> list[float]:
    """Sort the starts and clamp them to lie from `low` on and, if there is room, `clear_s` before `high`."""
    last = max(low, high - clear_s)
    return sorted(min(max(start, low), last) for start in starts)


class Clock:
    """Moves anything else in a file that has times, such as a drawing or a comment, as the nearest cue moved."""

    def __init__(self, old: Sequence[Times], new: Sequence[Times], rate: float = 1.0) -> None:
        self._known, self.rate = dict(zip(old, new, strict=True)), rate
        self._starts = sorted((was[0], now[0]) for was, now in self._known.items()) or [(0.0, 0.0)]

    def __call__(self, start: float, end: float) -> Times:
        if known := self._known.get((start, end)):
            return known
        at = bisect_left(self._starts, (start,))
        was, now = min(self._starts[max(at - 1, 0) : at + 1], key=lambda pair: abs(pair[0] - start))
        moved = max(0.0, now + (start - was) * self.rate)
        return moved, moved + max(end - start, 0.0) * self.rate
