"""Frozen tables, with an array for each column."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numba
import numpy as np


@dataclass(frozen=True)
class Table:
    """Every array field is a column. Other fields describe the whole table."""

    def __len__(self) -> int:
        return len(next(value for value in vars(self).values() if isinstance(value, np.ndarray)))

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        if isinstance(rows, slice):
            return replace(self, **{name: column[rows] for name, column in self._columns().items()})
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows  # `take` is several times as fast as indexing
        return replace(self, **{name: column.take(rows, 0) for name, column in self._columns().items()})

    def __add__(self, other: Self) -> Self:
        joined: dict[str, Any] = {name: np.concatenate([x, vars(other)[name]]) for name, x in self._columns().items()}
        return replace(self, **joined)

    def _columns(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}


def objects(values: Sequence[Any]) -> np.ndarray:
    """A column of Python objects, even if they are tuples."""
    return np.fromiter(values, object, len(values))


def runs(marks: np.ndarray) -> np.ndarray:
    """[runs, 2]: where each run of true values starts, and one past its end."""
    return np.flatnonzero(np.diff(marks, prepend=False, append=False)).reshape(-1, 2)


def runs_within(marks: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """As `runs`, but each ends with its group of rows."""
    joined = np.append(marks[:-1] & marks[1:] & (np.diff(groups) == 0), False)[: len(marks)]
    return np.column_stack([np.flatnonzero(marks & ~np.roll(joined, 1)), np.flatnonzero(marks & ~joined) + 1])


def sums(values: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """The sum of the values in each of the `spans` [spans, 2], as float64."""
    totals = np.empty(len(spans))
    _add_up(np.ascontiguousarray(values, bool if values.dtype == bool else float), _inside(spans, len(values)), totals)
    return totals


def covered(spans: np.ndarray, size: int) -> np.ndarray:
    """[size]: true inside any of the `spans` [spans, 2]."""
    marks = np.zeros(size, bool)
    _mark(marks, _inside(spans, size))
    return marks


def stretches(marks: np.ndarray, walls: np.ndarray, bridge: float) -> np.ndarray:
    """As `runs` outside the walls, joined across gaps that are shorter than `bridge` and hold no wall."""
    edges = runs(marks & ~walls).ravel()
    gaps = edges[1:-1].reshape(-1, 2)
    apart = (gaps[:, 1] - gaps[:, 0] >= bridge) | (sums(walls, gaps) > 0)
    return np.concatenate([edges[:1], gaps[apart].ravel(), edges[-1:]]).reshape(-1, 2)


def indices(spans: np.ndarray) -> np.ndarray:
    """The numbers in each of the `spans` [spans, 2], end to end."""
    lengths = spans[:, 1] - spans[:, 0]
    return np.repeat(spans[:, 1] - lengths.cumsum(), lengths) + np.arange(lengths.sum())


def _inside(spans: np.ndarray, size: int) -> np.ndarray:
    return np.ascontiguousarray(spans.clip(0, size))


@numba.njit(cache=True, nogil=True, fastmath={"reassoc"})
def _add_up(values: np.ndarray, spans: np.ndarray, totals: np.ndarray) -> None:
    for i in range(len(spans)):
        own, total = values[spans[i, 0] : spans[i, 1]], 0
        for at in range(len(own)):
            total += own[at]
        totals[i] = total


@numba.njit(cache=True, nogil=True)
def _mark(marks: np.ndarray, spans: np.ndarray) -> None:
    for i in range(len(spans)):
        own = marks[spans[i, 0] : spans[i, 1]]
        for at in range(len(own)):
            own[at] = True
