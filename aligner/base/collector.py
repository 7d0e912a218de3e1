"""Keep Python's garbage collector from searching, again and again, the half a million objects that imports make."""

import gc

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
