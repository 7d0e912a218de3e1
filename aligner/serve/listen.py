"""The socket, and the uvicorn server on it."""

import os
import socket
from urllib.parse import quote

import uvicorn
from starlette.types import ASGIApp

from aligner.errors import AlignerError
from aligner.serve.settings import Settings, as_address

_GRACE_S = 5  # for requests that are under way when the server is told to stop


def open_socket(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno).lower() if error.errno and error.errno > 0 else "no such host"
        raise AlignerError(f"cannot listen on {settings.host}, port {settings.port}: {cause}") from None
    # Connections inherit this. Without it, the body of each answer waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def url_of(settings: Settings) -> str:
    """What to open in a browser."""
    address = as_address(settings.host)
    host = "localhost" if address and address.is_unspecified else settings.host
    host = f"[{host}]" if ":" in host else host
    return f"http://{host}:{settings.port}/" + (f"?token={quote(settings.token, '')}" if settings.token else "")


def server_of(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,  # it would hold tokens
        ws_per_message_deflate=False,
        ws_ping_timeout=None,  # the answer to a ping may wait behind minutes of sound
        timeout_graceful_shutdown=_GRACE_S,
    )
    return uvicorn.Server(config)
