"""The ASGI application: the guards, and the routes behind them."""

from collections.abc import Iterable
from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.responses import RedirectResponse
from fastapi_offline import FastAPIOffline

from aligner.serve.align import align_router
from aligner.serve.errors import explain_errors
from aligner.serve.guards import Guards
from aligner.serve.openai_routes import models_router, transcriptions_router
from aligner.serve.service import Service
from aligner.serve.stream import stream_router
from aligner.version import VERSION


def create_app(service: Service, routers: Iterable[APIRouter] = ()) -> FastAPI:
    """The other `routers` stand behind the same guards, and may take the path /."""
    app = FastAPIOffline(
        title="align serve",
        summary="Says when each word of a transcript is spoken.",
        version=VERSION,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},  # or the page would send its address to swagger.io
    )
    app.add_middleware(Guards, settings=service.settings)
    explain_errors(app)
    own = [make(service) for make in (align_router, transcriptions_router, models_router, stream_router)]
    for router in (*own, *routers):
        app.include_router(router)

    @app.get("/health")
    async def health() -> dict[str, Any]:
        """The model, the limits, and how much is under way."""
        return {
            "status": "ok",
            **service.made_with,
            "requests": service.requests.taken,
            "streams": service.streams.taken,
            **{name: getattr(service.settings, name) for name in ("max_upload_mb", "max_queue", "max_streams")},
        }

    @app.get("/", include_in_schema=False)
    async def home() -> RedirectResponse:
        return RedirectResponse("docs")

    return app
