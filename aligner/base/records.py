"""Make and pickle many frozen dataclasses with slots, sooner than Python's own ways do."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import cache
from itertools import repeat
from operator import attrgetter
from typing import Any, TypeVar

R = TypeVar("R")


def records(kind: type[R], n: int, **columns: Iterable[Any]) -> list[R]:
    """Make `n` records, a column at a time. A field with no column gets its default."""
    made = list(map(object.__new__, repeat(kind, n)))
    for name, default, assign in _slots(kind):  # type: ignore[arg-type]
        deque(map(assign, made, columns[name] if name in columns else repeat(default)), 0)
    return made


def values_of(record: Any) -> tuple[Any, ...]:
    """Give the arguments that would make the record again, as its `__reduce__` needs them."""
    return _getter(record.__match_args__)(record)


@cache
def _slots(kind: type) -> list[tuple[str, Any, Callable[[Any, Any], None]]]:
    return [(field.name, field.default, getattr(kind, field.name).__set__) for field in fields(kind)]


@cache
def _getter(names: tuple[str, ...]) -> Callable[[Any], tuple[Any, ...]]:
    return attrgetter(*names)
