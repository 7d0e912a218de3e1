"""`GET /v1/models`: OpenAI's list of models, which holds the one that is loaded."""

import time
from typing import Any

from fastapi import APIRouter

from aligner.engine.model.locate import ALIASES, official_name
from aligner.serve.errors import FieldError
from aligner.serve.service import Service

ANY_WHISPER = "whisper-1"  # OpenAI's name, which stands for the server's model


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
