"""What became of an item of a batch."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from aligner.base.records import values_of
from aligner.corpus.items import Item
from aligner.engine.phones.missing import missing_words
from aligner.errors import as_flags, without_advice_on_arguments
from aligner.formats.results.ownership import has_edits, stays
from aligner.formats.results.summary import mismatch_of
from aligner.formats.results.training import is_fit_to_train_on
from aligner.result import Alignment


@dataclass(frozen=True, slots=True)
class Outcome:
    """An item's row in the report, whose columns are the fields before `reused`.

    `notices` are for standard error, and so is `mismatch` if that is the verdict. `row` and `merged` may hold the
    item's part of the report and of each merged file, so that the model's process has only to write them.
    """

    id: str
    verdict: str
    share_timed: float | None = None
    confidence: float | None = None
    words: int | None = None
    uncertain: int | None = None
    untranscribed_s: float | None = None
    duration_s: float | None = None
    language: str = ""
    audio: str = ""
    error: str = ""
    edited: bool = False
    warnings: str = ""
    reviewed: bool = False
    keep: bool = False
    reused: bool = False
    notices: tuple[str, ...] = ()
    mismatch: str = ""
    unpronounced: tuple[str, ...] = ()
    row: str = ""
    merged: tuple[str, ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return Outcome, values_of(self)

    @classmethod
    def of(cls, item: Item, result: Alignment, staying: Sequence[str] = (), reused: bool = False) -> "Outcome":
        """`staying` are the item's files that could not be replaced."""
        words = [word for word in result.words if word.status != "note"]
        timed = [word for word in words if word.start is not None]
        confidence = sum(word.confidence or 0.0 for word in timed) / max(len(timed), 1)
        return cls(
            item.name,
            result.verdict,
            share_timed=len(timed) / max(len(words), 1),
            confidence=None if "sync" in result.made_with else confidence,
            words=len(words),
            uncertain=sum(word.status == "uncertain" for word in words),
            untranscribed_s=float(sum(part.end - part.start for part in result.untranscribed)),
            duration_s=float(result.duration),
            language=result.language,
            audio=item.audio,
            edited=not result.identity.is_new and has_edits(result),
            warnings=" | ".join([*result.warnings, *(stays(os.path.basename(path)) for path in staying)]),
            reviewed=result.reviewed,
            keep="sync" not in result.made_with and is_fit_to_train_on(result),
            reused=reused,
            notices=tuple(map(stays, staying)),
            mismatch=_out_of_step(item) if "sync" in result.made_with else mismatch_of(item.audio),
            unpronounced=missing_words(result),
        )

    @classmethod
    def failure(cls, item: Item, cause: object) -> "Outcome":
        error = without_advice_on_arguments(as_flags(str(cause)))
        named = error.startswith(f"{item.origin}: ")
        return cls(item.name, "failed", audio=item.audio, error=error if named else f"{item.origin}: {error}")


def _out_of_step(item: Item) -> str:
    return f"{item.transcript}: mismatch: its cues do not follow the speech in {item.audio}, so they keep their times"
