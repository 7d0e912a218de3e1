"""Work out how much sound was lost where the chunks of an AVI break off. FFmpeg only counts those that it finds."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from aligner.audio.breaks import places_of, share_out
from aligner.audio.damage import Place
from aligner.audio.frames import Content

_CHUNK = re.compile(rb"\d\d(?:wb|d[bc]|pc|tx|sb|ix)|ix\d\d|idx1|JUNK|LIST|RIFF")
_CHAIN = 3  # chunks in a row, which junk does not hold by chance
_SLACK_S = 0.01


class Stamp(NamedTuple):
    """Of a packet of sound."""

    byte: int
    start_s: float
    end_s: float


class Shifts(NamedTuple):
    """The sound from each of the `bytes` on belongs so much later than FFmpeg stamps it."""

    bytes: list[int]
    later_s: list[float]
    places: list[Place]

    def at(self, byte: int) -> float:
        n_passed = bisect_left(self.bytes, byte + 1)
        return self.later_s[n_passed - 1] if n_passed else 0.0


def find_shifts(content: Content, stated_s: float, stamps: Callable[[bool], list[Stamp]]) -> Shifts | None:
    """Find where sound is lost between chunks, if any is. `stamps(by_index)` lists packets in turn or by the index.

    The index tells what was overwritten. A cut makes it useless, but the stated length still tells the total.
    """
    breaks = list(_breaks(content))
    if not (breaks and (counted := stamps(False))):
        return None
    missing_s, positions = stated_s - counted[-1].end_s, [stamp.byte for stamp in counted]
    following = {bisect_left(positions, end): end - start for start, end in breaks if end <= positions[-1]}
    if not following or (stated_s and missing_s < _SLACK_S):
        return None
    resumed, n_bytes = [counted[i] for i in following], np.array(list(following.values()))

    indexed = {stamp.byte: stamp.start_s for stamp in reversed(stamps(True))}
    # Read by the index, the first packet after a break may be joined to the junk.
    settled = [counted[min(i + 1, len(counted) - 1)] for i in following]
    later_s = np.array([indexed.get(stamp.byte, np.nan) - stamp.start_s for stamp in settled])
    unsure = np.zeros(len(resumed), bool)
    is_indexed = np.isfinite(later_s).all() and later_s[-1] > _SLACK_S
    if not is_indexed and stated_s and content.find(b"idx1", positions[-1]):  # so the end is not cut off
        lost_s, unsure = share_out(missing_s, np.zeros(len(resumed)), np.zeros(len(resumed), bool), n_bytes)
        later_s = lost_s.cumsum()
    elif not is_indexed:
        later_s, unsure = np.zeros(len(resumed)), ~unsure

    later = later_s.tolist()
    holes = [(one.start_s + a, one.start_s + b) for one, a, b in zip(resumed, [0.0, *later], later, strict=False)]
    return Shifts([stamp.byte for stamp in resumed], later, places_of(holes, unsure.tolist()))


def _breaks(content: Content) -> Iterator[tuple[int, int]]:
    """Yield the start of each chunk that no other follows, and where the chunks go on."""
    at = (content.find(b"movi", 0) or content.size) + 4
    while at < content.size:
        last = at
        while (end := _end_of_chunk(content, at)) is not None:
            last, at = at, end
        if content.read(last, 4) == b"idx1":
            return
        resumed = next((start for start in content.find_all(_CHUNK, last + 1) if _is_chain(content, start)), None)
        if resumed is None:
            return
        yield last, resumed
        at = resumed


def _end_of_chunk(content: Content, at: int) -> int | None:
    """Return the end of the chunk at that byte, if there is one. A list ends where its first member starts."""
    head = content.read(at, 8)
    if len(head) < 8 or not _CHUNK.match(head):
        return None
    size = int.from_bytes(head[4:], "little")
    return at + 12 if head[:4] in (b"LIST", b"RIFF") else at + 8 + size + size % 2


def _is_chain(content: Content, at: int) -> bool:
    for _ in range(_CHAIN):
        if (end := _end_of_chunk(content, at)) is None:
            return at == content.size
        at = end
    return True
