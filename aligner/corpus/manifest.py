"""Turn the rows of a manifest into items."""

import math
import os
import re
import reprlib
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

from aligner.base.strings import excerpt
from aligner.corpus import ljspeech
from aligner.corpus.columns import AUDIO, LANGUAGE, TEXT, Columns, plain
from aligner.corpus.items import Item
from aligner.corpus.paths import find_from, path_problem
from aligner.corpus.rows import Row, read_rows
from aligner.corpus.suffixes import AUDIO_SUFFIXES, TRANSCRIPT_SUFFIXES
from aligner.errors import TranscriptError

_TEXT_FILE = ("text_filepath", "transcript_path", "transcript_file")
_BLANK = ("", "na", "n/a", "nan", "null", "none", "-")  # what programs write for a missing number or language
_THOUSANDS = re.compile(r"\d{1,3}([,.\s'])\d{3}(?!\1)[.,]\d+")  # as in 1,200.5 or 1.200,5


class _BadRow(Exception):
    pass


def read_manifest(path: str, encoding: str | None = None, columns: Columns | None = None) -> Iterator[Item]:
    """Yield an item for each row, read as it is asked for. Paths in the manifest start from its own folder."""
    if os.path.splitext(path)[1].lower() in AUDIO_SUFFIXES:
        raise TranscriptError(f"{path}: this is a recording; `align batch` takes a folder or a manifest")
    folder = os.path.dirname(os.path.abspath(path))
    row, named = None, columns or Columns()
    for row in read_rows(
        path, encoding, partial(_is_header, named), lambda cell: bool(ljspeech.recording_of(cell, folder))
    ):
        origin = f"{path}: line {row.line}"
        try:
            yield _item(row, origin, folder, named)
        except _BadRow as error:
            yield Item("", origin, problem=str(error), cells=row.typed)
    if row is None:
        raise TranscriptError(
            f"{path}: no items in it; a manifest is JSON Lines, CSV or TSV whose header names `audio` and `text` "
            "(or see --audio-column and --text-column), or rows of `id|text` with the recordings in wavs/"
        )


def _names(named: str | None, usual: tuple[str, ...]) -> tuple[str, ...]:
    """Give the names of a column. The first that a row fills is used."""
    return (plain(named),) if named else usual


def _is_header(named: Columns, columns: Collection[str]) -> bool:
    has_text = any(name in columns for name in _names(named.text, TEXT + _TEXT_FILE))
    may_lack_text = named.transcribe and not named.text
    return any(name in columns for name in _names(named.audio, AUDIO)) and (has_text or may_lack_text)


def _item(row: Row, origin: str, folder: str, named: Columns) -> Item:
    if row.problem:
        raise _BadRow(row.problem)
    if row.bare:
        row = _with_columns(row, folder)
    if not (typed := _cell(row, *_names(named.audio, AUDIO))):
        raise _BadRow(f"it names no recording under `{named.audio or 'audio'}`")
    audio, base = _locate(typed, folder)
    offset, duration = _seconds(row, "offset"), None
    # Outside NeMo's manifests, a duration on its own only describes the file, often rounded or in other units.
    if "offset" in row.cells or "audio_filepath" in row.cells:
        duration = _seconds(row, "duration") or None
    given = _cell(row, *_names(named.id, ("id",)))
    name = _checked_id(given) if given else _name_of(audio, base, offset)
    text = _cell(row, *_names(named.text, TEXT))
    transcript: Path | str | None = text or None
    if file := (text if _names_file(text, folder) else "" if text else _cell(row, *_TEXT_FILE)):
        transcript = Path(_locate(file, folder)[0])
    language, locale = (None if c.lower() in _BLANK else c for c in (_cell(row, *LANGUAGE), _cell(row, "locale")))
    problem = None if transcript else named.without_text(f"it has no transcript under `{named.text or 'text'}`")
    return Item(name, origin, audio, transcript, language, locale, offset or 0.0, duration, problem, cells=row.typed)


def _with_columns(row: Row, folder: str) -> Row:
    """Name the cells of a row that has no header, by LJ Speech's layout."""
    name, second, third, *more = (cell.strip() for cell in (*row.bare, "", ""))
    if any(more):
        raise _BadRow(f"it has {len(row.bare)} cells; add a header that names `audio` and `text`")
    found = ljspeech.recording_of(name, folder)
    if ljspeech.is_file_name(name) or not name:
        cells = {"audio": found or name}
    else:
        cells = {"audio": found or os.path.join("wavs", f"{name}.wav"), "id": name}
    return Row(row.line, cells | {"text": ljspeech.spoken_text(second, third)})


def _cell(row: Row, *columns: str) -> str:
    for column in columns:
        value = row.cells.get(column)
        if value is None or value != value:  # pandas writes NaN for a missing value
            continue
        if isinstance(value, bool | list | dict):
            raise _BadRow(f"`{column}` must be text or a number, not {excerpt(reprlib.repr(value))}")
        if text := str(value).strip():
            return text
    return ""


def _seconds(row: Row, column: str) -> float | None:
    typed = _cell(row, column)
    if typed.lower() in _BLANK:
        return None
    if not row.decimal_comma and re.fullmatch(r"[1-9]\d{0,2},\d{3}", typed):
        raise _BadRow(f"`{column}` is {typed}, which can be read in two ways; write seconds as in 1234.5")
    try:
        grouped = _THOUSANDS.fullmatch(typed)
        seconds = float((typed.replace(grouped[1], "") if grouped else typed).replace(",", "."))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise _BadRow(f"`{column}` must be seconds, as in 12.5, not {excerpt(typed)}")
    return seconds


def _locate(typed: str, folder: str) -> tuple[str, str]:
    """The file, and the folder that it was found from: the manifest's, Common Voice's clips/, or the current one."""
    if problem := path_problem(typed):
        raise _BadRow(problem)
    return find_from(typed, (folder, os.path.join(folder, "clips"), os.getcwd()))


def _names_file(text: str, folder: str) -> bool:
    return text.lower().endswith(TRANSCRIPT_SUFFIXES) and (" " not in text or os.path.isfile(_locate(text, folder)[0]))


def _checked_id(given: str) -> str:
    parts = re.split(r"[/\\]", given)
    if {"", ".", ".."} & set(parts) or re.search("^[A-Za-z]:[/\\\\]|[\0-\x1f\ud800-\udfff]", given):
        raise _BadRow(f"the id {given[:60]!r} is not the name of a file inside the output folder")
    return "/".join(parts)


def _name_of(audio: str, base: str, offset: float | None) -> str:
    """The recording's path, from the last folder that it shares with `base`."""
    try:
        relative = os.path.relpath(audio, base)
    except ValueError:  # on another drive
        relative = os.path.splitdrive(audio)[1]
    parts = [part for part in relative.split(os.sep) if part not in ("", ".", "..")]
    if not parts:
        raise _BadRow(f"{audio}: this is a folder, not a recording")
    return os.path.splitext("/".join(parts))[0] + (f"@{offset:.3f}" if offset else "")
