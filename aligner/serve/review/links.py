"""How the editor's routes name a result, by its path in the served folder as in `?name=day1/a.json`, and answer."""

import json
import os
from typing import Annotated, Any
from urllib.parse import quote, unquote_to_bytes

from fastapi import Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from aligner.serve.review.listing import View


def file_name_in(http: Request, key: str) -> str:
    """Read a parameter from the query's own bytes, because a file's name need not be UTF-8."""
    name = http.query_params.get(key, "")
    given = dict(part.partition(b"=")[::2] for part in http.scope["query_string"].split(b"&")).get(key.encode())
    return name if given is None or "\ufffd" not in name else os.fsdecode(unquote_to_bytes(given))


def _name(name: str, http: Request) -> str:
    return file_name_in(http, "name")


def _view(http: Request) -> View:
    try:
        return View.model_validate(dict(http.query_params))
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None


Name = Annotated[str, Depends(_name)]
Viewed = Annotated[View, Depends(_view)]


def link(route: str, name: str, view: View | None = None, key: str = "name") -> str:
    """Make an address that is relative, so that it also works behind a proxy that adds a prefix."""
    return f"{route}?{key}={quote(os.fsencode(name))}{view.query() if view else ''}"


def as_json(value: Any, status: int = 200) -> Response:
    """Answer in ASCII, which can also spell a file name that is not UTF-8."""
    return Response(json.dumps(value), status, {"Cache-Control": "no-store"}, "application/json")
