"""`align batch --sync`: each recording's subtitles, in step, beside a JSON result that says what was found."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

from aligner.base.files import encode
from aligner.corpus.items import Item
from aligner.corpus.suffixes import AUDIO_SUFFIXES, SUBTITLE_SUFFIXES
from aligner.errors import AlignerError, ModelError, TranscriptError
from aligner.formats.results.origin import identified
from aligner.jobs.batch.beside import AS_TYPED, Style
from aligner.jobs.batch.worker import Worker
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


class SyncWorker(Worker):
    _content = b""  # of the subtitles that were synced last

    def _suffices(self, item: Item, saved: Alignment) -> bool:
        return os.path.isfile(self._path_of(item))

    def _check(self, item: Item) -> None:
        if not isinstance(item.transcript, Path):
            raise TranscriptError("to be synced, its text must name a subtitle file")
        self._path_of(item)

    def _ready(self, item: Item) -> dict[str, tuple[Style, bytes]]:
        path = self._path_of(item)
        format = _SAME_FORMAT.get(os.path.splitext(path)[1].lower()) or named_by(path)
        return {path: (Style(format or AS_TYPED), self._content)}

    def _align(self, items: Sequence[Item]) -> Iterator[Alignment | AlignerError]:
        """Sync each item. A recording's subtitles in several languages share one pass of the encoder."""
        for _, same in groupby(items, lambda item: (item.audio, item.offset, item.duration)):
            own = list(same)
            files = [self._opened(item) for item in own]
            results = iter(self._synced(own[0], [file for file in files if isinstance(file, SubtitleFile)]))
            for item, file in zip(own, files, strict=True):
                yield self._finished(item, next(results)) if isinstance(file, SubtitleFile) else file

    def _opened(self, item: Item) -> SubtitleFile | AlignerError:
        try:
            return open_subtitles(item.transcript, self._settings.reading.get("encoding"))
        except AlignerError as error:
            return error

    def _synced(self, item: Item, files: list[SubtitleFile]) -> Sequence[Synced | AlignerError]:
        sound = {name: self._settings.reading.get(name) for name in ("channel", "audio_stream")}
        part: Any = sound | {"offset": item.offset, "duration": item.duration}
        try:
            return self._model.sync_many(item.audio, files, **part)
        except ModelError:
            raise
        except AlignerError as error:
            return [error] * len(files)

    def _finished(self, item: Item, synced: Synced | AlignerError) -> Alignment | AlignerError:
        if isinstance(synced, AlignerError):
            return synced
        try:
            self._content = encode(content(synced, self._path_of(item)))
        except AlignerError as error:
            return error
        return identified(as_alignment(synced))

    def _path_of(self, item: Item) -> str:
        return self._store.place_of(item, os.path.splitext(item.transcript)[1])
