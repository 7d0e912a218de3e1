"""The table of output formats, and saving a result in one. Each writer is imported on first use.

A writer is a function `(alignment, request) -> str | bytes`. It touches no output file.
"""

import logging
import os
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from aligner.base.digests import digest
from aligner.base.files import StrPath, check_writable, encode, is_plain_file, write_atomically
from aligner.base.limits import MAX_PAGE_HOURS
from aligner.errors import OutputError, installing, option
from aligner.formats.request import Audio, Request, Subtitles
from aligner.formats.results.native import load as load
from aligner.formats.results.native import to_dict as to_dict
from aligner.formats.results.origin import as_seen_from, places_of
from aligner.formats.results.ownership import Ledger, stays, write_named
from aligner.formats.subtitles.appearance import read_style
from aligner.result import Alignment

_log = logging.getLogger("aligner")

# Name: (extension, "module.function"). An extension stands for the first format that has it.
FORMATS = {
    "json": (".json", "formats.results.native.render"),
    "whisper": (".json", "formats.asr.writer.render"),
    "tsv": (".tsv", "formats.tables.writer.tsv"),
    "csv": (".csv", "formats.tables.writer.csv"),
    "srt": (".srt", "formats.subtitles.srt_vtt_writer.srt"),
    "vtt": (".vtt", "formats.subtitles.srt_vtt_writer.vtt"),
    "ass": (".ass", "formats.subtitles.ass_writer.render"),
    "lrc": (".lrc", "formats.subtitles.lrc_writer.render"),
    "ttml": (".ttml", "formats.subtitles.ttml_writer.render"),
    "textgrid": (".TextGrid", "formats.tiers.textgrid_writer.render"),
    "eaf": (".eaf", "formats.tiers.elan_writer.render"),
    "rttm": (".rttm", "formats.tables.writer.rttm"),
    "ctm": (".ctm", "formats.tables.writer.ctm"),
    "phone-ctm": (".phones.ctm", "formats.tables.writer.phone_ctm"),
    "audacity": (".txt", "formats.tables.writer.audacity"),
    "html": (".html", "editor.build.render"),
    "png": (".png", "formats.picture.render"),
    "table": (".txt", "formats.tables.writer.readable"),
    "text": (".txt", "formats.reading.writer.text"),
    "markdown": (".md", "formats.reading.writer.markdown"),
    "docx": (".docx", "formats.reading.docx_writer.render"),
}
WITH_SOUND = ("html", "png")
BINARY = ("png", "docx")
WITH_TIERS = ("textgrid", "eaf")


def extension_of(format: str) -> str:
    return FORMATS[format][0]


def is_subtitles(format: str) -> bool:
    return FORMATS[format][1].startswith("formats.subtitles.")


def named_by(path: StrPath) -> str | None:
    """The format that the extension of `path` stands for, in any case."""
    if os.fspath(path).lower().endswith(extension_of("phone-ctm")):
        return "phone-ctm"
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
            raise OutputError(f"{path}: a picture needs matplotlib: {installing('plot')}")
    return chosen


def check_duration(format: str, duration_s: float | None, name: StrPath) -> None:
    """Refuse a recording that is too long for the format. `name` is what the error calls the output."""
    if format == "html" and (duration_s or 0) > MAX_PAGE_HOURS * 3600:
        raise OutputError(f"{name}: a review page holds at most {MAX_PAGE_HOURS} hours; align it in parts")


def phones_beside(path: StrPath) -> str:
    """The name of the CTM of phones that goes with a CTM of words."""
    return os.path.splitext(path)[0] + extension_of("phone-ctm")


def render(alignment: Alignment, format: str, request: Request) -> str | bytes:
    check_duration(format, alignment.duration, request.name)
    if format == "json" and request.folder is not None:
        alignment = as_seen_from(alignment, request.folder)
    if alignment.made_with.get("lines") and format not in ("json", "html"):  # those two keep the text as typed
        from aligner.formats.unwrap import unwrapped

        alignment = unwrapped(alignment)
    if request.subtitles.drop_notes and is_subtitles(format):
        from aligner.formats.subtitles.notes import without_notes

        alignment = without_notes(alignment, request.name)
    elif request.subtitles.speaker_marks == "dash" and is_subtitles(format):
        from aligner.formats.subtitles.notes import without_labels

        alignment = without_labels(alignment)
    module, function = FORMATS[format][1].rsplit(".", 1)
    return getattr(import_module(f"aligner.{module}"), function)(alignment, request)


def save(alignment: Alignment, path: StrPath, format: str | None, **options: Any) -> None:
    """Do the work of `Alignment.save`."""
    request = _request(os.fspath(path), **options)
    format = choose(path, format)
    check_writable(path, [*places_of(alignment), _path_of(request.audio)])
    write(alignment, path, format, request)


def write(alignment: Alignment, path: StrPath, format: str, request: Request) -> None:
    """Write an output whose name the user gave. A CTM's phones go to a CTM of their own, beside it."""
    is_file = is_plain_file(path)
    if is_file:
        request = replace(request, folder=os.path.dirname(os.path.realpath(path)))
    data = render(alignment, format, request)
    write_named(path, data, alignment if format == "json" else None)
    if is_file and format == "ctm":
        _write_phones(render(alignment, "phone-ctm", request), phones_beside(path), Ledger(path))


def _write_phones(rows: str | bytes, path: str, ledger: Ledger) -> None:
    """Write the CTM of phones. With no rows, only what an earlier run wrote there is emptied."""
    if not (rows or (ledger.knows(path) and os.path.exists(path))):
        return
    content = encode(rows)
    if ledger.may_replace(path, lambda: Path(path).read_bytes() == content):
        ledger.record(path, digest(content))
        write_atomically(path, content)
    else:
        _log.warning("%s", stays(path))


def content(alignment: Alignment, format: str, **options: Any) -> str | bytes:
    """Do the work of `Alignment.render`."""
    if not (isinstance(format, str) and format.lower() in FORMATS):
        raise OutputError(f"there is no format {format!r}; use one of {', '.join(FORMATS)}")
    request = _request(f"the {format} output", **options)
    data = render(alignment, choose(request.name, format), request)
    return encode(data).decode() if isinstance(data, str) else data


def _request(name: str, audio: Audio = None, sample_rate: int | None = None, **subtitles: Any) -> Request:
    if (style := subtitles.get("style")) is not None:
        subtitles["style"] = read_style(style)
    return Request(name, audio, Subtitles(**subtitles), sample_rate)


def _path_of(audio: Audio) -> StrPath | None:
    """Return the audio's path, also of an open recording or a file object."""
    found = (audio, getattr(audio, "path", None), getattr(audio, "name", None))
    return next((path for path in found if isinstance(path, str | os.PathLike)), None)
