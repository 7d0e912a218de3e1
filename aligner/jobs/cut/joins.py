"""Choose the pieces of the recording that make the cut version: their order, and the frames on which they meet."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from aligner.jobs.cut.loudness import Loudness
from aligner.jobs.cut.sounds import Block, Move

_GRAZE_S = 0.004  # of a word that stays, that a cut may take to land on a frame
_CLEARANCE_S = 0.04  # from a word's edge, which is known to about that
_LEEWAY_S = 0.06  # by which a pause may fall short, for a quieter point
_REACH_S = 0.04  # into a word that goes, where there is no pause
_PULL_DB_PER_S = 100  # from the wanted point
_LEAD_S = 0.25  # the least that is wanted before the first word and after the last


@dataclass(frozen=True)
class Grid:
    """The times at which a cut may fall, on the result's clock. Frame 0 starts at `origin_s`."""

    rate: Fraction
    origin_s: float

    def time(self, frame: int) -> float:
        return self.origin_s + frame * self.rate.denominator / self.rate.numerator

    def position(self, time_s: float) -> float:
        return round((time_s - self.origin_s) * self.rate.numerator / self.rate.denominator, 6)


class Clock:
    """The pieces, as their frames in the original, and where they put a time."""

    def __init__(self, pieces: Sequence[range], grid: Grid) -> None:
        self.pieces, self.grid = pieces, grid
        self.spans_s = [(grid.time(piece.start), grid.time(piece.stop)) for piece in pieces]
        *starts_s, self.duration_s = (float(n / grid.rate) for n in accumulate(map(len, pieces), initial=0))
        self._by_start = sorted((*span, at) for span, at in zip(self.spans_s, starts_s, strict=True))

    def place_of(self, span_s: tuple[float, float]) -> float:
        """Give the time at which a piece starts in the cut version."""
        return self._by_start[bisect_right(self._by_start, span_s)][2]

    def moved(self, start_s: float, end_s: float) -> tuple[float, float] | None:
        """Give the new times of a stretch, as far as one piece has it, if that has its middle."""
        middle_s = (start_s + end_s) / 2
        first_s, last_s, at_s = self._by_start[max(bisect_right(self._by_start, (middle_s, math.inf)) - 1, 0)]
        if not first_s <= middle_s <= last_s:
            return None
        return max(start_s, first_s) - first_s + at_s, min(end_s, last_s) - first_s + at_s


class _Side(NamedTuple):
    """One end of a block: the pause there, and how far a cut may reach beyond that into a sound that goes."""

    edge_s: float
    pause_s: float
    reach_s: float


def choose_pieces(
    blocks: Sequence[Block], moves: Sequence[Move], loudness: Loudness, grid: Grid, max_pause_s: float
) -> list[range]:
    """List the frames of each piece, in the new order.

    A join gets the longer of the two pauses that met there, with a share from each side.
    """
    last = len(blocks) - 1
    # Sound that comes before the picture is kept only if something is heard in it, since a timeline cannot have it.
    first_frame = max(round(grid.position(0)), min(math.floor(grid.position(blocks[1].start - _CLEARANCE_S)), 0))
    end_frame = math.ceil(grid.position(blocks[last].end) - 0.01)
    pieces, start = [], first_frame
    for a, b in pairwise(_new_order(blocks, moves)):
        tail, head = _tail(blocks, a), _head(blocks, b)
        if b == a + 1 and not blocks[a].removed and tail.pause_s <= max_pause_s:
            continue
        pause_s = min(max(tail.pause_s, head.pause_s, _LEAD_S if not a or b == last else 0), max_pause_s)
        share = 1 if b == last else tail.pause_s / (tail.pause_s + head.pause_s or 1)
        stop = _edge(tail, 1, share * pause_s, loudness, grid) if a else start
        pause_s -= max(grid.time(stop) - tail.edge_s, 0) if a else 0
        resume = _edge(head, -1, pause_s, loudness, grid) if b < last else end_frame
        if b == a + 1 and resume <= stop:  # less than a frame would go
            continue
        pieces.append(range(start, min(stop, end_frame)))
        start = max(resume, first_frame)
    return [piece for piece in (*pieces, range(start, end_frame)) if piece]


def _new_order(blocks: Sequence[Block], moves: Sequence[Move]) -> list[int]:
    """Order the blocks so that each moved passage follows the word that it follows in the edited text."""
    passages = defaultdict(list)
    block_of: dict[int, int] = {}
    for n, block in enumerate(blocks):
        passages[block.passage].append(n)
        block_of.update((sound.index, n) for sound in block.sounds if moves and sound.stays_as_word)
    following: dict[int, list[int]] = defaultdict(list)
    opening = min(block_of.values(), default=1) - 1  # after any music before the first word
    for number, move in enumerate(moves, 1):
        following[opening if move.after is None else block_of[move.after]] += passages[number]
    order, waiting = [], passages[0][::-1]
    while waiting:
        order.append(waiting.pop())
        waiting += following.pop(order[-1], [])[::-1]
    return order


def _tail(blocks: Sequence[Block], n: int) -> _Side:
    block = blocks[n]
    if not block.removed:
        return _Side(block.end, max(blocks[n + 1].start - block.end, 0), 0)
    sound = block.removed[0]
    return _Side(block.end, max(sound.start - block.end, 0), min(_REACH_S, (sound.end - sound.start) / 4))


def _head(blocks: Sequence[Block], n: int) -> _Side:
    block, before = blocks[n], blocks[n - 1]
    if not before.removed:
        return _Side(block.start, max(block.start - before.end, 0), 0)
    sound = max(before.removed, key=lambda sound: sound.end)
    return _Side(block.start, max(block.start - sound.end, 0), min(_REACH_S, (sound.end - sound.start) / 4))


def _edge(side: _Side, way: int, wanted_s: float, loudness: Loudness, grid: Grid) -> int:
    """Pick a quiet frame about `wanted_s` outside a block. `way` is 1 for after it, and -1 for before."""
    if side.pause_s > _CLEARANCE_S:
        wanted_s = max(min(wanted_s, max(side.pause_s - _CLEARANCE_S, side.pause_s / 2)), 0)
        furthest_s = max(wanted_s, min(_CLEARANCE_S, side.pause_s))
        nearest_s = max(wanted_s - _LEEWAY_S, min(furthest_s / 2, _CLEARANCE_S))
    else:
        wanted_s, nearest_s, furthest_s = _CLEARANCE_S / 2, -_GRAZE_S, max(side.pause_s, side.reach_s)
    low, high = (way * grid.position(side.edge_s + way * away_s) for away_s in (nearest_s, furthest_s))
    if math.ceil(low) > high:  # no frame starts there, so take the one before, unless that is in the word
        return way * max(math.floor(high), math.ceil(way * grid.position(side.edge_s - way * _GRAZE_S)))
    frames = way * np.arange(math.ceil(low), math.floor(high) + 1)
    times_s = np.array([grid.time(frame) for frame in frames.tolist()])
    return int(frames[(loudness.at(times_s) + _PULL_DB_PER_S * abs(times_s - side.edge_s - way * wanted_s)).argmin()])
