"""From what is to go and to move, to the pieces of the recording that stay."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

from aligner.formats.results.origin import channel_of, offset_of
from aligner.jobs.cut.joins import Clock, Grid, choose_pieces
from aligner.jobs.cut.loudness import Loudness, SpanS
from aligner.jobs.cut.sounds import (
    UNLISTED,
    Move,
    Sound,
    blocks_of,
    deleted_passages,
    find_moves,
    in_order,
    is_swept_along,
    mark_moves,
    spare_overlaps,
)
from aligner.jobs.cut.tape import Tape
from aligner.result import Alignment

_MOST_LEFT_SHARE = 0.9  # of a sound that counts as removed
_VOICE_MARGIN_S = 0.05  # around a voice that is known by its level alone, which misses faint consonants


@dataclass(frozen=True)
class Plan:
    """`moves` are numbered from 1, as the sounds' passages are. Those that are `stuck` could not be made."""

    clock: Clock
    sounds: list[Sound]
    moves: list[Move]
    stuck: list[Move]
    original_s: float


def make_plan(
    result: Alignment,
    sounds: list[Sound],
    order: Sequence[int],
    tape: Tape,
    grid: Grid,
    duration_s: float,
    max_pause_s: float,
) -> Plan:
    """`duration_s` is longer than the result's if the picture goes on after the sound."""
    moves = [move for move in find_moves(order, sounds) if not _only_interleaves(move, result)]
    heard = _heard_channels(result, tape.n_channels)
    has_others = len(heard) < tape.n_channels
    mark_moves(sounds, moves)
    pauses = list(_pauses_to_cut_in(sounds, moves, duration_s, max_pause_s))
    loudness = Loudness(tape, offset_of(result) or 0.0, duration_s, [(0, duration_s)] if has_others else pauses)

    unlisted = [stray for pause in pauses for stray in loudness.strays(*pause)]
    if has_others:
        voices = loudness.other_voices(heard, [(sound.start, sound.end) for sound in sounds])
        unlisted += [(max(a - _VOICE_MARGIN_S, 0), min(b + _VOICE_MARGIN_S, duration_s)) for a, b in voices]
    sounds = in_order([*sounds, *(Sound(*span, UNLISTED) for span in unlisted)])
    spare_overlaps(sounds)
    stuck = mark_moves(sounds, moves)
    pieces = choose_pieces(blocks_of(sounds, duration_s), moves, loudness, grid, max_pause_s)
    clock = Clock(pieces, grid)
    for sound in (sound for sound in sounds if sound.goes):  # one of about a frame may not have gone
        left = clock.moved(sound.start, sound.end) if pieces else None
        sound.is_hidden = left is not None and left[1] - left[0] > _MOST_LEFT_SHARE * (sound.end - sound.start)
    return Plan(clock, sounds, moves, stuck, duration_s)


def _only_interleaves(move: Move, result: Alignment) -> bool:
    """Tell whether words were put beside a turn of another speaker's with which they are said."""
    if move.after is None:
        return False
    offsets = (result.words[index].char_start for index in (move.words[0], move.after))
    own, other = (result.lines[bisect_right(result.lines, at, key=attrgetter("char_start")) - 1] for at in offsets)
    is_after_its_start = (result.words[move.words[0]].start or 0) >= (other.start or 0)
    return own.speaker != other.speaker and is_after_its_start and (own.start or 0) < (other.end or 0)


def _heard_channels(result: Alignment, n_channels: int) -> list[int]:
    """List the channels, from 0, whose speech the result knows of."""
    named = {channel_of(result, line.speaker) for line in result.lines if line.start is not None}
    heard = [channel for channel in range(n_channels) if channel + 1 in named]
    return heard if heard and None not in named else list(range(n_channels))


def _pauses_to_cut_in(
    sounds: Sequence[Sound], moves: Sequence[Move], duration_s: float, max_pause_s: float
) -> Iterator[SpanS]:
    """Yield the pauses, however short, that are too long, or where something goes, moves or arrives."""
    passages = deleted_passages(sounds)
    targets = {move.after for move in moves}
    before = Sound(0, 0, UNLISTED)
    for sound in (*sounds, Sound(duration_s, duration_s, UNLISTED)):
        start, end = min(before.end, sound.start), sound.start
        is_edge = before.reason or sound.reason or before.passage != sound.passage
        is_target = (before.index if before.stays_as_word else None) in targets
        if (is_edge or is_target or end - start > max_pause_s) and not is_swept_along(start, end, passages):
            yield start, end
        before = max(sound, before, key=lambda each: each.end)
