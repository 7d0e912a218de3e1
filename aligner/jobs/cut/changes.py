"""What a cut did and did not do, for a person to check."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter

from aligner.base.strings import count, excerpt, squeeze
from aligner.base.timestamps import format_time
from aligner.jobs.cut.edit import Edit
from aligner.jobs.cut.plan import Plan
from aligner.jobs.cut.sounds import FILLER, PAUSE, TEXT, UNTRANSCRIBED, WORD, Sound
from aligner.result import Alignment
from aligner.text.scripts import joined

_NEAR_S = 0.2  # from a cut to a word that stays, for the cut to rest on that word's time
_WORDING = {
    **dict.fromkeys((TEXT, FILLER, UNTRANSCRIBED), "removed"),
    PAUSE: "shortened a pause",
    "moved": "moved",
    "added": "not said here, so not added:",
    "changed": "changed, so not cut:",
    "kept": "not removed, since that would cut into what stays:",
    "stuck": "not moved, since another voice overlaps it:",
}


@dataclass(frozen=True)
class Change:
    """One thing that a cut did or left undone, with its times in the original.

    `kind` is "text", "filler", "untranscribed" or "pause" for what was removed, and otherwise "moved", "added",
    "changed", "kept" or "stuck". `at` is its time in the cut version. `uncertain` has the doubtful words it rests on.
    """

    kind: str
    start: float
    end: float
    text: str
    at: float | None = None
    uncertain: tuple[str, ...] = ()

    def __str__(self) -> str:
        what = _WORDING[self.kind]
        if self.kind == UNTRANSCRIBED:
            what += " untranscribed speech"
        elif not self.text and self.kind != PAUSE:
            what += " a hesitation" if self.kind == FILLER else " a sound"
        text = self.text if len(self.text) <= 80 else f"{self.text[:40]}…{self.text[-39:]}"
        line = f"{_clock(self.start)} to {_clock(self.end)}" if self.end > self.start else _clock(self.start)
        line += f"  {what} {excerpt(text, 80)}" if text else f"  {what}"
        if self.at is not None:
            line += f" (now at {_clock(self.at)})"
        if self.uncertain:
            line += f"; listen to it: it rests on the uncertain {' and '.join(map(excerpt, self.uncertain))}"
        return line


def list_changes(result: Alignment, edit: Edit, plan: Plan) -> tuple[Change, ...]:
    changes = [*_removals(result, plan), *_moves(result, plan), *_rewordings(result, edit)]
    return tuple(sorted(changes, key=attrgetter("start")))


def summary(changes: Sequence[Change], before_s: float, after_s: float) -> str:
    n_cuts = sum(change.kind in (TEXT, FILLER, UNTRANSCRIBED, PAUSE) for change in changes)
    n_moves, n_doubts = sum(change.kind == "moved" for change in changes), sum(bool(c.uncertain) for c in changes)
    parts = [count(n_cuts, "cut"), *([count(n_moves, "move")] if n_moves else [])]
    parts += [f"{n_doubts} on uncertain words"] if n_doubts else []
    return f"{', '.join(parts)}: {_clock(before_s)} is now {_clock(after_s)}"


def _removals(result: Alignment, plan: Plan) -> Iterator[Change]:
    """Describe each stretch that no piece has, and each run of sounds that should have gone but did not."""
    spans = sorted(plan.clock.spans_s)
    ends = [0.0, *(end for _, end in spans)]
    starts = [*(start for start, _ in spans), max(plan.original_s, ends[-1])]
    inside, left = defaultdict(list), list[list[Sound]]([[]])
    for sound in plan.sounds:
        if sound.goes:
            inside[bisect_right(ends, (sound.start + sound.end) / 2) - 1].append(sound)
        elif sound.reason:
            left[-1].append(sound)
        elif left[-1] and sound.start >= left[-1][-1].end:
            left.append([])
    for run in filter(None, left):
        yield Change("kept", run[0].start, run[-1].end, _text(result, run))

    doubts = [sound for sound in plan.sounds if _is_uncertain(result, sound) and not sound.goes]
    joins, in_time = set(pairwise([None, *plan.clock.spans_s, None])), [None, *spans, None]
    for n, (start, end) in enumerate(zip(ends, starts, strict=True)):
        gone = inside[n]
        is_at_move = (in_time[n], in_time[n + 1]) not in joins
        if not gone and (is_at_move or end - start <= 1 / plan.clock.grid.rate / 2):
            continue
        reasons = {sound.reason for sound in gone}
        kind = next((kind for kind in (TEXT, UNTRANSCRIBED, FILLER) if kind in reasons), PAUSE)
        near = [sound for sound in doubts if start - _NEAR_S < sound.end and sound.start < end + _NEAR_S]
        resting = _uncertain(result, [*gone[:1], *gone[-1:], *near])
        at = plan.clock.place_of(spans[n - 1]) + start - spans[n - 1][0] if n else 0.0
        yield Change(kind, round(start, 3), round(end, 3), _text(result, gone), round(at, 3), resting)


def _moves(result: Alignment, plan: Plan) -> Iterator[Change]:
    words = [sound for sound in plan.sounds if sound.stays_as_word]
    place = {sound.index: n for n, sound in enumerate(words)} if plan.moves else {}
    for move in plan.moves:
        own = sorted(place[index] for index in move.words)
        first, last, after = words[own[0]], words[own[-1]], -1 if move.after is None else place[move.after]
        text = _text(result, [words[n] for n in own])
        if move in plan.stuck:
            yield Change("stuck", first.start, last.end, text)
        elif own[0] != after + 1:
            edges = [
                *words[max(own[0] - 1, 0) : own[0] + 1],
                *words[own[-1] : own[-1] + 2],
                *words[max(after, 0) : after + 2],
            ]
            at = plan.clock.moved(first.start, first.end)
            yield Change("moved", first.start, last.end, text, at and round(at[0], 3), _uncertain(result, edges))


def _rewordings(result: Alignment, edit: Edit) -> Iterator[Change]:
    for rewording in edit.rewordings:
        words = [result.words[index] for index in rewording.words]
        earlier = (
            result.words[index].end for index in range(-1 if rewording.after is None else rewording.after, -1, -1)
        )
        times = [time for word in words for time in (word.start, word.end) if time is not None]
        times = times or [next((end for end in earlier if end is not None), 0.0)]
        if words:
            yield Change("changed", min(times), max(times), f"{joined([w.text for w in words])} → {rewording.text}")
        else:
            yield Change("added", times[0], times[0], rewording.text)


def _text(result: Alignment, sounds: Sequence[Sound]) -> str:
    said = (sound for sound in sounds if sound.kind in (WORD, UNTRANSCRIBED))
    texts = [(result.words if sound.kind == WORD else result.untranscribed)[sound.index].text for sound in said]
    return squeeze(joined(texts)).strip()


def _is_uncertain(result: Alignment, sound: Sound) -> bool:
    return sound.kind == WORD and result.words[sound.index].status == "uncertain"


def _uncertain(result: Alignment, sounds: Sequence[Sound]) -> tuple[str, ...]:
    indices = sorted({sound.index for sound in sounds if _is_uncertain(result, sound)})
    return tuple(result.words[index].text for index in indices)


def _clock(seconds: float) -> str:
    return format_time(seconds, hour_digits=int(seconds >= 3600), minute_digits=1, decimals=2)
