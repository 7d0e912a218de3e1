"""`POST /v1/audio/transcriptions`: OpenAI's route, with our word times."""

import json
import math
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from whisper.tokenizer import LANGUAGES

from aligner.formats.asr.openai_api import END_PUNCTUATION
from aligner.result import Alignment
from aligner.serve.align import answer_form, rendered
from aligner.serve.form import Field, Order, form_schema, open_order
from aligner.serve.openai_fields import SCHEMAS, SUBTITLES, read_fields
from aligner.serve.service import Service


def transcriptions_router(service: Service) -> APIRouter:
    router = APIRouter()

    @router.post("/v1/audio/transcriptions", openapi_extra=form_schema(SCHEMAS, ["file"]))
    async def transcribe(http: Request) -> Response:
        """Transcribe a recording, as OpenAI's API does. An extra field `transcript` is aligned instead."""
        call = _Call(service.model_name)
        return await answer_form(service, http, call.read, call.write, "file")

    return router


class _Call:
    """One request. What its form asks for decides how its result is written."""

    def __init__(self, model_name: str) -> None:
        self._model_name = model_name

    def read(self, form: list[Field]) -> Order:
        self._asked = read_fields(form, self._model_name)
        format = self._asked.format if self._asked.format in SUBTITLES else "json"
        return open_order([*self._asked.inputs, ("format", format)], "file")

    def write(self, result: Alignment, order: Order) -> Response:
        if self._asked.format in SUBTITLES:
            return rendered(result, order)
        as_whisper = json.loads(result.render("whisper"))
        body: dict[str, Any] = {"text": as_whisper["text"].strip()}
        if self._asked.format == "text":
            return PlainTextResponse(body["text"] + "\n")
        if self._asked.format == "verbose_json":
            body |= {"task": "transcribe", "language": LANGUAGES[result.language], "duration": result.duration}
            if "word" in self._asked.granularities:
                body["words"] = [
                    {"word": END_PUNCTUATION.sub("", word.text) or word.text, "start": word.start, "end": word.end}
                    for word in result.words
                    if word.start is not None
                ]
            if "segment" in self._asked.granularities:
                body["segments"] = [{k: v for k, v in each.items() if k != "words"} for each in as_whisper["segments"]]
        return JSONResponse(body | {"usage": {"type": "duration", "seconds": math.ceil(result.duration)}})
