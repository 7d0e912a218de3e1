"""Remember a function's answers for the words of a text."""

from collections.abc import Callable
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")
_MOST = 1 << 16


class Memo(dict[K, V]):
    """`memo[key]` is `function(key)`. It starts afresh when full, since keeping an order of use slows every look-up."""

    def __init__(self, function: Callable[[K], V]) -> None:
        self._function = function

    def __missing__(self, key: K) -> V:
        if len(self) >= _MOST:
            self.clear()
        value = self[key] = self._function(key)
        return value
