"""The items of `align_many`, opened in groups that share batches."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor
from typing import Any

import torch

from aligner.engine.request import Request, open_request
from aligner.errors import AlignerError
from aligner.options import NAMES

_ARGUMENTS = NAMES | {"audio", "transcript"}


def limits_on(device: torch.device) -> tuple[float, int]:
    """Give the seconds of sound and the number of items, either of which fills a group."""
    return (2 * 3600, 4096) if device.type == "cuda" else (240, 16)


class Groups:
    """Opens the items as requests, a group at a time. An item that is an error keeps its place.

    `failure` is the caller's own error that ended the items, to be raised once those before it are done.
    """

    def __init__(self, items: Iterable[Any], options: Mapping[str, Any]) -> None:
        self._items, self._options = items, options
        self.failure: Exception | None = None

    def of(self, most_s: float, most_items: int, pool: Executor) -> Iterator[list[Request | AlignerError]]:
        group: list[Request | AlignerError] = []
        held_s = 0.0
        for request in self._requests():
            if isinstance(request, Request):
                request = request.decoding_in(pool)
                held_s += request.recording.duration_hint or most_s
            group.append(request)
            if held_s >= most_s or len(group) >= most_items:
                yield group
                group, held_s = [], 0.0
        if group:
            yield group

    def _requests(self) -> Iterator[Request | AlignerError]:
        try:
            for index, item in enumerate(self._items):
                yield self._open(index, item)
        except Exception as error:
            self.failure = error

    def _open(self, index: int, item: Any) -> Request | AlignerError:
        if isinstance(item, AlignerError):
            return item
        if isinstance(item, tuple | list) and len(item) == 2:
            named = {**self._options, "audio": item[0], "transcript": item[1]}
        elif isinstance(item, Mapping):
            named = {**self._options, **item}
        else:
            raise TypeError(f"item {index} must be (audio, transcript) or a dict, not {type(item).__name__}")
        if not _ARGUMENTS.issuperset(named) or "audio" not in named:
            raise TypeError(f"item {index} must have `audio` and no keys but `align`'s arguments, not {list(named)}")
        try:
            return open_request(**named)
        except AlignerError as error:
            return error
