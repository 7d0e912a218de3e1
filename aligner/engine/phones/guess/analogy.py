"""Rewrite one sequence as another by analogy with examples, such as letters as phones.

It is a joint-sequence model: each item of the source stands for up to two of the target, and an n-gram model with
Witten-Bell smoothing scores the sequence of these pairs.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import chain
from typing import Generic, NamedTuple, TypeVar

import numba
import numpy as np

T = TypeVar("T", bound=Hashable)
_MOST_SOURCES, _LONGEST = 512, 40  # kinds of item, and items in an example
_PASSES, _MOST_FOR_PASSES = 6, 10_000
_UNEVEN = 0.3  # the weight of an item that stands for none or two, beside one that stands for one
_BEAM, _MOST_CHOICES = 12, 24
_MIX = np.uint64(0x9E3779B97F4A7C15)


class _Counts(NamedTuple):
    """How often each key occurs."""

    keys: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, keys: np.ndarray) -> "_Counts":
        return cls(*np.unique(keys, return_counts=True))

    def at(self, keys: np.ndarray) -> np.ndarray:
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == keys, self.counts[places], 0)


class Analogy(Generic[T]):
    def __init__(self, examples: Sequence[tuple[Sequence[Hashable], Sequence[T]]], order: int) -> None:
        """`order` is the n of the n-grams."""
        usual = Counter(chain.from_iterable(source for source, _ in examples)).most_common(_MOST_SOURCES)
        self._sources = {item: number for number, (item, _) in enumerate(usual)}
        known = set(self._sources)
        examples = [(a, b) for a, b in examples if 0 < len(b) <= 2 * len(a) <= 2 * _LONGEST and known.issuperset(a)]
        self._choices: dict[int, list[int]] = {}  # for each source item its pairs, which count from 1
        self._written: list[tuple[T, ...]] = [()]  # each pair's target items. Pair 0 is the edge of an example
        self._levels: list[tuple[_Counts, _Counts, _Counts]] = []  # n-grams; contexts; kinds of pair after a context
        if examples:
            self._count(self._pair_off(examples), order)

    def rewrite(self, source: Sequence[Hashable]) -> list[tuple[tuple[T, ...], float]]:
        """The likeliest targets first, each with its cost in nats. None if an item was in no example."""
        choices = [self._choices.get(self._sources.get(item, -1)) for item in source]
        if not choices or not all(choices):
            return []
        paths, costs = np.zeros((1, len(self._levels)), np.uint64), np.zeros(1)
        for own in (*choices, [0]):
            pairs = np.array(own, np.uint64)
            totals = (costs[:, None] - np.log(self._probabilities(paths, pairs))).ravel()
            best = np.argsort(totals, kind="stable")[:_BEAM]
            paths, costs = np.column_stack([paths[best // len(pairs)], pairs[best % len(pairs)]]), totals[best]
        found: dict[tuple[T, ...], float] = {}
        for path, cost in zip(paths.tolist(), costs.tolist(), strict=True):
            if target := tuple(chain.from_iterable(self._written[pair] for pair in path)):
                found.setdefault(target, cost)
        return list(found.items())

    def _probabilities(self, paths: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """[paths, pairs]: that each pair follows each path."""
        probs, context = np.full((len(paths), len(pairs)), 1 / len(self._written)), np.zeros((len(paths), 1), np.uint64)
        for back, (grams, contexts, kinds) in enumerate(self._levels, 1):
            spare = 3 * kinds.at(context).clip(1)
            probs = (grams.at(_extended(context, pairs)) + spare * probs) / (contexts.at(context) + spare)
            context = _extended(context, paths[:, -back, None])
        return probs

    def _pair_off(self, examples: Sequence[tuple[Sequence[Hashable], Sequence[T]]]) -> list[np.ndarray]:
        """Find what each source item stands for, by expectation maximisation. Gives the pairs and examples' ends."""
        targets = [item for _, target in examples for item in target]
        items = list(dict.fromkeys(targets))
        numbers = {item: number for number, item in enumerate(items)}
        ones = np.array([numbers[item] for item in targets])
        doubles, twos = np.unique(len(items) * np.roll(ones, 1) + ones, return_inverse=True)
        chunks = [(), *((item,) for item in items), *((items[x // len(items)], items[x % len(items)]) for x in doubles)]
        ending = np.column_stack([0 * ones, 1 + ones, 1 + len(items) + twos])
        sources = np.array([self._sources[item] for source, _ in examples for item in source])
        bounds = np.cumsum([(0, 0), *((len(source), len(target)) for source, target in examples)], 0)

        weights = np.array([1.0 if len(chunk) == 1 else _UNEVEN for chunk in chunks])
        probs, chosen = np.ones((len(self._sources), len(chunks))), np.zeros_like(sources)
        for stride in [1 + len(examples) // _MOST_FOR_PASSES] * _PASSES + [1]:
            counts = np.full_like(probs, 1e-6)
            _expect(sources, ending, bounds, stride, probs * weights, counts, chosen)
            probs = counts / counts.sum(1, keepdims=True)
        keys, pairs, often = np.unique(sources * len(chunks) + chosen, return_inverse=True, return_counts=True)
        self._written += [chunks[key % len(chunks)] for key in keys]
        for pair in np.argsort(-often, kind="stable").tolist():
            if len(own := self._choices.setdefault(int(keys[pair]) // len(chunks), [])) < _MOST_CHOICES:
                own.append(pair + 1)
        return [pairs + 1, bounds[1:, 0]]

    def _count(self, paired: list[np.ndarray], order: int) -> None:
        pairs = np.insert(paired[0], paired[1], 0).astype(np.uint64)
        context, inside = np.zeros_like(pairs), np.ones(len(pairs), bool)
        for back in range(1, order + 1):
            keys, firsts, counts = np.unique(_extended(context, pairs), return_index=True, return_counts=True)
            self._levels.append((_Counts(keys, counts), _Counts.of(context), _Counts.of(context[firsts])))
            inside &= np.roll(pairs, back) != 0
            context = _extended(context, np.roll(pairs, back) * inside)


def _extended(keys: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Hash one more pair into each key."""
    mixed = (keys + pairs + np.uint64(1)) * _MIX
    return mixed ^ (mixed >> np.uint64(29))


@numba.njit(cache=True, nogil=True)
def _expect(
    sources: np.ndarray,
    ending: np.ndarray,
    bounds: np.ndarray,
    stride: int,
    probs: np.ndarray,
    counts: np.ndarray,
    chosen: np.ndarray,
) -> None:
    """Add every `stride`th example's expected pairs to `counts`, and put a likely chunk for each item in `chosen`.

    `ending` [target items, 3] has the chunks of none, one and two items that end with each.
    """
    for example in range(0, len(bounds) - 1, stride):
        first, offset = bounds[example, 0], bounds[example, 1] - 1
        n, m = bounds[example + 1, 0] - first, bounds[example + 1, 1] - offset - 1
        forward, backward = np.zeros((n + 1, m + 1)), np.zeros((n + 1, m + 1))
        forward[0, 0] = backward[n, m] = 1
        for i in range(n):
            for j in range(m + 1):
                for size in range(min(j, 2) + 1):
                    forward[i + 1, j] += forward[i, j - size] * probs[sources[first + i], ending[offset + j, size]]
        if forward[n, m] == 0:
            continue
        at = m
        for i in range(n - 1, -1, -1):
            item, best, taken = sources[first + i], -1.0, 0
            for j in range(m + 1):
                for size in range(min(j, 2) + 1):
                    chunk = ending[offset + j, size]
                    onward = probs[item, chunk] * backward[i + 1, j]
                    backward[i, j - size] += onward
                    counts[item, chunk] += forward[i, j - size] * onward / forward[n, m]
                    if j == at and forward[i, j - size] * probs[item, chunk] > best:
                        best, taken = forward[i, j - size] * probs[item, chunk], size
            chosen[first + i] = ending[offset + at, taken]
            at -= taken
