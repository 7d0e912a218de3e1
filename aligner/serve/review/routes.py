"""The editor's routes. A result is named by its path in the served folder, as `?name=day1/a.json`."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict
from functools import lru_cache, partial
from html import escape
from pathlib import Path, PurePosixPath
from typing import Annotated, Any
from urllib.parse import quote, unquote_to_bytes

from fastapi import APIRouter, Depends, FastAPI, Header, Query, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse

from aligner import writers
from aligner.base.files import encode
from aligner.corpus.suffixes import AUDIO_SUFFIXES, TRANSCRIPT_SUFFIXES
from aligner.editor.build import asset, editor, fill
from aligner.editor.clips import CLIP_S, Loudness, encode_clip, measure_loudness
from aligner.formats.results.sound import open_part
from aligner.result import Alignment
from aligner.serve.align import answer_form
from aligner.serve.form import Field, Order, open_order
from aligner.serve.review.folder import Folder
from aligner.serve.review.listing import Listing
from aligner.serve.review.stretch import Stretch
from aligner.serve.service import Service

# A page holds a version of its result, so a stored copy would be out of date.
_PAGE_HEADERS = {"Cache-Control": "no-store", "Content-Security-Policy": "frame-ancestors 'none'"}
# A batch does not look for the others, but they are read, or refused with advice on how to save them.
_TRANSCRIPT_SUFFIXES = (
    *TRANSCRIPT_SUFFIXES,
    *(".tsv", ".csv", ".ctm", ".wrd", ".jsonl", ".ndjson", ".markdown", ".html", ".htm", ".xhtml", ".xml", ".doc"),
)


def _name(name: str, http: Request) -> str:
    """From the query's own bytes, because a file's name need not be UTF-8."""
    given = dict(part.partition(b"=")[::2] for part in http.scope["query_string"].split(b"&")).get(b"name")
    return name if given is None or "\ufffd" not in name else os.fsdecode(unquote_to_bytes(given))


Name = Annotated[str, Depends(_name)]


def review_router(service: Service, results: Path | None) -> APIRouter:
    folder = Folder(results)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        folder.close()

    router = APIRouter(lifespan=lifespan, tags=["editor"])
    for part in (_pages(folder), _results(service, folder), _sound(service, folder)):
        router.include_router(part, prefix="/review")

    @router.get("/", include_in_schema=False)
    def home() -> Response:
        return RedirectResponse(f"review/{_link('edit', folder.single.name) if folder.single else ''}")

    return router


def _pages(folder: Folder) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/")
    def list_page() -> Response:
        template, style, script = (asset(f"list.{kind}") for kind in ("html", "css", "js"))
        kept = "in this folder, under dropped/" if folder.is_lasting() else "until the server stops"
        title = escape(folder.title or "align serve")
        suffixes = {"recordings": " ".join(sorted(AUDIO_SUFFIXES)), "transcripts": " ".join(_TRANSCRIPT_SUFFIXES)}
        style, script = asset("base.css") + style, asset("direction.js") + script
        return _page(fill(template, style=style, script=script, connects=True, title=title, kept=kept, **suffixes))

    @router.get("/edit")
    def edit_page(name: Name) -> Response:
        opened, in_place = folder.open(name), folder.is_lasting(name)
        data = {
            "id": hashlib.sha256(os.fsencode(opened.path.resolve())).hexdigest()[:16],
            "version": opened.version,
            "inPlace": in_place,
            "saveAs": f"{PurePosixPath(name).stem}{'.edited' * in_place}.json",
            "links": {"home": "./", **{key: _link(key, name) for key in ("result", "clip", "loudness", "stretch")}},
        }
        return _page(editor(opened.result, writers.Request(name), name, data))

    return router


def _results(service: Service, folder: Folder) -> APIRouter:
    router, listing = APIRouter(), Listing(folder)

    @router.get("/results")
    def list_results(named: str = "", limit: Annotated[int, Query(ge=1)] = 200) -> Response:
        """The results whose names hold `named`, the most doubtful first."""
        rows = [row for row in listing.rows() if named.casefold() in row.name.casefold()]
        return _json(
            {"total": len(rows), "results": [asdict(x) | {"page": _link("edit", x.name)} for x in rows[:limit]]}
        )

    @router.post("/results", status_code=201)
    async def add_result(http: Request) -> Response:
        """Align a form, as /v1/align does, and keep the recording and the result for editing."""
        with tempfile.TemporaryFile() as recording:

            def read(form: list[Field]) -> Order:
                order, upload = open_order(form), dict(form)["audio"]
                assert isinstance(upload, UploadFile)
                upload.file.seek(0)
                shutil.copyfileobj(upload.file, recording)
                recording.seek(0)
                return order

            def write(result: Alignment, order: Order) -> Response:
                name = folder.add(result, recording)
                return _json({"name": name, "page": _link("edit", name)}, 201)

            return await answer_form(service, http, read, write)

    @router.get("/result")
    def get_result(name: Name) -> Response:
        """A result as JSON. Its ETag is what a save must give as If-Match."""
        opened = folder.open(name)
        headers = {"ETag": f'"{opened.version}"', "Cache-Control": "no-store"}
        return Response(encode(opened.result.render("json")), headers=headers, media_type="application/json")

    @router.put("/result", status_code=204)
    async def save_result(name: Name, http: Request, if_match: Annotated[str | None, Header()] = None) -> Response:
        """Replace a result with the JSON in the body. If the file is no longer the version in If-Match: 412."""
        if if_match is None:
            raise HTTPException(428, "If-Match must give the ETag of the version that is to be replaced")
        with service.requests.take():
            replacing = if_match.removeprefix("W/").strip('"')  # a proxy that compresses makes it weak
            version = await run_in_threadpool(folder.save, name, await http.body(), replacing)
        return Response(status_code=204, headers={"ETag": f'"{version}"'})

    return router


def _sound(service: Service, folder: Folder) -> APIRouter:
    router = APIRouter()

    @lru_cache(maxsize=16)
    def loudness_of(name: str, recording: str, written_ns: int, duration_s: float) -> Loudness:
        return measure_loudness(open_part(folder.open(name).result, recording))

    @router.get("/loudness", include_in_schema=False)
    def loudness(name: Name) -> Response:
        opened = folder.open(name)
        recording = folder.recording_of(opened)
        found = loudness_of(name, recording, os.stat(recording).st_mtime_ns, opened.result.duration)
        return _json(found.to_dict() | {"duration": found.duration_s})

    @router.get("/clip", include_in_schema=False)
    def clip(name: Name, index: Annotated[int, Query(ge=0, lt=10**9)]) -> Response:
        opened = folder.open(name)
        if index * CLIP_S >= opened.result.duration:
            raise HTTPException(404, f"{name} ends before clip {index}")
        sound = encode_clip(partial(open_part, opened.result, folder.recording_of(opened)), index)
        return Response(sound, media_type="audio/webm")

    @router.post("/stretch")
    async def align_stretch(name: Name, stretch: Stretch, http: Request) -> Response:
        """Time some words again, in a stretch of a result's recording. Nothing is saved."""
        with service.requests.take():
            opened = await run_in_threadpool(folder.open, name)
            recording = await run_in_threadpool(folder.recording_of, opened)
            return _json({"words": await stretch.time(opened.result, recording, partial(service.align, client=http))})

    return router


def _link(route: str, name: str) -> str:
    """Relative, so that it also works behind a proxy that adds a prefix."""
    return f"{route}?name={quote(os.fsencode(name))}"


def _page(html: str) -> Response:
    return Response(encode(html), headers=_PAGE_HEADERS, media_type="text/html")


def _json(value: Any, status: int = 200) -> Response:
    """In ASCII, which can also spell a file name that is not UTF-8."""
    return Response(json.dumps(value), status, {"Cache-Control": "no-store"}, "application/json")
