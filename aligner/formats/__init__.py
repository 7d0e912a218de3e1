"""One writer for each output format, each imported on first use.

A writer is a function `(alignment, request) -> str | bytes`. It touches no output file.
"""

import math
import os
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, TypeAlias

from aligner.errors import OutputError, option
from aligner.runtime.files import StrPath, check_writable, write_atomically

if TYPE_CHECKING:
    from numpy import ndarray
    from torch import Tensor

    from aligner.audio.read import Recording
    from aligner.result import Alignment

# A path, samples, or a recording that is already open, which can be one channel of a file.
Audio: TypeAlias = "StrPath | ndarray | Tensor | Recording | None"

# Name: (extension, "module.function"). An extension stands for the first format that has it.
FORMATS = {
    "json": (".json", "native.render"),
    "whisper": (".json", "whisper.render"),
    "tsv": (".tsv", "tables.tsv"),
    "csv": (".csv", "tables.csv"),
    "srt": (".srt", "subtitles.srt.render"),
    "vtt": (".vtt", "subtitles.vtt.render"),
    "ass": (".ass", "subtitles.ass.render"),
    "lrc": (".lrc", "subtitles.lrc.render"),
    "textgrid": (".TextGrid", "textgrid.render"),
    "ctm": (".ctm", "tables.ctm"),
    "audacity": (".txt", "tables.audacity"),
    "html": (".html", "page.build.render"),
    "png": (".png", "picture.render"),
    "table": (".txt", "tables.readable"),
}


@dataclass(frozen=True)
class Subtitles:
    """How text is cut into cues. `max_chars` is for one line; None picks what suits the language."""

    max_chars: int | None = None
    max_lines: int = 2
    max_seconds: float = 7.0
    word_cues: bool = False
    fps: float | None = None
    drop_notes: bool = False

    def __post_init__(self) -> None:
        for name in ("max_chars", "max_lines", "max_seconds"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise OutputError(f"{name} must be more than zero, not {value}")
        if self.fps is not None and not 1 <= self.fps <= 1000:
            raise OutputError(f"fps must be from 1 to 1000, not {self.fps}")


@dataclass(frozen=True)
class Request:
    """What a writer needs besides the result. `name` is what errors and warnings call the output."""

    name: str
    audio: Audio = None
    subtitles: Subtitles = Subtitles()
    sample_rate: int | None = None  # of `audio`, if that is samples


def extension_of(format: str) -> str:
    return FORMATS[format][0]


def is_subtitles(format: str) -> bool:
    return FORMATS[format][1].startswith("subtitles.")


def named_by(path: StrPath) -> str | None:
    """The format that the extension of `path` stands for, in any case."""
    suffix = os.path.splitext(path)[1].lower()
    return next((name for name in FORMATS if extension_of(name).lower() == suffix), None)


def choose(path: StrPath, format: str | None = None) -> str:
    """The name of the format to write, once it is known that this installation can write it."""
    chosen = format.lower() if format else named_by(path)
    if chosen is None:
        extensions = " ".join(dict.fromkeys(map(extension_of, FORMATS)))
        raise OutputError(f"{path}: the extension names no format; use one of {extensions}, or give {option('format')}")
    if chosen not in FORMATS:
        raise OutputError(f"{path}: there is no format {format!r}; use one of {', '.join(FORMATS)}")
    if chosen == "png":
        from importlib.util import find_spec

        if find_spec("matplotlib") is None:
            raise OutputError(f"{path}: a picture needs matplotlib: pip install matplotlib")
    return chosen


def render(alignment: "Alignment", format: str, request: Request) -> str | bytes:
    if request.subtitles.drop_notes and is_subtitles(format):
        from aligner.formats.subtitles.notes import without_notes

        alignment = without_notes(alignment)
    module, function = FORMATS[format][1].rsplit(".", 1)
    return getattr(import_module(f"aligner.formats.{module}"), function)(alignment, request)


def save(alignment: "Alignment", path: StrPath, format: str | None, request: Request) -> None:
    format, audio = choose(path, format), request.audio
    check_writable(
        path, [alignment.audio, audio if isinstance(audio, str | os.PathLike) else getattr(audio, "path", None)]
    )
    write_atomically(path, render(alignment, format, request))
