"""`align serve`: keep the model warm behind HTTP."""

from contextlib import suppress
from dataclasses import fields, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from aligner.errors import AlignerError, installing
from aligner.flags import POSITIVE, model_options, valued
from aligner.serve.settings import Settings, is_loopback

_NEEDED = ("fastapi", "fastapi_offline", "platformdirs", "python_multipart", "uvicorn", "websockets")


def _token(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    if value is not None and not (value and all("!" <= character <= "~" for character in value)):
        raise click.BadParameter("it must be ASCII letters, digits or signs, with no spaces")
    return value


@click.command()
@click.argument("results", metavar="[RESULT|FOLDER]", required=False, type=click.Path(exists=True, path_type=Path))
@valued("--host", "HOST", str, "Any but a loopback address needs a token.", Settings.host)
@valued("--port", "PORT", click.IntRange(0, 65535), "0 takes any.", Settings.port)
@click.option("--token", envvar="ALIGN_TOKEN", show_envvar=True, callback=_token, help="What every client must send.")
@click.option("--allow-host", "allowed_hosts", multiple=True, metavar="NAME", help="Answer to this name too.")
@valued("--max-upload-mb", "MB", POSITIVE, "The largest request.", Settings.max_upload_mb)
@valued("--max-queue", "N", click.IntRange(min=1), "Requests under way at once.", Settings.max_queue)
@valued("--max-streams", "N", click.IntRange(min=1), "Streams at once.", Settings.max_streams)
@model_options
def serve(results: Path | None, **options: Any) -> None:
    """Keep the model warm, and align over HTTP.

    The address that is printed opens RESULT, or a FOLDER of results, for correcting in a browser. /docs describes the
    routes.
    """
    settings = Settings(**{each.name: options.pop(each.name) for each in fields(Settings) if each.name in options})
    if not (is_loopback(settings.host) or settings.token):
        raise click.UsageError(f"other machines could reach {settings.host!r}, so it needs --token or ALIGN_TOKEN")
    if not all(map(find_spec, _NEEDED)):
        raise AlignerError(f"the server needs the extra `serve`: {installing('serve')}")

    from aligner.serve.listen import open_socket, server_of, url_of

    with open_socket(settings) as listener:  # before torch loads, so that a port in use is refused at once
        from aligner.api import Aligner
        from aligner.serve.app import create_app
        from aligner.serve.review import note_progress, review_router
        from aligner.serve.service import Service

        model = Aligner(**options, progress=note_progress)
        service = Service(model, replace(settings, port=listener.getsockname()[1]))
        server = server_of(create_app(service, [review_router(service, results)]))
        service.warm_up()
        click.echo(f"align: listening on {url_of(service.settings)}", err=True)
        with suppress(KeyboardInterrupt):
            server.run([listener])
