"""Keep Python's garbage collector from searching, again and again, the half a million objects that imports make."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_WHILE_STARTING = 200_000  # new objects between collections
_AFTER_STARTING = 20_000  # a batch makes dozens for each item, and few of them are in cycles


def defer_collections() -> None:
    """Collect seldom until `resume_collections`. This is for a program that owns its process."""
    gc.set_threshold(_WHILE_STARTING)


def resume_collections() -> None:
    """If collections were deferred, collect more often, and only among the objects made from now on."""
    if gc.get_threshold()[0] == _WHILE_STARTING:
        gc.freeze()
        gc.set_threshold(_AFTER_STARTING)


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
