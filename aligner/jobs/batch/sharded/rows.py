"""The steps of an item of a shard, whose result becomes a row and no file. They run in children, as all steps do."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from aligner.base.digests import digest
from aligner.corpus.items import Item
from aligner.corpus.sound import HeldFile
from aligner.errors import AlignerError
from aligner.formats.results import native
from aligner.formats.results.arrow import our_cells, valid
from aligner.formats.results.origin import identified
from aligner.formats.results.packed import Packed, unpack
from aligner.formats.results.summary import mismatch_of
from aligner.jobs.batch.lines import json_line, storable
from aligner.jobs.batch.outcome import Outcome
from aligner.jobs.batch.report import report_row
from aligner.jobs.batch.steps import Aligned, Due, Files, Inputs, Steps, failure
from aligner.jobs.batch.store import stamp_of, with_state
from aligner.jobs.batch.worker import Worker
from aligner.result import Alignment


class RowSteps(Steps):
    """An outcome's `merged` is its row in the result file."""

    def _look(self, item: Item) -> Outcome | Due:
        inputs = Inputs([], self._store.stamp(item, self._identity))
        with suppress(AlignerError):  # then it is aligned again
            saved = item.earlier and native.parse(item.earlier.encode(), item.origin, quietly=True)
            if saved and stamp_of(saved) == inputs.stamp:
                return _finished(item, saved if item.sound is not None else replace(saved, audio=item.audio), True)
        self._check(item)
        if item.sound is None:
            return self._open(item, inputs)
        file = HeldFile(item.sound, item.origin)
        try:
            return self._open(item, inputs._replace(sound=digest(item.sound)), file)._replace(held=file)
        finally:
            file.release()
            file.content = b""  # the model's process has it already

    def _save(self, item: Item, inputs: Inputs, packed: Packed, files: Files) -> Outcome:
        try:
            result = identified(unpack(packed))
            if inputs.sound:
                result = replace(result, identity=replace(result.identity, recording=inputs.sound))
            return _finished(item, with_state(result, inputs.stamp, item, []), False)
        except Exception as error:
            return failure(item, error)


class RowWorker(Worker):
    _STEPS = RowSteps

    def _looks_new(self, items: Sequence[Item]) -> bool:
        return not (items[0].problem or any(item.earlier for item in items))

    def _align(self, due: Sequence[tuple[Item, Due]]) -> list[Aligned | AlignerError]:
        for item, own in due:
            if own.held and item.sound:
                own.held.content = item.sound
        return super()._align([(_bare(item), own) for item, own in due])


def _bare(item: Item) -> Item:
    """Leave out what need not travel to the child that saves it."""
    part = item.language, item.locale, item.offset, item.duration
    return Item(item.name, item.origin, item.audio, None, *part, channel=item.channel, cells=item.cells)


def _finished(item: Item, result: Alignment, reused: bool) -> Outcome:
    outcome = replace(Outcome.of(item, result), mismatch=mismatch_of(item.origin))
    return Outcome(item.name, result.verdict, reused=reused, merged=(row_of(item, outcome, result),))


def row_of(item: Item, outcome: Outcome, result: Alignment | None = None) -> str:
    """Give an item's row as JSON. Its `batch` has all that a later run needs, to gather it or to keep it."""
    state: dict[str, Any] = {"name": valid(item.name), "report": valid(report_row(outcome))}
    state |= {"offset": item.offset, "duration": item.duration, "unpronounced": outcome.unpronounced}
    if outcome.verdict == "mismatch":
        state["mismatch"] = valid(outcome.mismatch)
    if result is None:
        state["earlier"] = item.earlier
    if item.cells:
        state["cells"] = json.dumps(storable(item.cells), ensure_ascii=False)
    stored = result and valid(json.dumps(result.to_dict(), ensure_ascii=False, separators=(",", ":")))
    return json_line(our_cells(result, outcome.error) | {"result": stored, "batch": state})
