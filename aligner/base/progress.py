"""Progress bars on standard error. They appear only when the work turns out to be long."""

from collections.abc import Iterable
from typing import Any, TypeVar

from tqdm import tqdm

T = TypeVar("T")
_LOOK: dict[str, Any] = {"delay": 1.0, "leave": False, "bar_format": "{desc} {percentage:3.0f}%|{bar}| {remaining}"}


def bar(title: str, total: float | None, shown: bool) -> tqdm:
    return tqdm(desc=title, total=total, disable=not shown, **_LOOK)


def track(items: Iterable[T], title: str, shown: bool, total: int | None = None) -> Iterable[T]:
    return tqdm(items, desc=title, total=total, disable=not shown, **_LOOK)
