"""OpenAI's routes: transcriptions with our word times, and the list of models. Each field is honoured or refused."""

import json
import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from string import ascii_uppercase
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from whisper.tokenizer import LANGUAGES

from aligner.engine.model.locate import ALIASES, official_name
from aligner.formats.asr.openai_api import END_PUNCTUATION
from aligner.result import Alignment
from aligner.serve.align import answer_form, rendered
from aligner.serve.errors import FieldError
from aligner.serve.form import Field, Order, form_schema, given_twice, open_order
from aligner.serve.options import OPTIONS, schema_of, unknown_field
from aligner.serve.service import Service
from aligner.serve.voices import NAMES, REFERENCES, Voice, known_speakers
from aligner.text.labels import is_numbered_name

ANY_WHISPER = "whisper-1"  # OpenAI's name, which stands for the server's model
_DIARIZING_MODEL = "gpt-4o-transcribe-diarize"  # and the one that its clients must give to get speakers
_DIARIZED = "diarized_json"
SUBTITLES = ("srt", "vtt")
_FORMATS = ("json", "text", *SUBTITLES, "verbose_json", _DIARIZED)
_GRANULARITIES = ("word", "segment")
SCHEMAS = {
    "file": {"type": "string", "format": "binary", "description": "The recording."},
    "model": {"type": "string", "example": ANY_WHISPER, "description": "One of the names in /v1/models."},
    "language": schema_of("language"),
    "prompt": schema_of("prompt"),
    "response_format": {"type": "string", "enum": _FORMATS, "default": "json"},
    "timestamp_granularities[]": {"type": "array", "items": {"type": "string", "enum": _GRANULARITIES}},
    f"{NAMES}[]": {"type": "array", "items": {"type": "string"}},
    f"{REFERENCES}[]": {"type": "array", "items": {"type": "string"}, "description": "A data URL for each name."},
}
_OF_SPEAKERS = ("num_speakers", "min_speakers", "max_speakers")
_INPUTS = ("file", "language", "prompt", "transcript", *_OF_SPEAKERS)
_HONOURED = (*_INPUTS, "languages", "model", "response_format", "timestamp_granularities", NAMES, REFERENCES)


def models_router(service: Service) -> APIRouter:
    router = APIRouter()
    started = int(time.time())

    def described(name: str) -> dict[str, Any]:
        return {"id": name, "object": "model", "created": started, "owned_by": "wavefront-aligner"}

    @router.get("/v1/models")
    async def list_models() -> dict[str, Any]:
        """List the names by which a request may ask for the server's model."""
        return {"object": "list", "data": [described(service.model_name), described(ANY_WHISPER)]}

    @router.get("/v1/models/{model:path}")
    async def retrieve_model(model: str) -> dict[str, Any]:
        """Describe the server's model, if this is a name of it."""
        check_model(model, service.model_name)
        return described(model)

    return router


def check_model(asked: str, served: str) -> None:
    """Refuse a name that is not one of the served model's."""
    if asked != ANY_WHISPER and _canonical(asked) != _canonical(served):
        message = (
            f"model: this server has {served!r}, not {asked[:100]!r}; ask for that or {ANY_WHISPER!r}, "
            "or start another with `align serve --model`"
        )
        raise FieldError("model", message, "model_not_found", 404)


def _canonical(name: str) -> str:
    return official_name(name) or ALIASES.get(name, name)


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
        return open_order([*self._asked.inputs, ("format", format)], "file", self._asked.voices)

    def write(self, result: Alignment, order: Order) -> Response:
        if self._asked.format in SUBTITLES:
            return rendered(result, order)
        as_whisper = json.loads(result.render("whisper"))
        body: dict[str, Any] = {"text": as_whisper["text"].strip()}
        if self._asked.format == "text":
            return PlainTextResponse(body["text"] + "\n")
        if self._asked.format == _DIARIZED:
            segments = _diarized_segments(
                as_whisper["segments"], [voice.who for voice in self._asked.voices], result.text
            )
            body |= {"task": "transcribe", "duration": result.duration, "segments": segments}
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


