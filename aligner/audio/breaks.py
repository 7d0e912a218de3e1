"""Work out how much sound was lost where the frames of a bare stream break off.

Such a stream has no time stamps. Two things can tell: at a constant bit rate, overwritten bytes stand for a whole
number of frames; and an MP3's first frame may state how many there were. Anything else is only a guess.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from aligner.audio.damage import Loss, Place
from aligner.audio.frames import Content, Syntax, Totals, after_id3, find_frames, header_at, totals_at, walk

_ID3V1_BYTES = 128
_MOST_PADDING = 4096  # zeros that a tag editor may leave after a tag
_MISCOUNTED = 3  # frames by which an encoder's count may be off
_JUNK_AT_END_S = 1.0


class Run(NamedTuple):
    """Whole frames that follow one another from `first_byte`, and when the first of them is heard."""

    first_byte: int
    n_frames: int
    frame_s: float
    start_s: float


class Survey(NamedTuple):
    """`runs` is empty if nothing breaks. `explains_size` says that what a header misses was lost at the breaks."""

    runs: list[Run]
    places: list[Place]
    explains_size: bool = False


class _Chain(NamedTuple):
    first_byte: int
    sizes: np.ndarray  # of its frames, in bytes
    frame_s: float
    n_damaged: int  # bytes from its end to the next chain; 0 where that is only another file that was joined on

    @property
    def end_byte(self) -> int:
        return self.first_byte + int(self.sizes.sum())


def survey(content: Content, start: int, syntax: Syntax) -> Survey | None:
    """Walk the stream from byte `start`, which follows any tag. None if it has no frames of this syntax."""
    totals = totals_at(content, start) if (header := header_at(content, start, syntax)) else None
    chains = list(_chains(content, start + header.n_bytes if header and totals else start, syntax, bool(totals)))
    sizes = np.concatenate([chain.sizes for chain in chains]) if chains else np.zeros(0)
    if not len(sizes):
        return None
    last, is_broken = chains[-1], np.array([chain.n_damaged > 0 for chain in chains])
    ends_whole = _is_only_tags(content, last.end_byte, content.size)
    spans = np.array([chain.n_damaged for chain in chains])
    n_lost, is_known = _lost_by_bytes(spans, sizes)
    unsure = np.logical_or.accumulate(~is_known)

    n_missing = totals.n_frames - len(sizes) if totals else 0
    is_counted = False
    if totals and is_broken.any():
        is_counted = _holds(totals, last.end_byte - start, spans[is_broken], sizes, ends_whole)
    if is_counted and abs(n_missing - n_lost.sum()) > 1 and is_known.all():
        is_known = ~is_broken
    if is_counted and not is_known.all():
        n_lost, unsure = share_out(n_missing, n_lost, is_known, spans)

    runs, end_s = [], 0.0
    for chain, n_frames in zip(chains, n_lost.tolist(), strict=True):
        runs.append(Run(chain.first_byte, len(chain.sizes), chain.frame_s, end_s))
        end_s += (len(chain.sizes) + n_frames) * chain.frame_s
    holes = [(run.start_s + run.n_frames * run.frame_s, after.start_s) for run, after in pairwise(runs)]
    places = places_of([holes[i] for i in np.flatnonzero(is_broken)], unsure[is_broken].tolist())

    if not totals and _has_lost_its_start(content, start, chains[0].first_byte, int(sizes.max())):
        places.append(Place(Loss.SHIFT, 0.0, 0.0, (0.0, math.inf)))
    is_short = n_missing - n_lost.sum() > _MISCOUNTED
    if ends_whole and is_short and not unsure[-1]:  # whole frames were cut out, and nothing shows where
        places.append(Place(Loss.SHORT, end_s, end_s, (0.0, math.inf)))
    elif not ends_whole and (is_short or not totals) and (loss := _loss_at_end(content, last, syntax)):
        places.append(Place(loss, end_s, end_s))
    return Survey(runs if is_broken.any() else [], places, is_counted)


def share_out(
    total: float, lost: np.ndarray, is_known: np.ndarray, n_bytes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Share what is left of a known total among the breaks whose own loss is not known, by their bytes.

    Returns each break's loss, and whether the times after it are unsure, as they are between two such breaks.
    """
    weights = np.where(is_known, 0, n_bytes)
    shares = max(total - lost[is_known].sum(), 0) * weights / weights.sum()
    n_guessed = np.cumsum(~is_known)
    return np.where(is_known, lost, shares), (n_guessed > 0) & (n_guessed < n_guessed[-1])


