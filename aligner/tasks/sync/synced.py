"""Subtitles that have been put in step, and what was found on the way."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple

from aligner import writers
from aligner.base.files import StrPath, check_writable
from aligner.base.strings import count
from aligner.base.timestamps import format_time
from aligner.formats.results.converted import from_own_times
from aligner.formats.results.ownership import write_named
from aligner.formats.results.summary import cue_numbers
from aligner.formats.subtitles.follow import Clock, Times
from aligner.formats.subtitles.microdvd_reader import ASSUMED_FPS, lacks_frame_rate
from aligner.formats.subtitles.restamp import restamp, restamp_at_frame_rate
from aligner.result import Alignment
from aligner.tasks.sync.file import SubtitleFile
from aligner.tasks.sync.settings import FRAME_RATES, RATIOS


class Placement(NamedTuple):
    """By row, in order of start. A cue's offset is None if it has no place of its own, and follows its neighbours."""

    is_match: bool
    rate: float
    times: list[Times]
    offsets: list[float | None]
    unspoken: Sequence[int] = ()
    by_words: bool = False
    no_room: Sequence[int] = ()


class Part(NamedTuple):
    """Cues `first` to `last`, counted from 1, now start at `rate * old + offset`, from `start` to `end` seconds."""

    first: int
    last: int
    offset: float
    start: float
    end: float


@dataclass(frozen=True)
class Synced:
    """`verdict` is "match", "partial" if any cue is `unspoken`, or "mismatch", in which case no time has changed.

    There is a break between each two `parts`. Cues are counted from 1, in order of start.
    """

    verdict: str
    rate: float
    parts: tuple[Part, ...]
    unspoken: tuple[int, ...]
    _file: SubtitleFile = field(repr=False)
    _placement: Placement = field(repr=False)
    _recording: dict[str, Any] = field(repr=False)  # the fields of a result that describe it

    def render(self, format: str | None = None) -> str:
        """The subtitles as they were typed, with new times; or in another of the formats that results have."""
        if format and not self._file.is_in(format.lower()):
            return as_alignment(self).render(format)
        placement, file = self._placement, self._file
        if placement.times == file.times:
            return file.text
        move = Clock(file.times, placement.times, self.rate)
        if lacks_frame_rate(file.transcript):
            return restamp_at_frame_rate(file.text, move, _found_fps(self.rate))
        return restamp(file.text, file.format, move)

    def save(self, path: StrPath) -> None:
        """In the subtitles' own format and encoding, unless the extension names another format."""
        check_writable(path, [self._file.path, self._recording["audio"]])
        write_named(path, content(self, path))


def from_placement(file: SubtitleFile, placement: Placement, recording: dict[str, Any]) -> Synced:
    placed = [(row, offset) for row, offset in enumerate(placement.offsets) if offset is not None]
    parts = []
    for offset, run in groupby(placed, lambda pair: pair[1]):
        rows = [row for row, _ in run]
        start, end = placement.times[rows[0]][0], placement.times[rows[-1]][1]
        parts.append(Part(rows[0] + 1, rows[-1] + 1, round(offset, 3) + 0.0, round(start, 3), round(end, 3)))
    unspoken = tuple(row + 1 for row in placement.unspoken)
    verdict = "mismatch" if not placement.is_match else "partial" if unspoken else "match"
    return Synced(verdict, placement.rate, tuple(parts), unspoken, file, placement, recording)


def other_format(file: SubtitleFile, path: StrPath) -> str | None:
    """The format that an output's extension asks for, if that is not the subtitles' own."""
    suffix, own_suffix = (os.path.splitext(name)[1].lower() for name in (path, file.path or ""))
    format = writers.named_by(path)
    return None if suffix == own_suffix or not format or file.is_in(format) else writers.choose(path)


def content(synced: Synced, path: StrPath) -> str | bytes:
    if format := other_format(synced._file, path):
        return writers.render(as_alignment(synced), format, writers.Request(os.fspath(path)))
    return synced._file.encoded(synced.render())


def as_alignment(synced: Synced) -> Alignment:
    """Each cue is one word, which is "uncertain" if the cue only followed its neighbours."""
    file, recording = synced._file, synced._recording
    result = from_own_times(file.with_text(synced.render()), fps=_found_fps(synced.rate))
    doubtful = {line.char_start for number in synced.unspoken for line in result.lines[number - 1 : number]}
    words = (replace(word, status="uncertain") if word.char_start in doubtful else word for word in result.words)
    found = {"rate": synced.rate, "parts": [part._asdict() for part in synced.parts]}
    made_with = recording["made_with"] | result.made_with | {"sync": found}
    return replace(result, **recording | {"made_with": made_with}, verdict=synced.verdict, words=tuple(words))


def summarise(synced: Synced) -> Iterator[str]:
    file, placement = synced._file, synced._placement
    name, audio = file.transcript.name, synced._recording["audio"] or "the audio"
    if synced.verdict == "mismatch":
        yield f"{name}: mismatch: its cues do not follow the speech in {audio}, so their times are left as they were"
        return
    if placement.times == file.times:
        yield f"{name}: {count(len(file.times), 'cue')}, already in step"
    else:
        by = "words and rhythm" if placement.by_words else "rhythm"
        found = f"rate {synced.rate:.5g}{_frame_rates(synced.rate)}, {count(len(synced.parts) - 1, 'break')}"
        yield f"{name}: {count(len(file.times), 'cue')} put in step by {by}: {found}"
        for number, part in enumerate(synced.parts):
            if number:
                before = synced.parts[number - 1]
                where = f"between {format_time(before.end)} and {format_time(part.start)}"
                yield f"  break of {part.offset - before.offset:+.2f} s {where}"
            yield f"  {cue_numbers(range(part.first, part.last + 1))}: offset {part.offset:+.2f} s"
    if lacks_frame_rate(file.transcript):
        yield f"  it states no frame rate; the speech fits {_found_fps(synced.rate):.5g} frames a second"
    no_room = set(placement.no_room)
    if unspoken := [number for number in synced.unspoken if number - 1 not in no_room]:
        yield f"  {cue_numbers(unspoken)}: not heard; kept, and moved with the neighbours"
    if no_room:
        numbers = cue_numbers(row + 1 for row in sorted(no_room))
        yield f"  {numbers}: of a scene that the recording lacks; kept where it was cut, so check or delete"


def _found_fps(rate: float) -> float:
    """Return the usual frame rate that best explains the drift of subtitles that were read at an assumed one."""
    return min(FRAME_RATES, key=lambda fps: abs(fps - ASSUMED_FPS / rate))


def _frame_rates(rate: float) -> str:
    return " (timed for {:.5g} frames a second, played at {:.5g})".format(*RATIOS[rate]) if rate in RATIOS else ""