def _diarized_segments(segments: list[dict[str, Any]], names: list[str], text: str) -> list[dict[str, Any]]:
    """Speakers that have none of the `names`, and no label in the `text`, get capital letters in order."""
    letters = ("".join(each) for size in (1, 2) for each in product(ascii_uppercase, repeat=size))
    speakers = dict.fromkeys(segment.get("speaker", "") for segment in segments)
    unused = (letter for letter in letters if letter not in names and letter not in speakers)
    is_ours = {who: not who or (is_numbered_name(who) and who not in names and who not in text) for who in speakers}
    called = {who: next(unused) if is_ours[who] else who for who in speakers}
    return [
        {"type": "transcript.text.segment", "id": f"seg_{number}", "start": segment["start"], "end": segment["end"]}
        | {"text": segment["text"].strip(), "speaker": called[segment.get("speaker", "")]}
        for number, segment in enumerate(segments)
    ]


def _is_zero(value: str) -> bool:
    try:
        return float(value) == 0
    except ValueError:
        return False


# Fields that may only ask for what the server does anyway: the test of a value, and why another is refused.
_FIXED: dict[str, tuple[Callable[[str], bool], str]] = {
    "temperature": (_is_zero, "the likeliest words are always chosen; send 0, or leave it out"),
    "stream": (lambda value: value.lower() in ("false", "0"), "a transcription comes whole; leave it out"),
    "chunking_strategy": (
        lambda value: value == "auto",
        "a recording is cut at its pauses; send auto, or leave it out",
    ),
}
_UNSUPPORTED = {
    "include": "no log probabilities are given; /v1/align gives each word's confidence",
    "keywords": "upload them to /v1/align as vocabulary, or name a few in prompt",
}


@dataclass(frozen=True)
class Asked:
    """`inputs` are the fields that mean what they do in /v1/align."""

    inputs: list[Field]
    format: str
    granularities: list[str]
    voices: list[Voice]


def read_fields(form: list[Field], model_name: str) -> Asked:
    """Check every field of the form, before any file is opened."""
    values: defaultdict[str, list[str]] = defaultdict(list)
    for name, value in form:
        field = name.partition("[")[0]  # an object comes as chunking_strategy[type]
        if name not in _HONOURED:
            _refuse_unless_idle(field if field in _FIXED or field in _UNSUPPORTED else name, str(value))
        values[name].append(str(value))
    for model in values["model"]:
        if model != _DIARIZING_MODEL:
            check_model(model, model_name)

    formats = _chosen("response_format", values["response_format"], _FORMATS) or ["json"]
    if len(formats) > 1:
        raise given_twice("response_format")
    granularities = _chosen("timestamp_granularities", values["timestamp_granularities"], _GRANULARITIES)
    for granularity in granularities:
        is_given = formats[0] == "verbose_json" or (granularity == "segment" and formats[0] in (*SUBTITLES, _DIARIZED))
        if not is_given:
            message = f"timestamp_granularities: {granularity} times need response_format=verbose_json"
            raise FieldError("timestamp_granularities", message, "unsupported_value")

    inputs = [field for field in form if field[0] in _INPUTS]
    if values["languages"]:
        if len(values["languages"] + values["language"]) > 1:
            message = "languages: a recording has one language; name one, or none to have it detected"
            raise FieldError("languages", message, "unsupported_value")
        inputs.append(("language", values["languages"][0]))
    if formats[0] == _DIARIZED:
        inputs.append(("diarize", "true"))
    elif formats[0] in ("json", "text") and (idle := [name for name in (NAMES, *_OF_SPEAKERS) if values[name]]):
        raise FieldError(idle[0], f"{idle[0]}: speakers need response_format={_DIARIZED}", "unsupported_parameter")
    voices = list(known_speakers(values[NAMES], values[REFERENCES]))
    return Asked(inputs, formats[0], granularities or ["segment"], voices)


def _refuse_unless_idle(name: str, value: str) -> None:
    """Refuse a field that the route does not act on, unless its value asks for nothing."""
    if name in _FIXED:
        is_what_we_do, why = _FIXED[name]
        if not is_what_we_do(value):
            raise FieldError(name, f"{name}: {why}", "unsupported_value")
    elif name in _UNSUPPORTED:
        raise FieldError(name, f"{name}: {_UNSUPPORTED[name]}", "unsupported_parameter")
    elif name in OPTIONS:
        raise FieldError(name, f"{name}: it is a field of /v1/align, and not of this route", "unsupported_parameter")
    else:
        raise unknown_field(name, list(_HONOURED))


def _chosen(field: str, values: list[str], choices: tuple[str, ...]) -> list[str]:
    if wrong := [value for value in values if value not in choices]:
        raise FieldError(field, f"{field}: {wrong[0][:40]!r} is not one of {', '.join(choices)}", "unsupported_value")
    return values
