"""Every refusal is JSON in the shape of OpenAI's, so that its clients show the cause. A browser's tab gets a page."""

from collections.abc import Mapping
from html import escape
from http import HTTPStatus

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import HTMLResponse, JSONResponse, Response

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


def wants_page(request: HTTPConnection) -> bool:
    """Whether a browser is opening the address in a tab."""
    return request.scope.get("method") == "GET" and "text/html" in request.headers.get("accept", "")


def notice(title: str, html: str, status: int, headers: Mapping[str, str] | None = None, head: str = "") -> Response:
    """Make a page that says one thing, and runs no script."""
    policy = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
    page = f"""<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">{head}<title>{escape(title)}</title>
<body style="max-width: 36rem; margin: 15vh auto; padding: 0 1rem; font: 1rem/1.5 system-ui; overflow-wrap: anywhere">
<h1>{escape(title)}</h1>{html}</body></html>"""
    return HTMLResponse(
        page, status, {"Content-Security-Policy": policy, "Cache-Control": "no-store", **(headers or {})}
    )


def refusal(request: HTTPConnection, status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return _refused(request, HTTPException(status, message), status, headers)


def _refused(request: HTTPConnection, error: Exception, status: int, headers: Mapping[str, str] | None) -> Response:
    body = error_body(error)
    if not wants_page(request):
        return JSONResponse({"error": body}, status, headers)
    if status == HTTPStatus.UNAUTHORIZED:
        advice = "Open the address that <code>align serve</code> printed when it started. It ends in ?token=…"
        return notice("The token is missing or wrong", f"<p>{advice}</p>", status, headers)
    message = body["message"] or ""
    # Relative, so that it also works behind a proxy that adds a prefix.
    home = "../" * (request.url.path.count("/") - 1) or "./"
    way_on = f'<p><a href="{home}">Go to the start page</a></p>'
    html = f"<p>{escape(message[:1].upper() + message[1:])}</p>{way_on}"
    return notice(HTTPStatus(status).phrase, html, status, headers)


def explain_errors(app: FastAPI) -> None:
    """A route refuses by raising `HTTPException`, or an `AlignerError` for 400."""
    for kind in (HTTPException, AlignerError, RequestValidationError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _answer)


async def _answer(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return _refused(request, error, error.status_code, error.headers)
        case AlignerError() | RequestValidationError():
            return _refused(request, error, 400, None)
        case ClientDisconnect():
            return Response(status_code=_CLIENT_CLOSED)
    return refusal(request, 500, "the server failed; its log says why")
