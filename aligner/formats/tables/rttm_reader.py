"""Another diarizer's turns: an RTTM file, or a pyannote `Annotation`, which is known by its shape."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePath, PureWindowsPath
from typing import Any, NamedTuple

from aligner.base.digests import file_version
from aligner.base.encoding import decode
from aligner.base.strings import excerpt, some, squeeze
from aligner.base.timestamps import time_in
from aligner.errors import TranscriptError, option
from aligner.text.transcript import with_plain_line_ends

_MOST_BYTES = 1 << 28
_NOT_GIVEN = ("<na>", "na", "")
_NO_RECORDING = (*_NOT_GIVEN, "waveform", "audio", "stream")  # what diarizers call sound that had no file
_TIME = r"[\d.,eE+-]+"
_ROW = re.compile(
    rf"\S+\s+(.+?)\s+(?:\d+|[AB]|<NA>)\s+({_TIME})\s+({_TIME})\s+\S+\s+\S+\s+(.+?)(?:\s+(?:<NA>|[\d.]+)){{2}}"
)


class Turn(NamedTuple):
    start: float
    end: float
    speaker: str


@dataclass(frozen=True)
class Turns:
    """One recording's turns. `name` is what a message calls them, and `stranger` the other recording that they name."""

    name: str
    turns: tuple[Turn, ...]
    stranger: str | None = None


def read_turns(given: Any, recording: str | None) -> Turns:
    """Read the turns of the recording with this file name, if it has one, from a path or an annotation."""
    annotation = getattr(given, "speaker_diarization", given)  # pyannote 4 wraps it
    if hasattr(annotation, "itertracks"):
        tracks = annotation.itertracks(yield_label=True)
        turns = [Turn(float(part.start), float(part.end), squeeze(str(who))) for part, _, who in tracks]
        if not turns:
            raise TranscriptError("the annotation: it has no turns")
        return Turns("the annotation", tuple(turns))
    if not isinstance(given, str | os.PathLike):
        kind = type(given).__name__
        raise TranscriptError(f"{option('turns')} takes an RTTM file or a pyannote Annotation, not {kind}")
    name = os.fsdecode(given)
    found, path = read_rttm(name), PurePath(recording or "")
    own = next((found[key] for key in (_key(path.stem), _key(path.name)) if recording and key in found), None)
    if own:
        return Turns(name, own.turns)
    if len(found) > 1:
        named = some([excerpt(one.name) for one in found.values()])
        raise TranscriptError(f"{name}: it has turns of {named}, and none of {path.stem or 'this recording'}")
    ((key, only),) = found.items()
    return Turns(name, only.turns, only.name if recording and key not in _NO_RECORDING else None)


def read_rttm(path: str) -> Mapping[str, Turns]:
    """The turns of each recording in the file. A batch reads it once."""
    try:
        return _read(path, file_version(path))
    except (OSError, ValueError) as error:
        cause = "no such file" if isinstance(error, FileNotFoundError) else getattr(error, "strerror", None)
        raise TranscriptError(f"{excerpt(path, 1000)}: {(cause or 'no such file').lower()}") from None


@lru_cache(maxsize=1)
def _read(path: str, version: tuple[int, ...]) -> dict[str, Turns]:
    with open(path, "rb") as file:
        if len(data := file.read(_MOST_BYTES + 1)) > _MOST_BYTES:
            raise TranscriptError(f"{path}: it is over {_MOST_BYTES >> 20} MB, which is too much for RTTM")
    turns: defaultdict[str, list[Turn]] = defaultdict(list)
    names = {}
    for number, row in enumerate(with_plain_line_ends(decode(data, path)).split("\n"), 1):
        if (cells := _cells(row.strip())) and cells[0].upper() == "SPEAKER" and any(map(str.isdigit, row)):
            turn = _turn(cells, f"{path}: line {number}")
            key = _key(PureWindowsPath(cells[1]).name)
            names[key] = cells[1]
            turns[key].append(turn)
    if not turns:
        raise TranscriptError(f"{path}: it has no turns; RTTM has a row that starts with SPEAKER for each")
    return {key: Turns(names[key], tuple(own)) for key, own in turns.items()}


def _cells(row: str) -> list[str]:
    """Split a row at spaces, or as a spreadsheet saved it. Some programs leave the spaces in names."""
    if parted := re.match(r'(?i)"?SPEAKER"? *([\t;,])', row):
        cells = [cell.strip().strip('"') for cell in row.split(parted[1])]
        if len(cells) >= 8:
            return cells
    cells = row.split()
    if len(cells) > 10 and (found := _ROW.fullmatch(row)):
        return [cells[0], found[1], "1", found[2], found[3], "", "", found[4]]
    return cells


def _turn(cells: list[str], place: str) -> Turn:
    if len(cells) < 8 or cells[7].lower() in _NOT_GIVEN:
        raise TranscriptError(f"{place} names no speaker, which RTTM has in its eighth column")
    start, length = time_in(cells[3]), time_in(cells[4])
    if start is None or length is None or length < 0 or not math.isfinite(start + length):
        typed = f"{excerpt(cells[3])} and {excerpt(cells[4])}"
        raise TranscriptError(f"{place} has {typed} for a start and a length in seconds")
    return Turn(start, start + length, squeeze(cells[7]))


def _key(recording: str) -> str:
    """RTTM has no room for spaces in a name."""
    return re.sub(r"[\s_]+", "_", recording.casefold())
