"""The errors that a user can cause. Each message is one line that names the file and the cause.

A message names an option as Python spells it, in backticks. The command line shows that as a flag, with `as_flags`.
"""

import re

_OPTION = re.compile(r'`([a-z_]+)=(?:"([^"`]*)"|(\d*))`')
_ADVICE_ON_ARGUMENTS = re.compile(r"; (are the arguments swapped\?|`align batch` takes).*")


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
    """Name an option in a message: `tier=` or `device="cpu"`."""
    if value is None:
        return f"`{name}=`"
    return f'`{name}="{value}"`' if isinstance(value, str) else f"`{name}={value}`"


def as_flags(message: str) -> str:
    """Spell a message's options as the command line does: --tier or --device cpu."""
    return _OPTION.sub(lambda found: f"--{found[1].replace('_', '-')} {found[2] or found[3]}".strip(), message)


def without_advice_on_arguments(message: str) -> str:
    """Drop a reader's advice on the command's arguments, for a file that an option or a batch named."""
    return _ADVICE_ON_ARGUMENTS.sub("", message)


def installing(extra: str) -> str:
    """Give the command that adds an extra, however the package itself was installed."""
    return f'pip install "wavefront-aligner[{extra}]"'
