"""The editor's pages, and the routes by which it reads, saves and hears a result."""

import os
from contextlib import suppress
from functools import lru_cache, partial
from html import escape
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, RedirectResponse

from aligner import writers
from aligner.base.files import encode
from aligner.corpus.suffixes import AUDIO_SUFFIXES, TRANSCRIPT_SUFFIXES
from aligner.editor.build import asset, editor, fill, scripts
from aligner.editor.clips import CLIP_S, Loudness, encode_clip, measure_loudness
from aligner.formats.results.origin import offset_of
from aligner.formats.results.sound import open_part
from aligner.serve.review.download import download_router, formats_for
from aligner.serve.review.dropping import dropping_router
from aligner.serve.review.folder import Folder, Opened, draft_id
from aligner.serve.review.links import Name, Viewed, as_json, link
from aligner.serve.review.list_routes import list_router
from aligner.serve.review.stretch import Stretch
from aligner.serve.review.video import video_type
from aligner.serve.service import Service
from aligner.serve.settings import is_loopback

# A page holds a version of its result, so a stored copy would be out of date.
_PAGE_HEADERS = {"Cache-Control": "no-store", "Content-Security-Policy": "frame-ancestors 'none'"}
# A batch does not look for the others, but they are read, or refused with advice on how to save them.
_TRANSCRIPT_SUFFIXES = (
    *TRANSCRIPT_SUFFIXES,
    *(".tsv", ".csv", ".ctm", ".wrd", ".jsonl", ".ndjson", ".markdown", ".html", ".htm", ".xhtml", ".xml", ".doc"),
)


def review_router(service: Service, results: Path | None) -> APIRouter:
    is_private = is_loopback(service.settings.host) and not service.settings.allowed_hosts
    folder = Folder(results, is_private)
    router = APIRouter(tags=["editor"])
    with_model = [make(service, folder) for make in (dropping_router, _results, download_router, _sound)]
    for part in (_pages(folder), list_router(folder), *with_model):
        router.include_router(part, prefix="/review")

    @router.get("/", include_in_schema=False)
    def home() -> Response:
        return RedirectResponse(f"review/{link('edit', folder.single.name) if folder.single else ''}")

    return router


def _pages(folder: Folder) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/")
    def list_page() -> Response:
        html = {
            "title": escape(folder.title or "align serve"),
            "folder": draft_id(folder.single or folder.dropped),
            "kept": "this folder, under dropped/" if folder.is_given else escape(_from_home(folder.dropped)),
            "recordings": " ".join(sorted(AUDIO_SUFFIXES)),
            "transcripts": " ".join(_TRANSCRIPT_SUFFIXES),
        }
        style = asset("base.css") + asset("list.css")
        return _page(fill(asset("list.html"), style=style, script=scripts("direction", "list"), connects=True, **html))

    @router.get("/edit")
    def edit_page(name: Name, view: Viewed) -> Response:
        opened = folder.open(name)
        links = {key: link(key, name) for key in ("result", "clip", "loudness", "stretch", "download")}
        links["home"] = link("./", name, view, key="at")
        if not folder.single:
            links["next"] = link("next", name, view)
        data: dict[str, Any] = {
            "id": draft_id(opened.path.resolve()),
            "version": opened.version,
            "inPlace": True,
            "saveAs": f"{PurePosixPath(name).stem}.edited.json",
            "formats": list(formats_for(name)),
            "links": links,
        }
        if _video_of(folder, opened):
            links["video"] = link("video", name)
            data["videoOffset"] = offset_of(opened.result) or 0
        return _page(editor(opened.result, writers.Request(name), name, data))

    return router


def _from_home(path: Path) -> str:
    """Spell a path without the user's name, if it is in their home folder."""
    with suppress(ValueError, RuntimeError):
        return str("~" / path.relative_to(Path.home().resolve()))
    return str(path)


def _video_of(folder: Folder, opened: Opened) -> tuple[str, str] | None:
    """Give the recording's path and media type, if it is there and has a picture."""
    with suppress(HTTPException):
        recording = folder.recording_of(opened)
        if media_type := video_type(recording):
            return recording, media_type
    return None


def _results(service: Service, folder: Folder) -> APIRouter:
    router = APIRouter()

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
        return as_json(found.to_dict() | {"duration": found.duration_s})

    @router.get("/clip", include_in_schema=False)
    def clip(name: Name, index: Annotated[int, Query(ge=0, lt=10**9)]) -> Response:
        opened = folder.open(name)
        if index * CLIP_S >= opened.result.duration:
            raise HTTPException(404, f"{name} ends before clip {index}")
        sound = encode_clip(partial(open_part, opened.result, folder.recording_of(opened)), index)
        return Response(sound, media_type="audio/webm")

    @router.get("/video", include_in_schema=False)
    def video(name: Name) -> Response:
        if not (found := _video_of(folder, folder.open(name))):
            raise HTTPException(404, f"the recording of {name} has no picture")
        path, media_type = found
        return FileResponse(path, headers={"X-Content-Type-Options": "nosniff"}, media_type=media_type)

    @router.post("/stretch")
    async def align_stretch(name: Name, stretch: Stretch, http: Request) -> Response:
        """Time some words again, in a stretch of a result's recording. Nothing is saved."""
        with service.requests.take():
            opened = await run_in_threadpool(folder.open, name)
            recording = await run_in_threadpool(folder.recording_of, opened)
            return as_json({"words": await stretch.time(opened.result, recording, partial(service.align, client=http))})

    return router


def _page(html: str) -> Response:
    return Response(encode(html), headers=_PAGE_HEADERS, media_type="text/html")
