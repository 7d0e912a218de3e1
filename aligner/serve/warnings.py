"""Gives each client the warnings about its own input, which the command would print."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from aligner.audio.damage import UNNAMED
from aligner.result import Alignment

_own: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """The list fills with what is logged by this task, and by the threads that work for it."""
    logging.getLogger("aligner").addFilter(_collect)
    token = _own.set(found := list[str]())
    try:
        yield found
    finally:
        _own.reset(token)


def with_those_of(result: Alignment, logged: list[str]) -> list[str]:
    """Add the result's own warnings, since what is logged in a shared batch reaches none of its clients."""
    named = [warning.replace(UNNAMED, str(result.audio), 1) for warning in result.warnings]
    return logged + [warning for warning in named if not any(each.startswith(warning) for each in logged)]


def _collect(record: logging.LogRecord) -> bool:
    found = _own.get()
    if found is not None and record.levelno >= logging.WARNING and record.getMessage() not in found:
        found.append(record.getMessage())
    return True
