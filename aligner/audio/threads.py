"""Share a pass over many samples between threads. Memory bounds it, and one core gets little of the bandwidth."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

T = TypeVar("T")
_SAMPLES_A_THREAD = 1 << 21
_MOST_THREADS = 8


def in_parts(work: Callable[[slice], T], n_items: int, n_samples: int) -> list[T]:
    """The results of `work` on consecutive parts of `n_items`, which hold `n_samples` in all."""
    n_parts = min(n_items, n_samples // _SAMPLES_A_THREAD, _MOST_THREADS)
    if n_parts < 2 or (n_parts := min(n_parts, os.cpu_count() or 1)) < 2:
        return [work(slice(0, n_items))]
    edges = [n_items * part // n_parts for part in range(n_parts + 1)]
    with ThreadPoolExecutor(n_parts) as pool:
        return list(pool.map(work, [slice(*ends) for ends in pairwise(edges)]))
