"""`POST /v1/align`: the `align` command over HTTP."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from aligner import writers
from aligner.audio.damage import UNNAMED
from aligner.base.files import encode
from aligner.engine.phones.missing import missing_note, missing_words
from aligner.errors import AlignerError
from aligner.result import Alignment
from aligner.serve.errors import blaming_field
from aligner.serve.form import Field, Order, form_schema, open_order, read_form, with_own_names
from aligner.serve.options import OPTIONS, schema_of
from aligner.serve.service import Service

_MOST_WARNINGS = 8  # proxies refuse long headers
_MEDIA_TYPES = {
    ".json": "application/json",
    ".csv": "text/csv",
    ".tsv": "text/tab-separated-values",
    ".vtt": "text/vtt",
    ".html": "text/html",
    ".ttml": "application/ttml+xml",
    ".eaf": "application/xml",
    ".png": "image/png",
    ".md": "text/markdown",
    ".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
}
_FIELDS = {
    "audio": {"type": "string", "format": "binary", "description": "The recording: any audio or video file."},
    "transcript": {
        "type": "string",
        "example": "",
        "description": "The text itself, or an uploaded file. Leave it out to transcribe.",
    },
    **{name: schema_of(name) for name in OPTIONS},
}
_FIELDS["format"] |= {"default": "json", "description": "The format of the answer."}
_own: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


def align_router(service: Service) -> APIRouter:
    router = APIRouter()

    @router.post("/v1/align", openapi_extra=form_schema(_FIELDS, ["audio"]))
    async def align(http: Request) -> Response:
        """Say when each word of the transcript is spoken."""
        return await answer_form(service, http, open_order, rendered)

    return router


async def answer_form(
    service: Service,
    http: Request,
    read: Callable[[list[Field]], Order],
    write: Callable[[Alignment, Order], Response],
    audio_field: str = "audio",
) -> Response:
    """A request's whole course. `read` and `write` run in threads."""
    with service.requests.take(), collecting_warnings() as warnings:
        try:
            async with read_form(http) as form:
                order = await run_in_threadpool(read, form)
            result = replace(await service.align(order.request, http), audio=order.request.recording.name)
        except AlignerError as error:
            raise blaming_field(type(error)(with_own_names(str(error))), audio_field, "transcript") from None
        response = await run_in_threadpool(write, result, order)
    response.headers["X-Align-Verdict"] = result.verdict
    add_warnings(response, [*missing_note(missing_words(result)), *with_those_of(result, warnings)])
    return response


def add_warnings(response: Response, warnings: list[str]) -> None:
    """Give each a header. Commas are encoded, since clients join the headers of one name with them."""
    for warning in map(with_own_names, warnings[:_MOST_WARNINGS]):
        response.headers.append("X-Align-Warning", quote(encode(warning[:300].strip()), " ;:()'\"=/"))


def rendered(result: Alignment, order: Order) -> Response:
    request = writers.Request(f"the {order.format} output", order.request.recording, order.subtitles)
    content = writers.render(result, order.format, request)
    return Response(encode(content), media_type=media_type_of(order.format))


def media_type_of(format: str) -> str:
    return _MEDIA_TYPES.get(writers.extension_of(format), "text/plain")


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """The list fills with what is logged by this task, and by the threads that work for it."""
    logging.getLogger("aligner").addFilter(_collect)
    token = _own.set(found := list[str]())
    try:
        yield found
    finally:
        _own.reset(token)


def with_those_of(result: Alignment, logged: list[str]) -> list[str]:
    """Add the result's own warnings, since what is logged in a shared batch reaches none of its clients."""
    named = [warning.replace(UNNAMED, str(result.audio), 1) for warning in result.warnings]
    return logged + [warning for warning in named if not any(each.startswith(warning) for each in logged)]


def _collect(record: logging.LogRecord) -> bool:
    found = _own.get()
    if found is not None and record.levelno >= logging.WARNING and record.getMessage() not in found:
        found.append(record.getMessage())
    return True
