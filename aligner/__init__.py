"""Say when each word of a transcript is spoken."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from aligner.errors import AlignerError
from aligner.version import VERSION

if TYPE_CHECKING:
    from aligner.interop.patch import patch_whisper
    from aligner.pipeline import Aligner, align
    from aligner.result import Alignment

__version__ = VERSION
__all__ = ["Aligner", "AlignerError", "Alignment", "align", "patch_whisper"]

# Loaded on first use, so that `align --help` and the kernel layer pay for neither torch nor Whisper.
_HOMES = {"Aligner": "pipeline", "align": "pipeline", "Alignment": "result", "patch_whisper": "interop.patch"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'aligner' has no attribute {name!r}")
    return getattr(import_module(f"aligner.{_HOMES[name]}"), name)