def places_of(holes: list[tuple[float, float]], unsure: list[bool]) -> list[Place]:
    """Describe each hole. Where the times after it are `unsure`, they are so until the next one ends."""
    ends_s = [end_s for _, end_s in holes[1:]] + [math.inf]
    return [
        Place(Loss.SHIFT, *hole, (hole[0], until_s)) if is_unsure else Place(Loss.HOLE, *hole)
        for hole, until_s, is_unsure in zip(holes, ends_s, unsure, strict=False)
    ]


def _chains(content: Content, start: int, syntax: Syntax, is_due: bool) -> Iterator[_Chain]:
    """Yield each run of frames, less the damaged one before a break. `is_due` says that a frame belongs at `start`."""
    at = find_frames(content, start, syntax)
    while at is not None and (header := header_at(content, at, syntax)):
        frame_s = header.n_samples / header.rate
        if is_due and at > start:
            yield _Chain(start, np.zeros(0, int), frame_s, at - start)
        is_due = False
        sizes = np.fromiter(walk(content, at, syntax), int)
        end = at + int(sizes.sum())
        last = end - int(sizes[-1])
        # After a cut, the next header may lie inside what the last one claims.
        following = find_frames(content, last + 1 if (untagged := after_id3(content, end)) == end else untagged, syntax)
        if following is None or totals_at(content, following) or _is_only_tags(content, end, following):
            yield _Chain(at, sizes, frame_s, 0)
        else:
            yield _Chain(at, sizes[:-1], frame_s, following - last)
        at = following


def _is_only_tags(content: Content, start: int, end: int) -> bool:
    """Whether the bytes between are none, or tags and their padding."""
    at = after_id3(content, start + _ID3V1_BYTES if content.read(start, 3) == b"TAG" else start)
    if at == end or content.read(at, 8) in (b"APETAGEX", b"LYRICSBE"):
        return True
    return start < at and _is_padding(content, at, end)


def _is_padding(content: Content, start: int, end: int) -> bool:
    return 0 <= end - start <= _MOST_PADDING and not any(content.read(start, end - start))


def _lost_by_bytes(spans: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The frames that each span of damaged bytes stood for, and whether that is known or only a guess."""
    n_frames, spread = (spans / sizes.mean()).round(), np.ptp(sizes)
    if spread > 2:  # more than a padding byte or word, so the bit rate varies
        return n_frames, spans == 0
    # A cut leaves less than two frames, and a cut or an insertion moves the later ones off the grid.
    is_overwritten = (n_frames >= 2) & (np.abs(spans - n_frames * sizes.mean()) <= spread + 0.5)
    return np.where(is_overwritten, n_frames, spans > 0), is_overwritten | (spans == 0)


def _holds(totals: Totals, n_bytes: int, spans: np.ndarray, sizes: np.ndarray, ends_whole: bool) -> bool:
    """Whether the frames that the header misses were lost at the breaks: the file may also be cut off or joined on."""
    n_missing, bytes_missing = totals.n_frames - len(sizes), totals.n_bytes - n_bytes
    if not 0 <= n_missing <= len(sizes):
        return False
    if bytes_missing < 0:  # junk was put in
        return n_missing <= 2 * len(spans)
    may_be_cut = ends_whole and spans.min() < 2 * sizes.max()
    return bool(may_be_cut or bytes_missing == 0 or (ends_whole and bytes_missing == _ID3V1_BYTES))


def _has_lost_its_start(content: Content, start: int, first_byte: int, longest_frame: int) -> bool:
    """Tell whether the bytes before the first frame are lost sound, and not part of a frame or a tag's padding."""
    if first_byte - start <= longest_frame or totals_at(content, first_byte):
        return False
    return not (start and _is_padding(content, start, first_byte))


def _loss_at_end(content: Content, last: _Chain, syntax: Syntax) -> Loss | None:
    if (content.size - last.end_byte) / last.sizes.mean() * last.frame_s > _JUNK_AT_END_S:
        return Loss.END
    return Loss.CUT if syntax.sync.match(content.read(last.end_byte, 2)) else None
