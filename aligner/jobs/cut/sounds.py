"""All that is heard in the recording, in order of time, and whether each sound stays, moves or goes."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter

from aligner.formats.results.order import heaviest_in_order
from aligner.result import Alignment

WORD, FILLER, UNTRANSCRIBED, UNLISTED = "word", "filler", "untranscribed", "unlisted"
TEXT, PAUSE = "text", "pause"  # with FILLER and UNTRANSCRIBED, the reasons for which a sound goes
_SWEPT_ALONG_S = 2.0  # between two deleted words, or as long as the deleted passage
_MOST_HIDDEN_SHARE = 1 / 3  # of a word, under one that stays, for the rest of it to be cut
_TOUCH_S = 1e-6


@dataclass(frozen=True)
class Move:
    """Words of the result that now follow the word `after`, or open the recording."""

    words: tuple[int, ...]
    after: int | None


@dataclass(slots=True)
class Sound:
    """`index` counts the result's records of its `kind`. It goes if it has a `reason`, unless it `is_hidden` under
    another voice. `passage` is the number of the move that takes it along, from 1."""

    start: float
    end: float
    kind: str
    index: int = 0
    reason: str | None = None
    is_hidden: bool = False
    passage: int = 0

    @property
    def stays_as_word(self) -> bool:
        return self.kind == WORD and not self.reason

    @property
    def goes(self) -> bool:
        return self.reason is not None and not self.is_hidden


@dataclass(slots=True)
class Block:
    """Sounds that stay and overlap, so that no cut can part them. `removed` are those between it and the next."""

    start: float
    end: float
    sounds: list[Sound]
    removed: list[Sound] = field(default_factory=list)

    @property
    def passage(self) -> int:
        spoken = (sound for sound in self.sounds if sound.stays_as_word)
        return next((sound.passage for sound in (*spoken, *self.sounds)), 0)


def list_sounds(
    result: Alignment, kept: Collection[int], hesitations: Collection[int] | None, untranscribed: bool
) -> list[Sound]:
    """List what the result says is heard. With `hesitations`, those words go, and so do the result's fillers."""
    sounds = [
        Sound(word.start, word.end, WORD, i, TEXT if i not in kept else FILLER if i in (hesitations or ()) else None)
        for i, word in enumerate(result.words)
        if word.start is not None and word.end is not None
    ]
    passages = deleted_passages(sounds := in_order(sounds))
    others = [Sound(part.start, part.end, FILLER, i) for i, part in enumerate(result.fillers)]
    others += [Sound(part.start, part.end, UNTRANSCRIBED, i) for i, part in enumerate(result.untranscribed)]
    is_unwanted = {FILLER: hesitations is not None, UNTRANSCRIBED: untranscribed}
    for sound in others:
        if is_unwanted[sound.kind] or is_swept_along(sound.start, sound.end, passages):
            sound.reason = sound.kind
    return in_order(sounds + others)


def in_order(sounds: list[Sound]) -> list[Sound]:
    return sorted(sounds, key=attrgetter("start"))


def deleted_passages(sounds: Sequence[Sound]) -> list[tuple[float, float, float]]:
    """Give the start and the end of each run of deleted words, and how long those take to say."""
    words = (sound for sound in sounds if sound.kind == WORD and sound.reason != FILLER)
    runs = (list(own) for reason, own in groupby(words, attrgetter("reason")) if reason)
    return [(run[0].start, run[-1].end, sum(word.end - word.start for word in run)) for run in runs]


def is_swept_along(start: float, end: float, passages: Sequence[tuple[float, float, float]]) -> bool:
    """Tell whether something that the text never had is a small part of a deleted passage."""
    if not (n := bisect_left(passages, (start,))):
        return False
    _, passage_end, speech_s = passages[n - 1]
    return end <= passage_end and end - start <= max(speech_s, _SWEPT_ALONG_S)


def spare_overlaps(sounds: Sequence[Sound]) -> None:
    """Keep whole each word that should go but lies largely under a sound that stays. Of longer sounds, a part goes."""
    if not any(sound.reason for sound in sounds):
        return
    kept = [sound for sound in sounds if not sound.reason]
    blocks = [(block.start, block.end) for block in _merged(kept)]
    for sound in (sound for sound in sounds if sound.reason):
        near = blocks[max(bisect_left(blocks, (sound.start,)) - 1, 0) : bisect_left(blocks, (sound.end,))]
        hidden_s = sum(max(min(end, sound.end) - max(start, sound.start), 0) for start, end in near)
        most = 1 - _MOST_HIDDEN_SHARE if sound.kind == UNTRANSCRIBED else _MOST_HIDDEN_SHARE
        sound.is_hidden = hidden_s > most * (sound.end - sound.start)


def find_moves(order: Sequence[int], sounds: Sequence[Sound]) -> list[Move]:
    """Find the fewest words whose moving turns the text's order into this one."""
    rank = {word: k for k, word in enumerate(sorted(sound.index for sound in sounds if sound.stays_as_word))}
    heard = enumerate(word for word in order if word in rank)
    runs = [tuple(word for _, word in own) for _, own in groupby(heard, lambda at: rank[at[1]] - at[0])]
    staying = heaviest_in_order([run[0] for run in runs], [len(run) for run in runs]) if runs else set()
    return [Move(run, runs[n - 1][-1] if n else None) for n, run in enumerate(runs) if n not in staying]


def mark_moves(sounds: Sequence[Sound], moves: Sequence[Move]) -> list[Move]:
    """Give each sound its passage. Return the moves that cannot be made, since another voice overlaps an end."""
    passage_of = {word: number for number, move in enumerate(moves, 1) for word in move.words}
    words = [sound for sound in sounds if sound.stays_as_word]
    for sound in sounds:
        sound.passage = 0
    for word in words:
        word.passage = passage_of.get(word.index, 0)
    tied: set[int] = set()
    for block in _merged([sound for sound in sounds if not sound.goes]) if moves else ():
        own = {sound.passage for sound in block.sounds if sound.stays_as_word}
        tied |= own if len(own) > 1 else set()
    for word in words:
        word.passage = 0 if word.passage in tied else word.passage
    starts = [word.start for word in words]
    for sound in (sound for sound in sounds if not sound.stays_as_word) if moves else ():
        n = bisect_left(starts, sound.start)
        if 0 < n < len(words) and words[n - 1].passage == words[n].passage:
            sound.passage = words[n].passage
    return [move for number, move in enumerate(moves, 1) if number in tied]


def blocks_of(sounds: Sequence[Sound], duration_s: float) -> list[Block]:
    """Gather the sounds that stay. The first and the last block are empty, and mark the ends of the recording."""
    blocks = [Block(0, 0, []), *_merged([sound for sound in sounds if not sound.goes])]
    blocks.append(Block(duration_s, duration_s, []))
    starts = [block.start for block in blocks[1:]]
    for sound in (sound for sound in sounds if sound.goes):
        for n in range(bisect_left(starts, sound.start + _TOUCH_S), len(starts)):
            if blocks[n].end >= sound.end:
                break
            if blocks[n].end < starts[n]:
                blocks[n].removed.append(sound)
    return blocks


def _merged(sounds: Sequence[Sound]) -> Iterator[Block]:
    block = None
    for sound in sounds:
        if block and sound.start < block.end - _TOUCH_S:
            block.end = max(block.end, sound.end)
            block.sounds.append(sound)
            continue
        if block:
            yield block
        block = Block(sound.start, sound.end, [sound])
    if block:
        yield block
