"""Frozen tables, with an array for each column."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import repeat
from typing import Any, Self, TypeVar

import numpy as np

R = TypeVar("R")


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


def records(kind: type[R], n: int, **columns: Iterable[Any]) -> list[R]:
    """Frozen dataclasses with slots. Filled a column at a time, they are made sooner than by their constructor."""
    made = list(map(object.__new__, repeat(kind, n)))
    for field in fields(kind):  # type: ignore[arg-type]
        values = repeat(field.default) if field.name not in columns else columns[field.name]
        deque(map(getattr(kind, field.name).__set__, made, values), maxlen=0)
    return made


def runs(marks: np.ndarray) -> np.ndarray:
    """[runs, 2]: where each run of true values starts, and one past its end."""
    return np.flatnonzero(np.diff(marks, prepend=False, append=False)).reshape(-1, 2)


def runs_within(marks: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """As `runs`, but each ends with its group of rows."""
    joined = np.append(marks[:-1] & marks[1:] & (np.diff(groups) == 0), False)[: len(marks)]
    return np.column_stack([np.flatnonzero(marks & ~np.roll(joined, 1)), np.flatnonzero(marks & ~joined) + 1])


def sums(values: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """The sum of the values in each of the `spans` [spans, 2], as float64. It is fastest if they are in order."""
    spans, dtype = spans.clip(0, len(values)), np.int32 if values.dtype == bool else float
    totals = np.add.reduceat(np.append(values, False), spans.ravel(), dtype=dtype)[::2]
    return np.where(spans[:, 0] < spans[:, 1], totals, 0.0)


def covered(spans: np.ndarray, size: int) -> np.ndarray:
    """[size]: true inside any of the `spans` [spans, 2]."""
    # In order of their starts, and with no edge before an earlier one, spans and gaps take turns.
    edges = np.maximum.accumulate(spans[np.argsort(spans[:, 0], kind="stable")].ravel()).clip(0, size)
    return np.repeat(np.arange(len(edges) + 1) % 2 == 1, np.diff(edges, prepend=0, append=size))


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
