"""Align the items that are not done yet and save their results, in this process or in one of Ray's."""

import errno
import logging
import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aligner import writers
from aligner.base.digests import describe
from aligner.base.files import adapter_files
from aligner.base.strings import excerpt
from aligner.corpus.items import Item
from aligner.errors import AlignerError, ModelError, OutputError, TranscriptError
from aligner.formats.results.ownership import has_edits
from aligner.formats.tables.rttm_reader import read_turns
from aligner.jobs.batch.beside import Style
from aligner.jobs.batch.outcome import Outcome
from aligner.jobs.batch.store import Store, marks_of, stamp_of
from aligner.options import FLAGS
from aligner.result import Alignment
from aligner.text.transcript import Transcript

if TYPE_CHECKING:
    from aligner.api import Aligner

_log = logging.getLogger("aligner")
_AT_ONCE = 4096  # items in memory
_ON_DISK = ("model", "calibration", "adapter", *(name for name, flag in FLAGS.items() if flag.kind == "path"))
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


@dataclass(frozen=True)
class Settings:
    """The keyword arguments of `Aligner`, the `Options` of each request, and whether subtitles are synced."""

    loading: dict[str, Any]
    reading: dict[str, Any]
    sync: bool = False

    def identity(self) -> dict[str, Any]:
        """What a result depends on. The device changes only rounding, so a job may move to another machine."""
        options: dict[str, Any] = self.loading | self.reading | {"device": None, "sync": self.sync}
        for key in _ON_DISK:
            if options.get(key):
                options[key] = _described(options[key])
        if isinstance(voices := options.get("voice"), dict):
            options["voice"] = {who: list(map(_described, paths)) for who, paths in voices.items()}
        return options

    def from_anywhere(self) -> "Settings":
        """For a cluster's workers, which start in another folder."""

        def with_whole_paths(options: dict[str, Any]) -> dict[str, Any]:
            paths = {key: name for key in _ON_DISK if (name := options.get(key)) and _files_of(name)}
            if voices := options.get("voice"):
                options = options | {"voice": {who: list(map(os.path.abspath, own)) for who, own in voices.items()}}
            return options | {key: os.path.abspath(os.path.expanduser(name)) for key, name in paths.items()}

        return Settings(with_whole_paths(self.loading), with_whole_paths(self.reading), self.sync)


@dataclass(frozen=True)
class _Inputs:
    """An item's files as they were before it was aligned."""

    marks: list[tuple[int, ...] | None]
    stamp: str


def make_worker(settings: Settings, store: Store) -> "Worker":
    if settings.sync:
        from aligner.jobs.batch.sync import SyncWorker

        return SyncWorker(settings, store)
    return Worker(settings, store)


def _described(name: str) -> Any:
    return [describe(file) for file in _files_of(name)] or name


def _files_of(name: str) -> list[Path]:
    """Empty for a model's name, even if a folder with no weights happens to share it."""
    path = Path(os.path.expanduser(name))
    weights = {*path.glob("*.safetensors"), *path.glob("pytorch_model*.bin")}
    return [path] if os.path.isfile(path) else sorted({*weights, *adapter_files(name)})


