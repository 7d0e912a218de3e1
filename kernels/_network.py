"""Comparator networks that select the median."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple


class Comparator(NamedTuple):
    """Puts the smaller of two wires on `low` and the larger on `high`. A result nobody reads is not kept."""

    low: int
    high: int
    keeps_low: bool
    keeps_high: bool


@cache
def median_network(width: int) -> tuple[Comparator, ...]:
    """The part of a sorting network that decides wire `width // 2`."""
    needed = {width // 2}
    kept = []
    for low, high in reversed(list(_sort(0, 1 << (width - 1).bit_length()))):
        # Wires past the width stand for +inf, which no comparator moves.
        if high < width and (low in needed or high in needed):
            kept.append(Comparator(low, high, low in needed, high in needed))
            needed |= {low, high}
    return tuple(reversed(kept))


def _sort(first: int, count: int) -> Iterator[tuple[int, int]]:
    """Batcher's odd-even merge sort, for a number of wires that is a power of two."""
    if count > 1:
        yield from _sort(first, count // 2)
        yield from _sort(first + count // 2, count // 2)
        yield from _merge(range(first, first + count))


def _merge(wires: range) -> Iterator[tuple[int, int]]:
    """Sorts wires whose two halves are sorted."""
    if len(wires) == 2:
        yield wires[0], wires[1]
    else:
        yield from _merge(wires[::2])
        yield from _merge(wires[1::2])
        yield from zip(wires[1:-1:2], wires[2::2], strict=True)
