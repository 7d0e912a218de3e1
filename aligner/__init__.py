"""Say when each word of a transcript is spoken."""

from importlib import import_module

from aligner.errors import AlignerError
from aligner.version import VERSION

# Importing `typing` would add to the time before the `align` program can handle Ctrl-C.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from aligner.api import Aligner, align
    from aligner.jobs.cut.changes import Change
    from aligner.jobs.cut.run import Cut, cut
    from aligner.result import Alignment, Filler, Line, Phone, Untranscribed, Word
    from aligner.tasks.patch_whisper.patch import patch_whisper
    from aligner.tasks.sync.synced import Synced

__version__ = VERSION
__all__ = [
    "Aligner",
    "AlignerError",
    "Alignment",
    "Change",
    "Cut",
    "Filler",
    "Line",
    "Phone",
    "Synced",
    "Untranscribed",
    "Word",
    "align",
    "cut",
    "patch_whisper",
]

# Loaded on first use, so that `align --help` and the kernel layer pay for neither torch nor Whisper.
_HOMES = {
    **dict.fromkeys(("Aligner", "align"), "api"),
    **dict.fromkeys(("Alignment", "Filler", "Line", "Phone", "Untranscribed", "Word"), "result"),
    **dict.fromkeys(("Cut", "cut"), "jobs.cut.run"),
    "Change": "jobs.cut.changes",
    "Synced": "tasks.sync.synced",
    "patch_whisper": "tasks.patch_whisper.patch",
}


def __getattr__(name: str) -> "Any":
    if name not in _HOMES:
        raise AttributeError(f"module 'aligner' has no attribute {name!r}")
    return getattr(import_module(f"aligner.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
