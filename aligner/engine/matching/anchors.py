"""Find where the freely read letters lie in a long text, so that the coarse path needs only a band around them.

Runs of letters that both share are hits. A hit is worth as much as it is rare, and a link between two costs what it
takes to say where the next one lies, so a chain of chance hits is worth nothing.
"""

from math import log
from typing import NamedTuple

import numba
import numpy as np

from aligner.base.threads import map_together
from aligner.engine.matching.emissions import SYMBOLS

_SEEDS = (12, 8, 5)  # letters. The longest fits 63 bits, and the shortest survives when half the letters are wrong.
_MOST_HITS = 16  # of one seed; a commoner one says little
_SCATTER = 0x5851F42D4C957F2D  # an odd multiplier, which spreads seeds over a hash table
_N_SYMBOLS = len(SYMBOLS)
_LETTERS_FOR_THREADS = 10_000
_CORRIDOR = 32  # diagonals, and hits to look back over


class Anchors(NamedTuple):
    """Places that rise in both strings. A `sure` one is in a long, straight run of hits that have no rivals."""

    heard: np.ndarray
    text: np.ndarray
    sure: np.ndarray


def find_anchors(heard: np.ndarray, text: np.ndarray) -> Anchors:
    """Find where letters that the head read recur in the text, in rising order."""
    at_heard, at_text, seeds, rivals = find_hits(heard, text)
    chain = _best_chain(at_heard, at_text, seeds, np.log(len(text) / rivals), len(heard), len(text))
    unique = rivals == 1
    said_twice = np.bincount(at_text[unique], minlength=len(text))[at_text] > 1
    at_heard, at_text = at_heard[chain], at_text[chain]
    drift = np.abs(np.diff(at_heard - at_text, prepend=len(heard), append=len(heard)))
    straight = _n_around((drift > _SEEDS[-1]) | np.append(said_twice[chain], True))[:-1] == 0
    sure = straight & (2 * _n_around(unique[chain]) > _CORRIDOR) & (drift[:-1] + drift[1:] == 0) & unique[chain]
    return Anchors(at_heard, at_text, sure)


def _n_around(marks: np.ndarray) -> np.ndarray:
    """Count the marks that are within a corridor's length of each."""
    so_far = np.pad(marks, (_CORRIDOR + 1, _CORRIDOR)).cumsum()
    return so_far[2 * _CORRIDOR + 1 :] - so_far[: len(marks)]


