"""Align the items that are not done yet and save their results, in this process or in one of Ray's.

While the model works on one group of items, a pool prepares those that follow and saves the last group.
"""

import os
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

from aligner.base.pool import Pool
from aligner.corpus.items import Item
from aligner.errors import AlignerError, ModelError
from aligner.formats.results.packed import pack
from aligner.jobs.batch.outcome import Outcome
from aligner.jobs.batch.parcels import FEWEST_FOR_CHILDREN, Plan, Preparing, Saving, n_bytes, take
from aligner.jobs.batch.settings import Settings
from aligner.jobs.batch.steps import Aligned, Due, Steps, explained
from aligner.jobs.batch.store import Store
from aligner.text.language import load_identifier_ahead

if TYPE_CHECKING:
    from aligner.api import Aligner
    from aligner.engine.request import Request

_MOST_IN_GROUP = 4096  # items, with those that need no aligning
_MOST_UNSAVED = 2  # groups
_MOST_PEEKED_BYTES = 64 << 20  # of sound that the items hold themselves, to see whether they are many


@dataclass
class Group:
    """Neighbouring items that share batches. `outcomes` has None in the place of each that is `due`."""

    outcomes: list[Outcome | None] = field(default_factory=list)
    due: list[tuple[Item, Due]] = field(default_factory=list)
    duration_s: float = 0.0

    def add(self, item: Item, prepared: Outcome | Due) -> None:
        if isinstance(prepared, Outcome):
            self.outcomes.append(prepared)
            return
        self.outcomes.append(None)
        self.due.append((item, prepared))
        self.duration_s += (prepared.recording and prepared.recording.duration_hint) or float("inf")


def make_worker(settings: Settings, store: Store) -> "Worker":
    if settings.sync:
        from aligner.jobs.batch.sync import SyncWorker

        return SyncWorker(settings, store)
    return Worker(settings, store)


class Worker:
    """Loads the model only when an item needs it."""

    _STEPS = Steps

    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store = settings, store
        self._steps = self._STEPS(settings, store)

    def run(self, items: Iterable[Item], may_start_children: bool = False) -> Generator[Outcome, None, None]:
        """An outcome for each item, in order. It raises only what would stop every item."""
        remaining = iter(items)
        if not (first := take(remaining, FEWEST_FOR_CHILDREN, _MOST_PEEKED_BYTES)):
            return
        has_many_items = may_start_children and (
            len(first) == FEWEST_FOR_CHILDREN or n_bytes(first) >= _MOST_PEEKED_BYTES
        )
        plan = Plan.of(str(self._settings.loading.get("device", "auto")), has_many_items)
        with closing(Pool(self._steps, plan.n_hands, plan.in_children)) as pool:
            prepared = Preparing(chain(iter(first), remaining), pool, plan.n_ahead)
            looks_new = self._looks_new(first)
            del first  # which may hold sound
            if looks_new:
                if has_many_items and not self._settings.reading.get("language"):
                    load_identifier_ahead()  # some item's sound will leave its language in doubt
                _ = self._model  # loaded now, while the pool starts and decodes
            yield from self._outcomes(prepared, pool)

    def _looks_new(self, items: Sequence[Item]) -> bool:
        has_results = any(os.path.exists(self._store.path_of(item.name)) for item in items if not item.problem)
        return not (has_results or items[0].problem) and os.path.isfile(items[0].audio)

    def _outcomes(self, prepared: Preparing, pool: Pool) -> Iterator[Outcome]:
        unsaved: deque[Saving] = deque()
        group = Group()
        for item, one in prepared:
            if len(group.outcomes) >= _MOST_IN_GROUP or (group.due and self._is_full(group, item)):
                prepared.keep_ahead(len(group.outcomes))
                unsaved.append(Saving(self._finish(group), pool))
                group = Group()
                while unsaved and (len(unsaved) > _MOST_UNSAVED or unsaved[0].is_done):
                    yield from unsaved.popleft()
            if isinstance(one, Outcome) and not (group.outcomes or unsaved):
                yield one
            else:
                group.add(item, one)
        unsaved.append(Saving(self._finish(group), pool))
        yield from chain.from_iterable(unsaved)

    def _is_full(self, group: Group, following: Item) -> bool:
        most_s, most_items = self._limits
        return group.duration_s >= most_s or len(group.due) >= most_items

    def _finish(self, group: Group) -> list[Outcome | Aligned]:
        """Align the group's items that are due, and give a result or an outcome in the place of each item."""
        if not group.due:
            return list(filter(None, group.outcomes))
        _ = self._model  # a failure to load it is no item's fault
        made = (
            Outcome.failure(item, result) if isinstance(result, AlignerError) else result
            for (item, _), result in zip(group.due, self._align_apart(group.due), strict=True)
        )
        return [outcome or next(made) for outcome in group.outcomes]

    def _align_apart(self, due: Sequence[tuple[Item, Due]]) -> list[Aligned | AlignerError]:
        """Align the items. A fault that takes them all down is traced to its item by halving them."""
        try:
            return self._align(due)
        except Exception as error:
            if len(due) == 1:
                return [explained(error).with_traceback(None)]
        return self._align_apart(due[: len(due) // 2]) + self._align_apart(due[len(due) // 2 :])

    def _align(self, due: Sequence[tuple[Item, Due]]) -> list[Aligned | AlignerError]:
        results = self._model.run(self._requests(due))
        return [
            result if isinstance(result, AlignerError) else Aligned(item, own.inputs, pack(result), {})
            for (item, own), result in zip(due, results, strict=True)
        ]

    def _requests(self, due: Sequence[tuple[Item, Due]]) -> "list[Request | AlignerError]":
        from aligner.engine.request import open_request

        options: Any = {name: value for name, value in self._settings.reading.items() if value is not None}
        options["scores"] = self._store.format == "png"
        requests: list[Request | AlignerError] = []
        for item, own in due:
            options.update(language=self._language_of(item), offset=item.offset, duration=item.duration)
            options["channel"] = item.channel or self._settings.reading.get("channel")
            try:
                request = open_request(own.recording, own.transcript, **options)
                requests.append(request if own.samples is None else request.with_samples(own.samples))
            except AlignerError as error:
                requests.append(error)
        return requests

    def _language_of(self, item: Item) -> str | None:
        language = item.language or self._settings.reading.get("language")
        if item.locale and not language:
            from aligner.engine.model.vocabulary import language_code

            with suppress(ModelError):
                return language_code(item.locale)
        return language

    @cached_property
    def _limits(self) -> tuple[float, int]:
        from aligner.engine.groups import limits_on

        return limits_on(self._model.device)

    @cached_property
    def _model(self) -> "Aligner":
        if self._settings.before_loading:
            self._settings.before_loading()
        from aligner.api import Aligner
        from aligner.engine.model.vocabulary import language_code

        if language := self._settings.reading.get("language"):
            language_code(language)  # refused once, and not for each item
        return Aligner(**self._settings.loading)
