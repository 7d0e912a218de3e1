"""A result in any format, as the page has it now. Nothing is stored."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields
from pathlib import PurePosixPath
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from aligner import writers
from aligner.base.files import encode
from aligner.errors import OutputError
from aligner.formats.results import native
from aligner.serve.align import add_warnings, collecting_warnings, media_type_of
from aligner.serve.options import parse_options, unknown_field
from aligner.serve.review.folder import Folder
from aligner.serve.review.links import Name
from aligner.serve.service import Service

_SHAPING = [each.name for each in fields(writers.Subtitles)]
# A format that is not here goes by its name.
_LABELS = {
    "json": "This result (JSON)",
    "whisper": "Whisper's JSON",
    "tsv": "Words (TSV)",
    "csv": "Words (CSV)",
    "srt": "SubRip (SRT)",
    "vtt": "WebVTT",
    "ass": "ASS, with karaoke",
    "lrc": "Lyrics (LRC)",
    "textgrid": "Praat TextGrid",
    "eaf": "ELAN",
    "rttm": "Speakers' turns (RTTM)",
    "ctm": "Words (CTM)",
    "phone-ctm": "Phones (CTM)",
    "audacity": "Audacity labels",
    "text": "Transcript as text",
    "markdown": "Transcript as Markdown",
    "docx": "Transcript for Word",
    "html": "This page, with its sound",
    "png": "Picture (PNG)",
    "table": "Table to read",
}


def formats_for(name: str) -> Iterator[dict[str, Any]]:
    """Describe the formats that this installation can write, for the page of this result."""
    for format in writers.FORMATS:
        with suppress(OutputError):
            file = _file_name(name, writers.choose(name, format))
            label = _LABELS.get(format, format.upper())
            yield {"name": format, "label": label, "file": file, "subtitles": writers.is_subtitles(format)}


def _file_name(name: str, format: str) -> str:
    """Name a download so that it takes the place of no other format's, nor of the result or a plain transcript."""
    stem, extension = PurePosixPath(name).stem, writers.extension_of(format)
    if format == "json":
        return f"{stem}.edited.json"
    is_shared = extension == ".txt" or writers.named_by(f"a{extension}") != format
    return f"{stem}.{format}{extension}" if is_shared and f".{format}" != extension else stem + extension


def download_router(service: Service, folder: Folder) -> APIRouter:
    router = APIRouter()

    def rendered(name: str, content: bytes, format: str, subtitles: writers.Subtitles) -> bytes:
        opened, file = folder.open(name), _file_name(name, format)
        result = opened.edited_as(native.parse(content, "the request"))
        recording = folder.recording_of(opened) if format in writers.WITH_SOUND else None
        return encode(writers.render(result, writers.choose(file, format), writers.Request(file, recording, subtitles)))

    @router.post("/download")
    async def download(name: Name, format: str, http: Request) -> Response:
        """Convert the JSON in the body, which is an edited state of this result. It takes the options for subtitles."""
        given = [(key, value) for key, value in http.query_params.multi_items() if key != "name"]
        if unknown := [key for key, _ in given if key not in ("format", *_SHAPING)]:
            raise unknown_field(unknown[0], _SHAPING)
        options = parse_options(given)
        subtitles = writers.Subtitles(**{key: options[key] for key in _SHAPING})
        with service.requests.take(), collecting_warnings() as warnings:
            content = await run_in_threadpool(rendered, name, await http.body(), options["format"], subtitles)
        response = Response(content, headers={"Cache-Control": "no-store"}, media_type=media_type_of(options["format"]))
        add_warnings(response, warnings)
        return response

    return router
