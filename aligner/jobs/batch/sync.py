"""`align batch --sync`: each recording's subtitles, in step, beside a JSON result that says what was found."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from aligner.base.files import encode
from aligner.corpus.items import Item
from aligner.corpus.sound import HeldFile
from aligner.corpus.suffixes import AUDIO_SUFFIXES, SUBTITLE_SUFFIXES
from aligner.errors import AlignerError, TranscriptError
from aligner.formats.results.packed import pack
from aligner.jobs.batch.beside import AS_TYPED, Style
from aligner.jobs.batch.steps import Aligned, Due, Inputs, Steps
from aligner.jobs.batch.store import Store
from aligner.jobs.batch.worker import Group, Worker
from aligner.result import Alignment
from aligner.tasks.sync.file import SubtitleFile, open_subtitles
from aligner.tasks.sync.synced import Synced, as_alignment, content
from aligner.writers import named_by

_SAME_FORMAT = {".ssa": "ass", ".dfxp": "ttml"}


def with_subtitles(items: Iterable[Item]) -> Iterator[Item]:
    """An item for each subtitle file of a folder's recordings: film.mkv has film.srt, film.de.srt and so on."""
    by_recording = lru_cache(maxsize=1)(_by_recording)
    for item in items:
        folder, name = os.path.split(item.audio)
        stem = os.path.splitext(name)[0]
        if not item.audio:
            yield item
        elif found := by_recording(folder).get(stem.casefold()):
            for own in found:
                language = os.path.splitext(own)[0][len(stem) :]
                yield Item(item.name + language, item.origin, item.audio, Path(folder, own))
        else:
            yield replace(item, transcript="", problem=f"it has no subtitles, such as {stem}.srt or {stem}.en.srt")


def _by_recording(folder: str) -> dict[str, list[str]]:
    """Each subtitle file goes with the recording whose stem is the longest that its own starts with."""
    names = [(name, *os.path.splitext(name.casefold())) for name in sorted(os.listdir(folder))]
    found: dict[str, list[str]] = {stem: [] for _, stem, suffix in names if suffix in AUDIO_SUFFIXES}
    pictures = {(stem, ".sub") for _, stem, suffix in names if suffix == ".idx"}  # VobSub
    for name, stem, suffix in names:
        if (stem, suffix) in pictures:
            continue
        while stem and stem not in found:
            stem = stem.rpartition(".")[0]
        if stem and suffix in SUBTITLE_SUFFIXES:
            found[stem].append(name)
    return found


class SyncSteps(Steps):
    def _suffices(self, item: Item, saved: Alignment) -> bool:
        return os.path.isfile(_path_of(item, self._store))

    def _check(self, item: Item) -> None:
        if not isinstance(item.transcript, Path):
            raise TranscriptError("to be synced, its text must name a subtitle file")
        _path_of(item, self._store)

    def _open(self, item: Item, inputs: Inputs, file: HeldFile | None = None) -> Due:
        return Due(inputs)


class SyncWorker(Worker):
    _STEPS = SyncSteps

    def _is_full(self, group: Group, following: Item) -> bool:
        """A group holds one recording, whose subtitles in several languages share one pass of the encoder."""
        return _sound_of(group.due[0][0]) != _sound_of(following)

    def _align(self, due: Sequence[tuple[Item, Due]]) -> list[Aligned | AlignerError]:
        files = [self._opened(item) for item, _ in due]
        results = iter(self._synced(due[0][0], [file for file in files if isinstance(file, SubtitleFile)]))
        return [
            self._finished(item, own.inputs, next(results)) if isinstance(file, SubtitleFile) else file
            for (item, own), file in zip(due, files, strict=True)
        ]

    def _opened(self, item: Item) -> SubtitleFile | AlignerError:
        try:
            return open_subtitles(item.transcript or "", self._settings.reading.get("encoding"))
        except AlignerError as error:
            return error

    def _synced(self, item: Item, files: list[SubtitleFile]) -> Sequence[Synced | AlignerError]:
        sound = {name: self._settings.reading.get(name) for name in ("channel", "audio_stream")}
        part: Any = sound | {"offset": item.offset, "duration": item.duration}
        try:
            return self._model.sync_many(item.audio, files, **part)
        except AlignerError as error:
            return [error] * len(files)

    def _finished(self, item: Item, inputs: Inputs, synced: Synced | AlignerError) -> Aligned | AlignerError:
        if isinstance(synced, AlignerError):
            return synced
        try:
            path = _path_of(item, self._store)
            in_step = encode(content(synced, path))
        except AlignerError as error:
            return error
        format = _SAME_FORMAT.get(os.path.splitext(path)[1].lower()) or named_by(path)
        return Aligned(item, inputs, pack(as_alignment(synced)), {path: (Style(format or AS_TYPED), in_step)})


def _sound_of(item: Item) -> tuple[str, float, float | None]:
    return item.audio, item.offset, item.duration


def _path_of(item: Item, store: Store) -> str:
    return store.place_of(item, os.path.splitext(item.transcript or "")[1])
