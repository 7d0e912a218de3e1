"""Keep Python's garbage collector from searching, again and again, the half a million objects that imports make."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_WHILE_STARTING = 200_000  # new objects between collections
_usual: list[tuple[int, ...]] = []


def defer_collections() -> None:
    """Collect seldom until `resume_collections`. This is for a program that owns its process."""
    if not _usual:
        _usual.append(gc.get_threshold())
        gc.set_threshold(_WHILE_STARTING)


def resume_collections() -> None:
    """If collections were deferred, collect as often as before, and only among the objects made from now on."""
    if _usual:
        gc.freeze()
        gc.set_threshold(*_usual.pop())


@contextmanager
def collections_paused() -> Iterator[None]:
    """Collect nothing in the block. Objects that live only as long as it then never lead to a search of all others.

    The block that paused the collector resumes it, so threads whose blocks overlap cannot keep it off for ever.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
