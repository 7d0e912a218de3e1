"""Give packets their right times in formats with no time stamps, where FFmpeg only counts the ones that it finds."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import islice

import av
from av.container import InputContainer
from av.stream import Stream

from aligner.audio.avi import Shifts, Stamp, find_shifts
from aligner.audio.breaks import Run, survey
from aligner.audio.clock import Stamps
from aligner.audio.damage import Place
from aligner.audio.frames import SYNTAXES, Content, Syntax, after_id3, walk

Reopen = Callable[[dict[str, str]], AbstractContextManager[InputContainer]]  # with more of FFmpeg's options
_FRAMED_FORMATS = ("mp3", "aac", "ac3", "eac3", "wav")
_AVI_PLACEHOLDER = 2**30  # for the length, in a file that was written to a pipe
_BY_INDEX = {"fflags": "+sortdts"}
_TICK = Fraction(1, 28_224_000)  # of a second: every usual sample rate divides it


@dataclass(frozen=True)
class Mending:
    """What a walk through a file found. Between its `places`, counting packets is exact.

    `restamp`, if any packets must move, gives them in place of FFmpeg's. `knows_the_end` says that the places tell of
    any damage there too.
    """

    places: list[Place]
    restamp: Callable[[Stream, Iterator[av.Packet]], Iterator[av.Packet]] | None = None
    knows_the_end: bool = False

    @property
    def stamps(self) -> Stamps:
        return Stamps(may_pause=False, are_exact=True) if self.restamp else Stamps()


def find_mending(location: str, stream: Stream, reopen: Reopen) -> Mending | None:
    """Work out how to keep a damaged stream in time. None if the format has time stamps or cannot be walked."""
    kind, syntax = stream.container.format.name, SYNTAXES.get(stream.codec_context.codec.canonical_name)
    if kind == "avi":
        with open(location, "rb") as file:
            shifts = find_shifts(Content(file), counted_s(stream), partial(_stamps, reopen, stream.index))
        return Mending(shifts.places, partial(_shifted, shifts)) if shifts else Mending([])
    if kind not in _FRAMED_FORMATS or not syntax:
        return None
    with open(location, "rb") as file:
        content = Content(file)
        start = (content.find(b"data", 0) or 0) + 8 if kind == "wav" else after_id3(content)
        found = survey(content, start, syntax)
    if not found:
        return None
    return Mending(found.places, partial(_frames, location, found.runs, syntax) if found.runs else None, True)


def counted_s(stream: Stream) -> float:
    """The length that the header gives the stream, or 0. FFmpeg shortens an AVI's duration to suit its size."""
    n_units = stream.frames if stream.container.format.name == "avi" else stream.duration
    return 0.0 if n_units == _AVI_PLACEHOLDER else float((n_units or 0) * (stream.time_base or 0))


def _frames(
    location: str, runs: list[Run], syntax: Syntax, stream: Stream, _: Iterator[av.Packet]
) -> Iterator[av.Packet]:
    """Yield the runs' frames as packets. FFmpeg would take some junk for frames, and join good frames to junk."""
    with open(location, "rb") as file:
        content = Content(file)
        for run in runs:
            at = run.first_byte
            for number, size in enumerate(islice(walk(content, at, syntax), run.n_frames)):
                packet = av.Packet(size)
                packet.update(content.read(at, size))
                packet.stream, packet.time_base = stream, _TICK
                packet.pts = round((run.start_s + number * run.frame_s) * _TICK.denominator)
                yield packet
                at += size


def _stamps(reopen: Reopen, index: int, by_index: bool) -> list[Stamp]:
    found = []
    with suppress(av.FFmpegError, IndexError), reopen(_BY_INDEX if by_index else {}) as container:
        for packet in container.demux(container.streams[index]):
            if packet.pos is not None and packet.pts is not None and packet.time_base:
                start_s, length_s = packet.pts * packet.time_base, (packet.duration or 0) * packet.time_base
                found.append(Stamp(packet.pos, float(start_s), float(start_s + length_s)))
    return found


def _shifted(shifts: Shifts, _: Stream, packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
    later_s = 0.0
    for packet in packets:
        if packet.pos is not None:
            later_s = shifts.at(packet.pos)
        if packet.pts is not None and packet.time_base:
            packet.pts = packet.dts = packet.pts + round(later_s / packet.time_base)
        yield packet
