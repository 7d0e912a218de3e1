"""Every refusal is JSON in the shape of OpenAI's, so that its clients show the cause."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from aligner.base.files import encode
from aligner.engine.model.vocabulary import LanguageError
from aligner.errors import AlignerError, AudioError, TranscriptError

_CLIENT_CLOSED = 499  # as nginx logs it; nobody reads the answer
_CODES = {
    401: "invalid_api_key",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    408: "request_timeout",
    409: "conflict",
    413: "request_too_large",
    415: "unsupported_media_type",
    429: "rate_limit_exceeded",
    500: "server_error",
}
_CODES_OF_PYDANTIC = {"missing": "missing_required_parameter", "extra_forbidden": "unknown_parameter"}


class FieldError(HTTPException):
    """A refusal that one field of the request, `param`, has caused."""

    def __init__(self, param: str, message: str, code: str = "invalid_value", status: int = 400) -> None:
        super().__init__(status, message)
        self.param = param
        self.code = code


def blaming_field(error: AlignerError, audio_field: str | None, text_field: str) -> Exception:
    """Attribute an error to the field that its kind points to, if any."""
    fields = {AudioError: audio_field, TranscriptError: text_field, LanguageError: "language"}
    field = next((field for kind, field in fields.items() if isinstance(error, kind)), None)
    return FieldError(field, str(error)) if field else error


def error_body(error: Exception) -> dict[str, str | None]:
    """Describe an `HTTPException`, an `AlignerError` or a failed validation as OpenAI's API would."""
    status = error.status_code if isinstance(error, HTTPException) else 400
    message = error.detail if isinstance(error, HTTPException) else str(error)
    if isinstance(error, RequestValidationError | ValidationError):
        message = _faults_of(error)
        first = error.errors()[0]
        if first["loc"]:
            error = FieldError(str(first["loc"][-1]), message, _CODES_OF_PYDANTIC.get(first["type"], "invalid_value"))
    return {
        "message": encode(message).decode(),
        "type": "invalid_request_error" if status < HTTPStatus.INTERNAL_SERVER_ERROR else "server_error",
        "param": encode(error.param[:40]).decode() if isinstance(error, FieldError) else None,
        "code": error.code if isinstance(error, FieldError) else _CODES.get(status, "invalid_request"),
    }


def _faults_of(error: RequestValidationError | ValidationError) -> str:
    faults = [(each["loc"][-1] if each["loc"] else "the message", each["msg"]) for each in error.errors()]
    return "; ".join(f"{field}: {cause[:1].lower()}{cause[1:]}" for field, cause in faults[:5])


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return JSONResponse({"error": error_body(HTTPException(status, message))}, status, headers)


def explain_errors(app: FastAPI) -> None:
    """A route refuses by raising `HTTPException`, or an `AlignerError` for 400."""
    for kind in (HTTPException, AlignerError, RequestValidationError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _answer)


async def _answer(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return JSONResponse({"error": error_body(error)}, error.status_code, error.headers)
        case AlignerError() | RequestValidationError():
            return JSONResponse({"error": error_body(error)}, 400)
        case ClientDisconnect():
            return Response(status_code=_CLIENT_CLOSED)
    return refusal(500, "the server failed; its log says why")
