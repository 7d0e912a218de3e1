"""`POST /v1/audio/transcriptions`: OpenAI's route, with our word times."""

import json
import math
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from whisper.tokenizer import LANGUAGES

from aligner.interop.openai_api import END_PUNCTUATION
from aligner.result import Alignment
from aligner.serve.align import answer_form, rendered
from aligner.serve.form import Field, Order, form_schema, open_order
from aligner.serve.options import schema_of
from aligner.serve.service import Service

_FORMATS = ("json", "text", "srt", "vtt", "verbose_json")
_GRANULARITIES = ("word", "segment")
_FIELDS = {
    "file": {"type": "string", "format": "binary", "description": "The recording."},
    "model": {"type": "string", "example": "whisper-1", "description": "Any name stands for the server's model."},
    "language": schema_of("language"),
    "response_format": {"type": "string", "enum": _FORMATS, "default": "json"},
    "timestamp_granularities[]": {"type": "array", "items": {"type": "string", "enum": _GRANULARITIES}},
}


def transcriptions_router(service: Service) -> APIRouter:
    router = APIRouter()

    @router.post("/v1/audio/transcriptions", openapi_extra=form_schema(_FIELDS, ["file"]))
    async def transcribe(http: Request) -> Response:
        """Transcribe a recording, as OpenAI's API does. An extra field `transcript` is aligned instead."""
        call = _Call()
        return await answer_form(service, http, call.read, call.write)

    return router


class _Call:
    """Fields that only steer OpenAI's models, such as `prompt` and `temperature`, are ignored."""

    def read(self, form: list[Field]) -> Order:
        (self._format, *_) = _chosen(form, "response_format", _FORMATS) or ["json"]
        self._granularities = _chosen(form, "timestamp_granularities", _GRANULARITIES) or ["segment"]
        if "word" in self._granularities and self._format != "verbose_json":
            raise HTTPException(400, "timestamp_granularities: word times need response_format=verbose_json")
        if str(dict(form).get("stream")).lower() == "true":
            raise HTTPException(400, "stream: a transcription comes whole; leave it out")
        own = [field for field in form if field[0] in ("file", "language", "transcript")]
        return open_order([*own, ("format", self._format if self._format in ("srt", "vtt") else "json")], "file")

    def write(self, result: Alignment, order: Order) -> Response:
        if self._format in ("srt", "vtt"):
            return rendered(result, order)
        as_whisper = json.loads(result.render("whisper"))
        body: dict[str, Any] = {"text": as_whisper["text"].strip()}
        if self._format == "text":
            return PlainTextResponse(body["text"] + "\n")
        if self._format == "verbose_json":
            body |= {"task": "transcribe", "language": LANGUAGES[result.language], "duration": result.duration}
            if "word" in self._granularities:
                body["words"] = [
                    {"word": END_PUNCTUATION.sub("", word.text) or word.text, "start": word.start, "end": word.end}
                    for word in result.words
                    if word.start is not None
                ]
            if "segment" in self._granularities:
                body["segments"] = [{k: v for k, v in each.items() if k != "words"} for each in as_whisper["segments"]]
        return JSONResponse(body | {"usage": {"type": "duration", "seconds": math.ceil(result.duration)}})


def _chosen(form: list[Field], field: str, choices: tuple[str, ...]) -> list[str]:
    values = [str(value) for name, value in form if name == field]
    if wrong := [value for value in values if value not in choices]:
        raise HTTPException(400, f"{field}: {wrong[0][:40]!r} is not one of {', '.join(choices)}")
    return values
