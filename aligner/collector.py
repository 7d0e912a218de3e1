"""Make Python's cycle collector wait while a GPU is being fed.

Every word makes several small objects and no cycle. Their number alone sets off a full collection, which walks all of
torch's objects too, and that takes longer than a GPU needs to encode an hour.
"""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_PATIENCE = 500_000  # new objects. The collector still runs, so that other threads' garbage stays bounded.
_lock = threading.Lock()
_usual: list[tuple[int, int, int]] = []  # the thresholds that each open block found


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """Blocks may overlap, in any threads. The last one to end restores the thresholds."""
    with _lock:
        _usual.append(found := gc.get_threshold())
        if 0 < found[0] < _PATIENCE:
            gc.set_threshold(_PATIENCE)
    try:
        yield
    finally:
        with _lock:
            gc.set_threshold(*_usual.pop())
