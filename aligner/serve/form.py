"""From a multipart form to an opened request. Nothing in a form is ever taken for a path or a URL."""

import os
import re
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, fields
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace
from typing import Any

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request as HTTPRequest

from aligner import writers
from aligner.base.encoding import decode
from aligner.base.limits import MAX_TRANSCRIPT_BYTES, MAX_TRANSCRIPT_CHARACTERS
from aligner.engine.request import Request, open_request
from aligner.errors import AlignerError
from aligner.formats.read import FILE_NAME
from aligner.serve.errors import FieldError
from aligner.serve.options import FILES, LISTS, OPTIONS, parse_options
from aligner.serve.voices import Voice, open_voices

Field = tuple[str, str | UploadFile]
_MOST_FIELDS = 100
_PREFIX = "align-upload-"


@dataclass(frozen=True)
class Order:
    """What a client asks for."""

    request: Request
    format: str
    subtitles: writers.Subtitles


@asynccontextmanager
async def read_form(http: HTTPRequest) -> AsyncIterator[list[Field]]:
    """The fields that are filled in. A browser also sends those that were left blank."""
    if not http.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise HTTPException(415, "the request must be multipart/form-data, as `curl -F audio=@talk.wav` sends it")
    limits = {"max_files": _MOST_FIELDS, "max_fields": _MOST_FIELDS, "max_part_size": MAX_TRANSCRIPT_CHARACTERS}
    async with http.form(**limits) as form:
        yield [(name.removesuffix("[]").replace("-", "_"), x) for name, x in form.multi_items() if _is_given(name, x)]


def _is_given(name: str, value: str | UploadFile) -> bool:
    """An empty transcript must not pass for a wish to transcribe."""
    return bool(value or name == "transcript") if isinstance(value, str) else bool(value.filename or value.size)


def open_order(form: Iterable[Field], audio_field: str = "audio", voices: Sequence[Voice] = ()) -> Order:
    """It reads files, so it belongs in a thread. Messages call an upload by its own name."""
    form = list(form)
    with tempfile.TemporaryDirectory(prefix=_PREFIX) as folder:
        try:
            return _open(form, audio_field, Path(folder), voices)
        except AlignerError as error:
            message = with_own_names(str(error))
            for number, (name, _) in enumerate(form):
                if str(error).startswith(os.path.join(folder, str(number), "")):  # it names this field's upload
                    raise FieldError(name, message) from None
            raise type(error)(message) from None


def with_own_names(message: str) -> str:
    """Without the folders in which uploads are kept."""
    return re.sub(rf"{re.escape(os.path.join(tempfile.gettempdir(), _PREFIX))}\w+[/\\]\d+[/\\]", "", message)


def _open(form: list[Field], audio_field: str, folder: Path, voices: Sequence[Voice]) -> Order:
    names = [name for name, _ in form]
    if twice := [n for n in names if names.count(n) > 1 and n not in LISTS]:
        raise given_twice(twice[0])
    audio, transcript = dict(form).get(audio_field), dict(form).get("transcript")
    options = parse_options(
        (name, _option_value(name, value, folder / str(number)))
        for number, (name, value) in enumerate(form)
        if name not in (audio_field, "transcript", "voice")
    )
    options["voice"] = open_voices([*voices, *(_voice(value) for name, value in form if name == "voice")])
    if not isinstance(audio, UploadFile):
        raise _not_uploaded(audio_field, audio)
    if isinstance(transcript, str):
        if FILE_NAME.fullmatch(transcript):
            raise _not_uploaded("transcript", transcript)
        options["encoding"] = "utf-8"
    path = None if transcript is None else _saved("transcript", transcript, folder / str(len(form)))

    subtitles = writers.Subtitles(**{each.name: options.pop(each.name) for each in fields(writers.Subtitles)})
    options["phones"] = options["phones"] or subtitles.syllables
    format = writers.choose("format", options.pop("format") or "json")
    recording = SimpleNamespace(read=audio.file.read, name=_name_of(audio_field, audio))
    request = open_request(recording, path, scores=format == "png", **options)
    writers.check_duration(format, request.recording.duration_hint, request.recording.name)
    return Order(request, format, subtitles)


def _voice(value: str | UploadFile) -> Voice:
    """The speaker's name is that of the upload, less its extension."""
    if isinstance(value, str):
        raise _not_uploaded("voice", value)
    name = _name_of("voice", value)
    return Voice(re.sub(r"\.\w{2,4}$", "", name), value.file, name, "voice")


def _option_value(name: str, value: str | UploadFile, folder: Path) -> str:
    if name == "style" and not isinstance(value, str):  # the option takes the file's text
        return decode(value.file.read(MAX_TRANSCRIPT_BYTES), _name_of(name, value))
    if name in FILES:
        if not isinstance(value, str):
            return str(_saved(name, value, folder))
        if value not in FILES[name]:
            raise _not_uploaded(name, value)
    if not isinstance(value, str) and name in OPTIONS:
        raise FieldError(name, f"{name}: it must be text, not a file")
    return str(value)


def given_twice(name: str) -> FieldError:
    return FieldError(name, f"{name[:40]}: it is given more than once")


def _not_uploaded(name: str, value: str | None) -> FieldError:
    cause = "it is missing" if value is None else "the server opens no paths or URLs"
    message = f"{name}: {cause}; upload the file itself, as `curl -F {name}=@FILE` does"
    return FieldError(name, message, "missing_required_parameter" if value is None else "invalid_value")


def _saved(field: str, value: str | UploadFile, folder: Path) -> Path:
    """As a file of its own, whose extension the readers heed."""
    folder.mkdir()
    with (path := folder / (field if isinstance(value, str) else _name_of(field, value))).open("wb") as file:
        if isinstance(value, str):
            file.write(value.encode())
        else:
            shutil.copyfileobj(value.file, file)
    return path


def _name_of(field: str, upload: UploadFile) -> str:
    """The client's name for it, without folders or anything else that a file system would act on or refuse."""
    name = re.sub(r'[\0-\x1f<>:"|?*]', "_", PureWindowsPath(upload.filename or "").name)
    return name.encode()[-200:].decode(errors="ignore").rstrip(". ") or field


def form_schema(properties: dict[str, Any], required: list[str]) -> dict[str, Any]:
    """A route's `openapi_extra`."""
    schema = {"type": "object", "properties": properties, "required": required}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}