def find_hits(heard: np.ndarray, text: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each hit's start in what was heard (rising) and in the text, its length, and how often the text has its seed."""
    following = np.empty((_SEEDS[0] + 1, len(text)), np.int32)  # by a seed's length

    def look_up(length: int) -> np.ndarray:
        table, found = np.zeros((2 << len(text).bit_length(), 2), np.int32), np.empty((2, len(heard)), int)
        _look_up(_seeds_of(heard, length), _seeds_of(text, length), table, following[length], found)
        return found

    firsts, counts, lengths = np.zeros((3, len(heard)), int)
    for length, found in zip(_SEEDS, map_together(look_up, _SEEDS, len(text) > _LETTERS_FOR_THREADS), strict=True):
        unknown = np.flatnonzero(counts == 0)  # a shorter seed counts only where no longer one is known
        firsts[unknown], counts[unknown] = found.take(unknown, 1)
        lengths[unknown] = length
    counts[counts > _MOST_HITS] = 0
    at_heard = np.arange(len(heard)).repeat(counts)
    at_text = np.empty_like(at_heard)
    _follow(at_heard, lengths, firsts, following, at_text)
    return at_heard, at_text, lengths[at_heard], counts[at_heard]


@numba.njit(cache=True, nogil=True)
def _follow(
    at_heard: np.ndarray, lengths: np.ndarray, firsts: np.ndarray, following: np.ndarray, at_text: np.ndarray
) -> None:
    """Fill in each hit's place in the text: its seed's first, and then those that follow."""
    for hit, at in enumerate(at_heard):
        is_first = hit == 0 or at_heard[hit - 1] != at
        at_text[hit] = firsts[at] if is_first else following[lengths[at], at_text[hit - 1]]


def _seeds_of(letters: np.ndarray, length: int) -> np.ndarray:
    """Write the seed at each place as a number. Blanks follow the last letter."""
    seeds = np.empty(len(letters), np.int64)
    _write_seeds(np.append(letters, np.zeros(length, int)), length, seeds)
    return seeds


@numba.njit(cache=True, nogil=True)
def _write_seeds(letters: np.ndarray, length: int, seeds: np.ndarray) -> None:
    for at in range(len(seeds)):
        seed = 0
        for letter in letters[at : at + length]:
            seed = seed * _N_SYMBOLS + letter
        seeds[at] = seed


@numba.njit(cache=True, nogil=True)
def _look_up(
    wanted: np.ndarray, known: np.ndarray, table: np.ndarray, following: np.ndarray, found: np.ndarray
) -> None:
    """Fill in the first place and the count of each `wanted` seed among those `known`, as `found` [2, seeds].

    `table` becomes a hash table of first places and counts, and `following` links each place to the next like it.
    """
    mask = len(table) - 1
    for at in range(len(known) - 1, -1, -1):
        slot = (known[at] * _SCATTER >> 32) & mask
        while table[slot, 1] and known[table[slot, 0]] != known[at]:
            slot = (slot + 1) & mask
        following[at], table[slot, 0] = table[slot, 0], at
        table[slot, 1] += 1
    for at in range(len(wanted)):
        slot = (wanted[at] * _SCATTER >> 32) & mask
        while table[slot, 1] and known[table[slot, 0]] != wanted[at]:
            slot = (slot + 1) & mask
        found[0, at], found[1, at] = table[slot, 0], table[slot, 1]


def _best_chain(
    heard: np.ndarray, text: np.ndarray, seeds: np.ndarray, worth: np.ndarray, n_heard: int, n_text: int
) -> np.ndarray:
    """Marks the hits on the best chain. The arrays are made here, since numba is slow to compile that."""
    totals, chain = np.zeros(len(heard) + 1), np.zeros(len(heard), bool)  # hit -1 is the chain's start
    before, older = np.full((2, len(heard)), -1)  # the hit that each follows, and the last one in its corridor
    latest = np.full((n_heard + n_text) // _CORRIDOR + 3, -1)  # by corridor
    best_below = np.full(n_text + 1, -1)  # a Fenwick tree over the text, of hits heard earlier
    _link(heard, text, seeds, worth, n_heard, (before, older, latest, best_below), totals, chain)
    return chain


@numba.njit(cache=True, nogil=True)
def _link(
    heard: np.ndarray,
    text: np.ndarray,
    seeds: np.ndarray,
    worth: np.ndarray,
    n_heard: int,
    links: tuple[np.ndarray, ...],
    totals: np.ndarray,
    chain: np.ndarray,
) -> None:
    """A hit follows a recent one on a nearby diagonal, or leaps from the best one earlier in the text."""
    before, older, latest, best_below = links
    leap, settled, best = log(1.0 + n_heard * (len(best_below) - 1)), 0, -1
    for hit in range(len(heard)):
        while heard[settled] < heard[hit]:
            node = text[settled] + 1
            while node < len(best_below) and totals[settled] > totals[best_below[node]]:
                best_below[node], node = settled, node + (node & -node)
            settled += 1
        node = text[hit]
        while node:
            if totals[best_below[node]] > totals[before[hit]]:
                before[hit] = best_below[node]
            node -= node & -node
        totals[hit] = totals[before[hit]] - leap + worth[hit]
        corridor = (text[hit] - heard[hit] + n_heard) // _CORRIDOR + 1
        for near in range(corridor - 1, corridor + 2):
            other = latest[near]
            for _ in range(_SEEDS[-1]):
                if other < 0:
                    break
                across, down = heard[hit] - heard[other], text[hit] - text[other]
                gain = worth[hit] * min(across, down, _SEEDS[-1]) / _SEEDS[-1]
                if across > 0 and down > 0 and totals[other] + gain > totals[hit]:
                    if across != down or across > seeds[other]:
                        gain -= 1 + 1.5 * log(across * (1.0 + abs(down - across)))
                    if totals[other] + gain > totals[hit]:
                        totals[hit], before[hit] = totals[other] + gain, other
                other = older[other]
        older[hit], latest[corridor] = latest[corridor], hit
        if totals[hit] > totals[best]:
            best = hit
    while best >= 0:
        chain[best], best = True, before[best]
