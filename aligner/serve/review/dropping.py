"""Aligning a recording that was dropped on the list, and telling the page how far that has come."""

import shutil
import tempfile
from contextvars import ContextVar
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.datastructures import UploadFile

from aligner.result import Alignment
from aligner.serve.align import answer_form
from aligner.serve.form import Field, Order, open_order
from aligner.serve.review.folder import Folder
from aligner.serve.review.links import as_json, link
from aligner.serve.service import Service

_own: ContextVar[dict[str, Any] | None] = ContextVar("own_progress", default=None)


def note_progress(stage: str, done: float, total: float | None) -> None:
    """The model's progress hook. It is called in the context of the request that it works for."""
    if (progress := _own.get()) is not None:
        progress.update(stage=stage, done=done, total=total)


def dropping_router(service: Service, folder: Folder) -> APIRouter:
    router = APIRouter()
    jobs: dict[str, dict[str, Any]] = {}

    @router.post("/results", status_code=201)
    async def add_result(http: Request, job: str = "") -> Response:
        """Align a form, as /v1/align does, and keep the recording and the result for editing.

        `job` is any name of the client's choosing, by which it may ask for the progress.
        """
        with tempfile.TemporaryFile() as recording:

            def read(form: list[Field]) -> Order:
                note_progress("", 0, None)
                order, upload = open_order(form), dict(form)["audio"]
                assert isinstance(upload, UploadFile)
                upload.file.seek(0)
                shutil.copyfileobj(upload.file, recording)
                recording.seek(0)
                return order

            def write(result: Alignment, order: Order) -> Response:
                name = folder.add(result, recording)
                return as_json({"name": name, "page": link("edit", name)}, 201)

            jobs[job] = {}
            token = _own.set(jobs[job])
            try:
                return await answer_form(service, http, read, write)
            finally:
                _own.reset(token)
                jobs.pop(job, None)

    @router.get("/progress")
    async def progress(job: str) -> Response:
        """The `stage` that a job is at, and how much of its `total` is `done`. Empty until its form has come."""
        return as_json(dict(jobs.get(job, {})))

    return router
