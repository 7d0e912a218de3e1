"""`POST /v1/align`: the `align` command over HTTP."""

from collections.abc import Callable
from dataclasses import replace
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from aligner import writers
from aligner.base.files import encode
from aligner.engine.phones.missing import missing_note, missing_words
from aligner.errors import AlignerError
from aligner.result import Alignment
from aligner.serve.errors import blaming_field
from aligner.serve.form import Field, Order, form_schema, open_order, read_form, with_own_names
from aligner.serve.options import OPTIONS, schema_of
from aligner.serve.service import Service
from aligner.serve.warnings import collecting_warnings, with_those_of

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
            raise blaming_field(error, audio_field, "transcript") from None
        response = await run_in_threadpool(write, result, order)
    response.headers["X-Align-Verdict"] = result.verdict
    warnings = [*missing_note(missing_words(result)), *with_those_of(result, warnings)]
    for warning in map(with_own_names, warnings[:_MOST_WARNINGS]):
        response.headers.append("X-Align-Warning", quote(encode(warning[:300].strip()), " ,;:()'\"=/"))
    return response


def rendered(result: Alignment, order: Order) -> Response:
    request = writers.Request(f"the {order.format} output", order.request.recording, order.subtitles)
    kind = _MEDIA_TYPES.get(writers.extension_of(order.format), "text/plain")
    return Response(encode(writers.render(result, order.format, request)), media_type=kind)
