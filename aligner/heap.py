"""Hand freed memory back to the system during long work.

Tables of ever new sizes leave holes in glibc's heap between what torch's kernels keep, and it holds on to them.
"""

import ctypes
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
_EVERY_S = 10.0  # the pages have to be fetched again, which takes time
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def trimming(items: Iterable[T]) -> Iterator[T]:
    due = time.monotonic() + _EVERY_S
    for item in items:
        if _trim and time.monotonic() > due:
            _trim(ctypes.c_size_t(0))
            due = time.monotonic() + _EVERY_S
        yield item
