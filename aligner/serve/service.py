"""What the routes share: the warm model, its queues and the limits on them."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

import numpy as np
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.requests import Request as HTTPRequest

from aligner.api import Aligner
from aligner.audio.source import SAMPLE_RATE
from aligner.engine.request import Request
from aligner.result import Alignment
from aligner.serve.queue import Queue
from aligner.serve.settings import Settings

_SHORT_WINDOWS = 4  # a recording with more is long


class Places:
    """Counts what is under way, and refuses more than the limit with 429. Only the event loop uses it."""

    def __init__(self, limit: int, what: str) -> None:
        self.limit, self.taken, self._what = limit, 0, what

    @contextmanager
    def take(self) -> Iterator[None]:
        if self.taken >= self.limit:
            message = f"the server is at its limit of {self.limit} {self._what}; try again later"
            raise HTTPException(429, message, {"Retry-After": "1"})
        self.taken += 1
        try:
            yield
        finally:
            self.taken -= 1


class Service:
    """A route that uses the model takes a place before it reads its body, and opens its inputs in a thread:

    with service.requests.take():
        request = await run_in_threadpool(open_request, audio, Transcript.plain(text))
        result = await service.align(request, http)
    """

    def __init__(self, model: Aligner, settings: Settings) -> None:
        self.model, self.settings = model, settings
        self.requests = Places(settings.max_queue, "requests")
        self.streams = Places(settings.max_streams, "streams")
        self.made_with = model.made_with
        self.model_name = self.made_with["model"]
        # Long recordings fill their own batches, and have their own thread so that a clip never waits behind one.
        self._short = Queue(model.run, 256 if model.device.type == "cuda" else 8)
        self._long = Queue(model.run, 1)

    def warm_up(self) -> None:
        """Compiles or loads the kernels, which would otherwise fall to the first request."""
        noise = np.random.default_rng(0).normal(0, 0.01, SAMPLE_RATE).astype(np.float32)
        self.model.align(noise, "A line to warm the model up.")

    async def align(self, request: Request, client: HTTPRequest) -> Alignment:
        """The `client` has sent its whole body. If it hangs up, the work is dropped and ClientDisconnect is raised."""
        request = await run_in_threadpool(_decoded_if_short, request)
        result = asyncio.wrap_future((self._short if request.decoded else self._long).submit(request))
        gone = asyncio.ensure_future(_hang_up_of(client))
        try:
            await asyncio.wait((result, gone), return_when=asyncio.FIRST_COMPLETED)
            if not result.done():
                raise ClientDisconnect
            return result.result()
        finally:
            result.cancel()
            gone.cancel()


def _decoded_if_short(request: Request) -> Request:
    """The length that a file states may be missing or wrong, so only decoding shows that it is short."""
    if (request.recording.duration_hint or 0) > 30 * _SHORT_WINDOWS:
        return request
    if len(parts := list(islice(request.parts(), _SHORT_WINDOWS + 1))) > _SHORT_WINDOWS:
        return request
    return replace(request, decoded=lambda: parts)


async def _hang_up_of(client: HTTPRequest) -> None:
    while (await client.receive())["type"] != "http.disconnect":
        pass
