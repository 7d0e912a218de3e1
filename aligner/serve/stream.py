"""`WS /v1/stream`: `Aligner.stream` over a WebSocket. docs/streaming.md gives the messages."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal

import numpy as np
from fastapi import APIRouter, HTTPException, WebSocket, WebSocketDisconnect, status
from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.concurrency import run_in_threadpool

from aligner.errors import AlignerError
from aligner.result import Word
from aligner.serve.errors import blaming_field, error_body
from aligner.serve.service import Service
from aligner.text.transcript import Transcript

_PIECE_BYTES = 1 << 14
_PIECES_AHEAD = 256  # beyond which the sender is made to wait
_MOST_FED_S = 10  # at once, so that words come out and a hang-up is noticed
_SAMPLE_TYPES = {"int16": "<i2", "float32": "<f4"}
_WORD_KEYS = ("text", "start", "end", "confidence", "status", "char_start", "char_end")


class Start(BaseModel):
    """The client's first message."""

    model_config = ConfigDict(extra="forbid")

    type: Literal["start"] = "start"
    text: str
    language: str | None = None
    sample_rate: int = 16_000
    sample_format: Literal["int16", "float32"] = "int16"


class Finish(BaseModel):
    type: Literal["finish"]


def stream_router(service: Service) -> APIRouter:
    router = APIRouter()

    @router.websocket("/v1/stream")
    async def stream(socket: WebSocket) -> None:
        with service.streams.take(), suppress(WebSocketDisconnect, TimeoutError):
            await socket.accept()
            await _Session(service, socket).run()

    return router


class _Session:
    """Sound is received while the model works, and what has gathered is fed at once, so a stream catches up."""

    def __init__(self, service: Service, socket: WebSocket) -> None:
        self._model, self._socket, self._idle_s = service.model, socket, service.settings.idle_s
        self._pieces = asyncio.Queue[bytes](_PIECES_AHEAD)  # an empty one is the end

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                if isinstance(first := await self._receive(), bytes):
                    raise HTTPException(400, 'the first message must be JSON, such as {"text": "..."}')
                listening = tasks.create_task(self._listen())
                await self._follow(Start.model_validate_json(first))
                listening.cancel()
        except ExceptionGroup as group:
            error = group.exceptions[0]
            if not isinstance(error, AlignerError | HTTPException | ValidationError):
                raise error from None
            if isinstance(error, AlignerError):
                error = blaming_field(error, None, "text")
            await self._send("error", error=error_body(error))
            return await self._socket.close(status.WS_1008_POLICY_VIOLATION)
        await self._socket.close()

    async def _listen(self) -> None:
        while isinstance(message := await self._receive(), bytes):
            for at in range(0, len(message), _PIECE_BYTES):
                await self._pieces.put(message[at : at + _PIECE_BYTES])
        Finish.model_validate_json(message)
        await self._pieces.put(b"")
        while (await self._socket.receive())["type"] != "websocket.disconnect":
            pass
        raise WebSocketDisconnect

    async def _follow(self, start: Start) -> None:
        stream = await run_in_threadpool(
            lambda: self._model.stream(
                Transcript.plain(start.text),  # type: ignore[arg-type]  # never taken for a path
                language=start.language,
                sample_rate=start.sample_rate,
            )
        )
        await self._send("ready")
        kind, held, n_sent, piece = np.dtype(_SAMPLE_TYPES[start.sample_format]), b"", 0, None
        while piece != b"":
            held += (piece := await self._pieces.get())
            if self._pieces.empty() or len(held) >= _MOST_FED_S * start.sample_rate * kind.itemsize:
                samples = np.frombuffer(held, kind, len(held) // kind.itemsize)
                held = held[samples.nbytes :]
                n_sent += await self._send_words(await run_in_threadpool(stream.feed, samples))
        result = await run_in_threadpool(stream.finish)
        await self._send_words(result.words[n_sent:])
        await self._send("result", result=await run_in_threadpool(result.to_dict))

    async def _receive(self) -> str | bytes:
        try:
            async with asyncio.timeout(self._idle_s):  # `wait_for` can swallow a cancellation in Python 3.11
                message = await self._socket.receive()
        except TimeoutError:
            raise HTTPException(408, f"nothing has arrived for {self._idle_s:g} s") from None
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        return message["bytes"] if message.get("text") is None else message["text"]

    async def _send_words(self, words: Sequence[Word]) -> int:
        if words:
            await self._send("words", words=list(map(_described, words)))
        return len(words)

    async def _send(self, kind: str, **content: Any) -> None:
        """A client that never reads must not keep its place for good."""
        async with asyncio.timeout(self._idle_s):
            await self._socket.send_text(json.dumps({"type": kind, **content}))


def _described(word: Word) -> dict[str, Any]:
    return {key: getattr(word, key) for key in _WORD_KEYS} | ({"heard": word.heard} if word.heard else {})
