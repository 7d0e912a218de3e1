"""When each cue is shown: with its speech, long enough to read, and on the format's clock."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from itertools import groupby

from aligner.base.timestamps import exact_frame_rate
from aligner.formats.request import Subtitles
from aligner.formats.subtitles.follow import Times

# A note with no gap to stand in takes this much from its neighbours.
SHORTEST_NOTE_S = 0.3


@dataclass(frozen=True, slots=True)
class Wish:
    """A cue's speech (a note has none), and the time that it takes to read."""

    speech: Times | None
    least_s: float


class Grid:
    """The times that a cue may have: video frames, or else the ticks of the format's clock."""

    def __init__(self, fps: float | None, ticks_per_s: int) -> None:
        self._ticks_per_s, fps = ticks_per_s, exact_frame_rate(fps) if fps else None
        if fps is not None and fps <= ticks_per_s:
            self.rate, self.gap = fps, 2
        else:
            self.rate, self.gap = ticks_per_s, math.ceil(2 * ticks_per_s / fps) if fps else 0

    def seconds(self, position: int) -> float:
        ticks = position * self._ticks_per_s / self.rate
        # A coarse clock rounds down: a cue that starts after its frame does is shown a frame late.
        return (round(ticks) if self._ticks_per_s >= 1000 else math.floor(ticks + 1e-6)) / self._ticks_per_s

    def snapped(self, seconds: float) -> float:
        return self.seconds(round(seconds * self.rate))

    def clear_of(self, start_s: float) -> float:
        """The latest end for a cue that gives way to one starting then."""
        return self.seconds(round(start_s * self.rate) - self.gap)


def schedule(wishes: list[Wish], duration_s: float, options: Subtitles, grid: Grid) -> list[Times]:
    """The times of each wish. Those of people who speak at once are scheduled apart, so that neither waits."""
    lanes, found = _lanes(wishes), dict[int, Times]()
    for lane in lanes:
        found |= zip(lane, _one_after_another([wishes[k] for k in lane], duration_s, options, grid), strict=True)
    times = [found[k] for k in range(len(wishes))]
    if len(lanes) < 2:
        return times
    # A cue stays on after its speech only until the next one starts, in whichever lane.
    starts = [*sorted(start for start, _ in times), duration_s + options.max_seconds]
    for k, (wish, (start, end)) in enumerate(zip(wishes, times, strict=True)):
        over_s = grid.snapped(wish.speech[1]) if wish.speech else end
        following = starts[min(bisect_left(starts, over_s), len(times))]
        if (latest := grid.clear_of(following)) > start:
            times[k] = (start, min(end, latest))
    return times


def _lanes(wishes: list[Wish]) -> list[list[int]]:
    """Sort the wishes into lanes in order of start. A note stays behind the speech that it follows in the text."""
    turns: list[tuple[Times, list[int]]] = []
    opening: list[int] = []
    for k, wish in enumerate(wishes):
        if wish.speech:
            turns.append((wish.speech, [k]))
        else:
            (turns[-1][1] if turns else opening).append(k)
    lanes, ends = [opening], [0.0]
    for (start, end), rows in sorted(turns, key=lambda turn: turn[0][0]):
        free = next((n for n, over in enumerate(ends) if over <= start + 1e-6), len(lanes))
        if free == len(lanes):
            lanes.append([])
            ends.append(end)
        lanes[free] += rows
        ends[free] = end
    return lanes


def _one_after_another(wishes: list[Wish], duration_s: float, options: Subtitles, grid: Grid) -> list[Times]:
    rate, gap, seconds = grid.rate, grid.gap, grid.seconds
    times = _with_notes_placed(wishes, duration_s, gap / rate)

    # From here on, in frames or ticks. Each cue needs one of them, and the gap.
    last, step = math.floor(duration_s * rate + 1e-6), 1 + gap
    starts = [round(start * rate) for start, _ in times] + [last + gap]
    for k in range(1, len(times)):
        starts[k] = max(starts[k], starts[k - 1] + step)
    for k in reversed(range(len(times))):
        starts[k] = max(min(starts[k], starts[k + 1] - step), k * step)

    longest = math.floor(options.max_seconds * rate + 1e-6)
    scheduled = []
    for wish, (start_s, end_s), start, following in zip(wishes, times, starts, starts[1:], strict=False):
        end = max(round(end_s * rate), start + math.ceil(wish.least_s * rate - 1e-6))
        if end_s - start_s <= options.max_seconds:
            end = min(end, start + longest)
        scheduled.append((seconds(start), seconds(max(start + 1, min(end, following - gap)))))
    return scheduled


def _with_notes_placed(wishes: list[Wish], duration_s: float, gap_s: float) -> list[Times]:
    times = [wish.speech or (0.0, 0.0) for wish in wishes]
    for is_note, group in groupby(range(len(wishes)), lambda k: wishes[k].speech is None):
        if not is_note:
            continue
        run = list(group)
        before = run[0] - 1 if run[0] else None
        after = run[-1] + 1 if run[-1] + 1 < len(wishes) else None
        low = 0.0 if before is None else times[before][1]
        high = duration_s if after is None else times[after][0]

        need = len(run) * (SHORTEST_NOTE_S + gap_s)
        if before is not None:
            start, end = times[before]
            comfort = sum(wishes[k].least_s + gap_s for k in run)
            low = max(low, min(start + wishes[before].least_s + gap_s, high - comfort))
            low = max(min(low, high - need), (start + end) / 2)
        if after is not None and high - low < need:
            start, end = times[after]
            high = min(low + need, (start + end) / 2)
            times[after] = (high, end)

        times[run[0] : run[-1] + 1] = _spread([wishes[k] for k in run], low, max(low, high), gap_s)
    return times


def _spread(notes: list[Wish], low: float, high: float, gap_s: float) -> list[Times]:
    """Place the notes evenly between `low` and `high`."""
    room = [note.least_s + gap_s for note in notes]
    scale = min(1.0, (high - low) / sum(room))
    spare = (high - low - sum(room) * scale) / (len(notes) + 1)
    placed = []
    for note, own in zip(notes, room, strict=True):
        placed.append((low + spare, low + spare + note.least_s))
        low += spare + own * scale
    return placed
