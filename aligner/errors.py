"""The errors that a user can cause. Each message is one line that names the file and the cause.

A message names an option through `option`, so that it reads `tier=` in Python and `--tier` on the command line.
"""

from collections.abc import Iterator
from contextlib import contextmanager

# For the whole process, and not a context variable, because messages are also made in the threads that decode audio.
_on_command_line = False


class AlignerError(Exception):
    """Base of every error that bad input, a missing model or an unwritable output raises."""


class AudioError(AlignerError):
    """The recording cannot be read."""


class TranscriptError(AlignerError):
    """The transcript cannot be read, or holds nothing to align."""


class ModelError(AlignerError):
    """The model, its calibration, the language or the device cannot be used."""


class OutputError(AlignerError):
    """A result cannot be written or read back."""


def option(name: str, value: str | int | None = None) -> str:
    """An option as the caller types it: `device="cpu"` or `--device cpu`. Call it when the message is made."""
    if _on_command_line:
        return f"--{name.replace('_', '-')}" + ("" if value is None else f" {value}")
    return f"{name}=" + ("" if value is None else f'"{value}"' if isinstance(value, str) else str(value))


def installing(extra: str) -> str:
    """It adds the extra however the package itself was installed."""
    return f'pip install "wavefront-aligner[{extra}]"'


def advice(*, python: str, command_line: str) -> str:
    """For advice that differs by more than an option's spelling."""
    return command_line if _on_command_line else python


@contextmanager
def naming_flags(flags: bool = True) -> Iterator[None]:
    """While the `align` program runs, messages name its flags. The server's clients have none."""
    global _on_command_line
    before, _on_command_line = _on_command_line, flags
    try:
        yield
    finally:
        _on_command_line = before
