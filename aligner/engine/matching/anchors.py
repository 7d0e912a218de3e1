"""Find where the freely read letters lie in a long text, so that the coarse path needs only a band around them.

Runs of letters that both share are hits. A hit is worth as much as it is rare, and a link between two costs what it
takes to say where the next one lies, so a chain of chance hits is worth nothing.
"""

from math import log
from typing import NamedTuple

import numba
import numpy as np

from aligner.engine.matching.emissions import SYMBOLS
from aligner.engine.table import sums

_SEEDS = (12, 8, 5)  # letters. The longest fits 63 bits, and the shortest survives when half the letters are wrong.
_MOST_HITS = 16  # of one seed; a commoner one says little
_SCATTER = 0x5851F42D4C957F2D  # an odd multiplier, which spreads seeds over a hash table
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
    around = np.arange(len(at_text))[:, None] + np.array([-_CORRIDOR, _CORRIDOR + 1])
    straight = sums((drift > _SEEDS[-1]) | np.append(said_twice[chain], True), around) == 0
    sure = straight & (2 * sums(unique[chain], around) > _CORRIDOR) & (drift[:-1] + drift[1:] == 0) & unique[chain]
    return Anchors(at_heard, at_text, sure)


def find_hits(heard: np.ndarray, text: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each hit's start in what was heard (rising) and in the text, its length, and how often the text has its seed."""
    found = np.zeros((3, len(heard)), int)
    firsts, counts, seeds = found
    following = np.empty((_SEEDS[0] + 1, len(text)), np.int32)
    wanted, known = _longest_seeds(heard), _longest_seeds(text)
    for seed in _SEEDS:
        unit = len(SYMBOLS) ** (_SEEDS[0] - seed)
        table = np.zeros((2 << len(text).bit_length(), 2), np.int32)
        _look_up(wanted // unit, known // unit, seed, table, following[seed], found)
    counts[counts > _MOST_HITS] = 0
    at_heard, rows = np.arange(len(heard)).repeat(counts), np.flatnonzero(counts)
    at_text, hits, places = np.empty_like(at_heard), (counts.cumsum() - counts)[rows], firsts[rows]
    for n_done in range(1, counts.max(initial=0) + 1):
        at_text[hits] = places
        more = np.flatnonzero(counts[rows] > n_done)
        rows = rows[more]
        hits, places = hits[more] + 1, following[seeds[rows], places[more]]
    return at_heard, at_text, seeds[at_heard], counts[at_heard]


def _longest_seeds(letters: np.ndarray) -> np.ndarray:
    """Write the longest seed at each place as a number. Blanks follow the last letter."""
    padded, seeds = np.append(letters, np.zeros(_SEEDS[0], int)), np.zeros(len(letters), np.int64)
    for shift in range(_SEEDS[0]):
        seeds *= len(SYMBOLS)
        seeds += padded[shift : shift + len(letters)]
    return seeds


@numba.njit(cache=True, nogil=True)
def _look_up(
    wanted: np.ndarray, known: np.ndarray, seed: int, table: np.ndarray, following: np.ndarray, found: np.ndarray
) -> None:
    """Fill in the first place, the count and the length of each `wanted` seed that is `known` and not yet `found`.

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
        if found[1, at]:
            continue
        slot = (wanted[at] * _SCATTER >> 32) & mask
        while table[slot, 1] and known[table[slot, 0]] != wanted[at]:
            slot = (slot + 1) & mask
        found[0, at], found[1, at], found[2, at] = table[slot, 0], table[slot, 1], seed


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