class Worker:
    """Loads the model only when an item needs it."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store, self._identity = settings, store, settings.identity()

    def run(self, items: Iterable[Item]) -> Iterator[Outcome]:
        """An outcome for each item, in order. It raises only what would stop every item."""
        remaining = iter(items)
        while some := list(islice(remaining, _AT_ONCE)):
            looks = [(item, self._look(item)) for item in some]
            results = self._align([item for item, look in looks if isinstance(look, _Inputs)])
            for item, look in looks:
                yield self._save(item, look, next(results)) if isinstance(look, _Inputs) else look

    def _look(self, item: Item) -> Outcome | _Inputs:
        """The outcome of an item that needs no aligning, or what its result will be made from."""
        if item.problem:
            return Outcome.failure(item, item.problem)
        if pipe := next((path for path in item.files if _is_pipe(path)), None):
            return Outcome.failure(item, f"{pipe}: a batch cannot read a pipe; save it to a file first")
        try:
            inputs = _Inputs(marks_of(item), self._store.stamp(item, self._identity))
            saved = self._store.load(item)
            if saved and (has_edits(saved) or (stamp_of(saved) == inputs.stamp and self._suffices(item, saved))):
                return self._keep(item, inputs, saved)
            self._check(item)
        except Exception as error:
            return _failure(item, error)
        return inputs

    def _suffices(self, item: Item, saved: Alignment) -> bool:
        """Whether the item's files can be written from its saved result. A picture shows scores, which that lacks."""
        return self._store.format != "png" or not self._store.beside(item, saved).plan(self._store.asked(item)).due

    def _check(self, item: Item) -> None:
        """Refuse now what could not be written after the work, and turns that were made of another item."""
        rttm = self._settings.reading.get("turns")
        if rttm and (other := read_turns(rttm, os.fspath(item.audio)).stranger):
            raise TranscriptError(f"{rttm}: it has turns of {excerpt(other)}, and none of {Path(item.audio).stem}")
        for path, style in self._store.asked(item).items():
            if style.format in writers.WITH_SOUND:
                from aligner.audio.read import open_audio

                recording = open_audio(item.audio, offset=item.offset, duration=item.duration)
                writers.check_duration(style.format, recording.duration_hint, path)

    def _keep(self, item: Item, inputs: _Inputs, saved: Alignment) -> Outcome:
        """The saved result stays as it is, and its other files follow it."""
        beside = self._store.beside(item, saved)
        due, staying = beside.plan(self._store.asked(item))
        beside.write(saved, due, beside.render(saved, due))
        outcome = Outcome.of(item, saved, staying, reused=True)
        if outcome.edited:
            though = "" if stamp_of(saved) == inputs.stamp else ", though its inputs or options have changed"
            notice = (
                f"{self._store.path_of(item.name)}: it has edits, so it is kept{though}; delete it to have it redone"
            )
            return replace(outcome, notices=(notice, *outcome.notices))
        return outcome

    def _align(self, items: Sequence[Item]) -> Iterator[Alignment | AlignerError]:
        """A fault that takes a whole batch down is traced to its item by going on one at a time."""
        model, left, singly = self._model, deque(items), False
        while left:
            asked = [self._arguments(item) for item in islice(left, 1 if singly else None)]
            try:
                for result in model.align_many(asked, on_error="yield"):
                    left.popleft()
                    yield result
            except Exception as error:
                if singly:
                    left.popleft()
                    yield _explained(error)
                singly = not singly

    def _save(self, item: Item, inputs: _Inputs, result: Alignment | AlignerError) -> Outcome:
        if isinstance(result, AlignerError):
            return Outcome.failure(item, result)
        try:
            saved = self._store.load(item)  # again, since somebody may have been correcting it meanwhile
            if saved and has_edits(saved):
                return self._keep(item, inputs, saved)
            if changed := [file for file, a, b in zip(item.files, inputs.marks, marks_of(item), strict=True) if a != b]:
                _log.warning("%s changed while it was being aligned; the next run does it again", changed[0])
            staying = self._store.save(item, None if changed else inputs.stamp, result, saved, self._ready(item))
        except Exception as error:
            return _failure(item, error)
        return Outcome.of(item, result, staying)

    def _ready(self, item: Item) -> dict[str, tuple[Style, bytes]]:
        """The files that aligning the item made besides its result."""
        return {}

    @cached_property
    def _model(self) -> "Aligner":
        from aligner.api import Aligner
        from aligner.engine.model.vocabulary import language_code

        if language := self._settings.reading.get("language"):
            language_code(language)  # refused once, and not for each item
        return Aligner(**self._settings.loading)

    def _arguments(self, item: Item) -> dict[str, Any]:
        from aligner.engine.model.vocabulary import language_code

        language = item.language or self._settings.reading.get("language")
        if item.locale and not language:
            with suppress(ModelError):
                language = language_code(item.locale)
        text = item.transcript
        return self._settings.reading | {
            "audio": item.audio,
            "transcript": text if isinstance(text, Path) else Transcript.plain(text, item.origin),
            "language": language,
            "offset": item.offset,
            "duration": item.duration,
            "scores": self._store.format == "png",
        }


def _is_pipe(path: str | Path) -> bool:
    with suppress(OSError):
        return Path(path).is_fifo()
    return False


def _explained(error: Exception) -> AlignerError:
    return error if isinstance(error, AlignerError) else AlignerError(f"internal error: {error!r}")


def _failure(item: Item, error: Exception) -> Outcome:
    """Raises if every later item would fail too."""
    if isinstance(error, OSError):
        cause = "no such file" if error.errno == errno.ENOENT else str(error.strerror).lower()
        return Outcome.failure(item, f"{error.filename}: {cause}")
    if getattr(error.__cause__, "errno", None) in _NO_ROOM:
        raise OutputError(f"{error}; the finished items are kept, and the same command goes on") from error
    return Outcome.failure(item, _explained(error))
