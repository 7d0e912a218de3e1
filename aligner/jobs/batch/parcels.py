"""Hand a batch's items to the pool in parcels, far enough ahead of the model and no further."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from aligner.audio.source import SAMPLE_RATE
from aligner.base import machine
from aligner.base.child import ChildDied
from aligner.base.pool import Pool
from aligner.corpus.items import Item
from aligner.jobs.batch.outcome import Outcome
from aligner.jobs.batch.steps import PARCEL_S, Aligned, Due

FEWEST_FOR_CHILDREN = 128  # items; threads decode fewer while PyTorch is imported
_FEWEST_CORES = 4  # for children
_MOST_HANDS = 32
_PARCEL = 32  # items
_SPARE_PARCELS = 32  # beyond the next group
_AHEAD_FOR_A_HAND = 32  # parcels, which is more than one decodes while a model starts
_PARCEL_BYTES = PARCEL_S * SAMPLE_RATE * 4
_ENCODED_BYTES = _PARCEL_BYTES // 4  # of a parcel, if its items come with their sound
_MOST_AHEAD_BYTES = 8 << 30
_CRASHED = "the process that was {} it crashed or was killed"


@dataclass(frozen=True)
class Plan:
    """How many threads or children work beside the model, and how many parcels they prepare ahead of it."""

    n_hands: int
    in_children: bool
    n_ahead: int

    @classmethod
    def of(cls, device: str, has_many_items: bool) -> "Plan":
        """A GPU leaves the cores free, and catches up with all that is decoded while it starts. A CPU does neither.

        Children give way to the model's process, so each core may have one.
        """
        n_cores = machine.n_cores()
        in_children = has_many_items and n_cores >= _FEWEST_CORES
        if not machine.may_use_gpu(device):
            n_hands = min(max(1, n_cores // 4), _MOST_HANDS)
            return cls(n_hands, in_children, n_hands)
        n_hands = min(n_cores if in_children else max(1, n_cores - 1), _MOST_HANDS)
        n_ahead = min(machine.memory_bytes() // 8, _MOST_AHEAD_BYTES) // _PARCEL_BYTES
        return cls(n_hands, in_children, max(1, min(n_ahead, _AHEAD_FOR_A_HAND * n_hands)))


class _Parcel(NamedTuple):
    contents: Sequence[Any]
    reply: Future[Any]
    is_retry: bool = False


class Preparing:
    """Yields each item with its outcome or opened, in order. The pool starts on them before the first is asked for."""

    def __init__(self, items: Iterator[Item], pool: Pool, n_ahead: int) -> None:
        self._items, self._pool, self._n_ahead = items, pool, n_ahead
        self._most_ahead = n_ahead
        self._size = _PARCEL
        self._n_bytes = 0  # of sound that the parcels' items hold themselves
        self._parcels: deque[_Parcel] = deque()
        self._fill()

    def __iter__(self) -> Iterator[tuple[Item, Outcome | Due]]:
        while self._parcels:
            items, reply, is_retry = self._parcels.popleft()
            try:
                prepared = reply.result()
            except ChildDied:
                if not is_retry:
                    self._put_back(items, 1, is_retry=True)
                    continue
                prepared = [Outcome.failure(items[0], _CRASHED.format("reading"))]
            if rest := items[len(prepared) :]:
                self._size = len(prepared)
                self._put_back(rest, self._size)
            elif 2 * sum(one.held_s for one in prepared if isinstance(one, Due)) < PARCEL_S:
                self._size = min(_PARCEL, max(self._size, 2 * len(items)))
            self._n_bytes -= n_bytes(items[: len(prepared)])
            self._fill()
            yield from zip(items, prepared, strict=False)

    def keep_ahead(self, n_items: int) -> None:
        """From now on, prepare little more than so many items ahead. Only a model that is starting needs more."""
        self._n_ahead = min(self._most_ahead, n_items // self._size + _SPARE_PARCELS)

    def _fill(self) -> None:
        while len(self._parcels) < self._n_ahead and self._n_bytes < self._n_ahead * _ENCODED_BYTES:
            if not (items := take(self._items, self._size, _ENCODED_BYTES)):
                return
            self._n_bytes += n_bytes(items)
            self._parcels.append(_Parcel(items, self._pool.submit("prepare", items)))

    def _put_back(self, items: Sequence[Item], size: int, is_retry: bool = False) -> None:
        """Have these items prepared before all others, in parcels of that size."""
        again = [_Parcel(own, self._pool.submit("prepare", own, urgent=True), is_retry) for own in _cut(items, size)]
        self._parcels.extendleft(reversed(again))


class Saving:
    """The outcomes of a group's items, while the pool saves the results among them."""

    def __init__(self, entries: Sequence[Outcome | Aligned], pool: Pool) -> None:
        self._pool = pool
        self._known = [entry if isinstance(entry, Outcome) else None for entry in entries]
        self._parcels = self._submit([entry for entry in entries if isinstance(entry, Aligned)], _PARCEL)

    @property
    def is_done(self) -> bool:
        return all(parcel.reply.done() for parcel in self._parcels)

    def __iter__(self) -> Iterator[Outcome]:
        saved = self._outcomes(self._parcels)
        return (outcome or next(saved) for outcome in self._known)

    def _submit(self, results: Sequence[Aligned], size: int, is_retry: bool = False) -> list[_Parcel]:
        return [_Parcel(own, self._pool.submit("save", own, urgent=True), is_retry) for own in _cut(results, size)]

    def _outcomes(self, parcels: list[_Parcel]) -> Iterator[Outcome]:
        for results, reply, is_retry in parcels:
            if not isinstance(reply.exception(), ChildDied):
                yield from reply.result()
            elif is_retry:
                yield Outcome.failure(results[0].item, _CRASHED.format("saving"))
            else:
                yield from self._outcomes(self._submit(results, 1, is_retry=True))


def take(items: Iterator[Item], most_items: int, most_bytes: int) -> list[Item]:
    """Take the next items, until they are so many or hold so much sound."""
    taken: list[Item] = []
    for item in islice(items, most_items):
        taken.append(item)
        most_bytes -= len(item.sound or b"")
        if most_bytes <= 0:
            break
    return taken


def n_bytes(items: Sequence[Item]) -> int:
    return sum(len(item.sound) for item in items if item.sound)


def _cut(contents: Sequence[Any], size: int) -> Iterator[Sequence[Any]]:
    return (contents[at : at + size] for at in range(0, len(contents), size))
