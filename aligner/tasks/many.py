"""Items that come from a dataset: their `id`s, and their sound as Hugging Face gives it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from aligner.corpus.values import as_arguments
from aligner.engine.request import Outcome
from aligner.errors import AlignerError, AudioError

AlignAll = Callable[[Iterator[Any]], Iterator[Outcome]]  # gives a result or an error for each item, in order


def with_ids(items: Iterable[Any], align_all: AlignAll) -> Iterator[Outcome]:
    """Align the items, and give each result or error its item's `id`."""
    ids: deque[Any] = deque()

    def plain() -> Iterator[Any]:
        for item in items:
            given = item.get("id") if isinstance(item, Mapping) else None
            ids.append(given.item() if isinstance(given, np.generic) else given)
            try:
                yield _as_arguments(item)
            except AudioError as error:
                yield error

    for outcome in align_all(plain()):
        given = ids.popleft()
        if isinstance(outcome, AlignerError):
            outcome.id = given  # type: ignore[attr-defined]
        elif given is not None:
            outcome = replace(outcome, extra={**(outcome.extra or {}), "id": given})
        yield outcome


def _as_arguments(item: Any) -> Any:
    """Leave a malformed item as it is, to be refused in its turn."""
    if isinstance(item, tuple | list) and len(item) == 2:
        return item if isinstance(item[0], np.ndarray) else as_arguments(item[0]) | {"transcript": item[1]}
    if isinstance(item, Mapping) and "audio" in item:
        return {name: value for name, value in item.items() if name != "id"} | as_arguments(item["audio"])
    return item


def raising(outcomes: Iterator[Any], on_error: str) -> Iterator[Any]:
    """Give the outcomes, of which an error is raised if that is what `on_error` says."""
    if on_error not in ("raise", "yield"):
        raise ValueError(f'on_error must be "raise" or "yield", not {on_error!r}')

    def checked() -> Iterator[Any]:
        for outcome in outcomes:
            if on_error == "raise" and isinstance(outcome, AlignerError):
                raise outcome
            yield outcome

    return checked()
