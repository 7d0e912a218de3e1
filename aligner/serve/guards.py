"""What every request must pass before it reaches a route: its Host, its origin, the token and its size."""

import asyncio
import secrets
import socket
from html import escape
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from aligner.serve.errors import notice, refusal, wants_page
from aligner.serve.settings import Settings, as_address, is_loopback


class Guards:
    """ASGI middleware. A browser gives the token once, as `?token=`, and keeps it as a cookie."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._is_public = not is_loopback(settings.host)
        own = [settings.host, *settings.allowed_hosts, *([socket.gethostname()] if self._is_public else [])]
        self._names = {name.lower() for name in own}
        self._cookie = f"align-token-{settings.port}"  # browsers share cookies between a host's ports
        self._most_bytes = settings.max_upload_mb * 10**6
        self._too_large = f"the request is larger than the limit of {settings.max_upload_mb:g} MB"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        answer = self._check_site(request) or self._check_token(request) or self._check_length(request)
        await (answer or self._app)(scope, self._limited(receive) if scope["type"] == "http" else receive, send)

    def _check_site(self, request: HTTPConnection) -> Response | None:
        """Any page can make a browser send requests here, and can read the answers if it points its own name here."""
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if not self._is_own(host):
            message = f"this server does not answer to the Host {host!r}; start it with --allow-host NAME"
            return refusal(request, 403, message)
        is_foreign = origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")
        if is_foreign or (_is_from_elsewhere(request) and not self._is_link_with_token(request)):
            message = "requests from another site's page are refused; type the address into the browser"
            return refusal(request, 403, message)
        return None

    def _is_link_with_token(self, request: HTTPConnection) -> bool:
        """Whether a tab follows a link that gives a token. `_check_token` answers it, so it reaches no route."""
        is_tab = wants_page(request) and request.headers.get("sec-fetch-dest") == "document"
        return is_tab and bool(self._settings.token) and "token" in request.query_params

    def _is_own(self, host: str) -> bool:
        try:
            name = "" if "@" in host else urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        return is_loopback(name) or name in self._names or (self._is_public and as_address(name) is not None)

    def _check_token(self, request: HTTPConnection) -> Response | None:
        if not (token := self._settings.token):
            return None
        scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
        in_header, in_url = credentials.strip() if scheme.lower() == "bearer" else "", request.query_params.get("token")
        given = [in_url or ""]
        if not _is_from_elsewhere(request):
            given += [in_header, request.cookies.get(self._cookie, "")]
        if not any(secrets.compare_digest(each.encode(), token.encode()) for each in given):
            message = 'the token is missing or wrong; send "Authorization: Bearer TOKEN", or add ?token=TOKEN'
            return refusal(request, 401, message, {"WWW-Authenticate": "Bearer"})
        if in_url is None or not wants_page(request):
            return None
        # A page is opened again without the token, which keeps it out of the address bar.
        address = str(request.url.remove_query_params("token"))
        answer = _leading_to(address) if _is_from_elsewhere(request) else RedirectResponse(address, 303)
        answer.set_cookie(self._cookie, token, httponly=True, samesite="strict", secure=request.url.is_secure)
        return answer

    def _check_length(self, request: HTTPConnection) -> Response | None:
        length = request.headers.get("content-length", "")
        return refusal(request, 413, self._too_large) if length.isdecimal() and int(length) > self._most_bytes else None

    def _limited(self, receive: Receive) -> Receive:
        """For a body that states no length, or that stops arriving."""
        n_bytes, is_whole, idle_s = 0, False, self._settings.idle_s

        async def limited() -> Message:
            nonlocal n_bytes, is_whole
            try:
                async with asyncio.timeout(None if is_whole else idle_s):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, f"nothing of the request has arrived for {idle_s:g} s") from None
            n_bytes, is_whole = n_bytes + len(message.get("body", b"")), not message.get("more_body")
            if n_bytes > self._most_bytes:
                raise HTTPException(413, self._too_large)
            return message

        return limited


def _is_from_elsewhere(request: HTTPConnection) -> bool:
    return request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none")


def _leading_to(address: str) -> Response:
    """Go on from a page of our own. A redirect would still count as the other site's, and carry no cookie."""
    head = f'<meta http-equiv="refresh" content="0; url={escape(address)}">'
    link = f'<p><a href="{escape(address)}">Continue</a></p>'
    return notice("align serve", link, 200, {"Referrer-Policy": "no-referrer"}, head)
