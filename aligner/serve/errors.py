"""Every refusal is JSON in the shape of OpenAI's, so that its clients show the cause."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from aligner.errors import AlignerError
from aligner.runtime.files import encode

_CLIENT_CLOSED = 499  # as nginx logs it; nobody reads the answer


def error_body(status: int, message: str) -> dict[str, str]:
    kind = "invalid_request_error" if status < HTTPStatus.INTERNAL_SERVER_ERROR else "server_error"
    return {"message": encode(message).decode(), "type": kind}


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return JSONResponse({"error": error_body(status, message)}, status, headers)


def explanation_of(error: Exception) -> str:
    if isinstance(error, RequestValidationError | ValidationError):
        faults = [(each["loc"][-1] if each["loc"] else "the message", each["msg"]) for each in error.errors()]
        return "; ".join(f"{field}: {cause[:1].lower()}{cause[1:]}" for field, cause in faults[:5])
    return error.detail if isinstance(error, HTTPException) else str(error)


def explain_errors(app: FastAPI) -> None:
    """A route refuses by raising `HTTPException`, or an `AlignerError` for 400."""
    for kind in (HTTPException, AlignerError, RequestValidationError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _answer)


async def _answer(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return refusal(error.status_code, error.detail, error.headers)
        case AlignerError() | RequestValidationError():
            return refusal(400, explanation_of(error))
        case ClientDisconnect():
            return Response(status_code=_CLIENT_CLOSED)
    return refusal(500, "the server failed; its log says why")
