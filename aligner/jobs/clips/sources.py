"""The results that a dataset is cut from, and the recording behind each."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from aligner.audio.read import Recording, open_audio
from aligner.corpus.items import Item, with_own_names
from aligner.corpus.shards.piece import RESULT_SUFFIX
from aligner.corpus.sound import HeldFile
from aligner.errors import OutputError
from aligner.formats.results.origin import offset_of
from aligner.formats.results.ownership import looks_like_result
from aligner.result import Alignment

_SUFFIX = re.compile(rf"({re.escape(RESULT_SUFFIX)}|\.[^./\\]*)$")
_LONGEST_NAME = 200  # bytes, which leaves a file's name room for a number


@dataclass(frozen=True)
class Source:
    """A result, a corpus's file of them, or a bundle with such `members`. `name` starts the names of what it gives."""

    name: str
    path: Path
    members: tuple["Source", ...] = ()

    @property
    def is_table(self) -> bool:
        return self.path.suffix.lower() == ".parquet"


def find_sources(paths: Sequence[Path]) -> list[Source]:
    """A folder stands for the results in its tree. Other JSON files there are passed over."""
    found: dict[str, Item] = {}
    for path in paths:
        if not os.path.exists(path):
            raise OutputError(f"{path}: no such file or folder")
        own = [(file, file.relative_to(path)) for file in _results_in(path)] if path.is_dir() else [(path, path.name)]
        if not own:
            raise OutputError(f"{path}: it holds no results; make them with `align batch {path} -o FOLDER`")
        for file, name in own:
            found.setdefault(os.path.realpath(file), Item(_plain(_SUFFIX.sub("", str(name))), str(file)))
    return [Source(item.name, Path(item.origin)) for item in with_own_names(found.values(), [""])]


def _results_in(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (
            Path(parent, name)
            for name in sorted(files)
            if name.lower().endswith((".json", RESULT_SUFFIX)) and name[0] != "."
        )
        yield from filter(_is_result, paths)


def _is_result(path: Path) -> bool:
    """One that cannot be read counts, so that the cause is reported."""
    return path.name.endswith(RESULT_SUFFIX) or looks_like_result(path) or not os.access(path, os.R_OK)


def _plain(name: str) -> str:
    """One word that every file system and every manifest takes."""
    name = re.sub(r"[^\w.-]+", "_", unicodedata.normalize("NFC", name).replace(os.sep, "-")).lstrip("._-")
    return name.encode()[-_LONGEST_NAME:].decode(errors="ignore") or "clip"


def open_channel(result: Alignment, audio: Path | HeldFile, channel: int | None) -> Recording:
    """Only what was aligned, which for a row of a manifest may be a part."""
    is_part = "batch" in (result.extra or {}) and result.duration > 0
    stream, duration = result.made_with.get("audio_stream"), result.duration + 0.0005 if is_part else None
    part = open_audio(audio, channel=channel, audio_stream=stream, offset=offset_of(result) or 0.0, duration=duration)
    return part.as_used(result.made_with)
