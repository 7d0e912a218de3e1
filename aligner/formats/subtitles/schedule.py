"""When each cue is shown: with its speech, long enough to read, on the format's clock, and never over another."""

import math
from dataclasses import dataclass
from itertools import groupby

from aligner.formats.request import Subtitles

Times = tuple[float, float]

# A note with no gap to stand in takes this much from its neighbours.
_SHORTEST_NOTE_S = 0.3


@dataclass(frozen=True, slots=True)
class Wish:
    """A cue's speech (a note has none), the time that it takes to read, and its times in the file it came from."""

    speech: Times | None
    least_s: float
    old_start: float | None = None
    old_end: float | None = None


def schedule(wishes: list[Wish], duration_s: float, options: Subtitles, ticks_per_s: int) -> list[Times]:
    fps = _exact(options.fps) if options.fps else None
    if fps is not None and fps <= ticks_per_s:
        rate, gap = fps, 2
    else:
        rate, gap = ticks_per_s, math.ceil(2 * ticks_per_s / fps) if fps else 0
    times = _with_notes_placed(wishes, duration_s, gap / rate)

    # From here on, in frames or ticks. Each cue needs one of them, and the gap.
    last, step = math.floor(duration_s * rate + 1e-6), 1 + gap
    starts = [round(start * rate) for start, _ in times] + [last + gap]
    for k in range(1, len(times)):
        starts[k] = max(starts[k], starts[k - 1] + step)
    for k in reversed(range(len(times))):
        starts[k] = max(min(starts[k], starts[k + 1] - step), k * step)

    def seconds(position: int) -> float:
        ticks = position * ticks_per_s / rate
        # A coarse clock rounds down: a cue that starts after its frame does is shown a frame late.
        return (round(ticks) if ticks_per_s >= 1000 else math.floor(ticks + 1e-6)) / ticks_per_s

    longest = math.floor(options.max_seconds * rate + 1e-6)
    scheduled = []
    for wish, (start_s, end_s), start, following in zip(wishes, times, starts, starts[1:], strict=False):
        end = max(round(end_s * rate), start + math.ceil(wish.least_s * rate - 1e-6))
        if end_s - start_s <= options.max_seconds:
            end = min(end, start + longest)
        scheduled.append((seconds(start), seconds(max(start + 1, min(end, following - gap)))))
    return scheduled


def _exact(fps: float) -> float:
    """23.976 and 29.97 are short for 24000/1001 and 30000/1001."""
    ntsc = round(fps * 1.001) / 1.001
    return ntsc if abs(fps - ntsc) < 0.005 and fps != round(fps) else fps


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

        need = len(run) * (_SHORTEST_NOTE_S + gap_s)
        if before is not None:
            start, end = times[before]
            comfort = sum(wishes[k].least_s + gap_s for k in run)
            low = max(low, min(start + wishes[before].least_s + gap_s, high - comfort))
            low = max(min(low, high - need), (start + end) / 2)
        if after is not None and high - low < need:
            start, end = times[after]
            high = min(low + need, (start + end) / 2)
            times[after] = (high, end)

        anchors = [
            (old, times[k][0]) for k in (before, after) if k is not None and (old := wishes[k].old_start) is not None
        ]
        notes = [wishes[k] for k in run]
        times[run[0] : run[-1] + 1] = _share(notes, anchors, low, max(low, high), gap_s)
    return times


def _share(notes: list[Wish], anchors: list[Times], low: float, high: float, gap_s: float) -> list[Times]:
    """Times between `low` and `high`: the old ones, moved as the neighbours moved, or else evenly spread."""
    room = [note.least_s + gap_s for note in notes]
    left = sum(room)
    scale = min(1.0, (high - low) / left)
    spare = (high - low - left * scale) / (len(notes) + 1)
    placed = []
    for note, own in zip(notes, room, strict=True):
        start, length = low + spare, note.least_s
        if note.old_start is not None:
            start = _moved(note.old_start, anchors)
            if note.old_end is not None:
                length = _moved(note.old_end, anchors) - start
        start = max(low, min(start, high - left * scale))
        placed.append((start, start + length))
        low, left = start + own * scale, left - own
    return placed


def _moved(old_s: float, anchors: list[Times]) -> float:
    """An old time on the new clock, given the (old, new) starts of up to two neighbours."""
    if len(anchors) == 2 and anchors[0][0] < anchors[1][0]:
        (old_a, new_a), (old_b, new_b) = anchors
        return new_a + (old_s - old_a) * (new_b - new_a) / (old_b - old_a)
    return old_s + anchors[0][1] - anchors[0][0] if anchors else old_s
