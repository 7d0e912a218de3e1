"""The steps of an item that need no model: looking at its files, opening and decoding them, and saving its result.

They run beside the model, in threads or in child processes, so nothing here may import PyTorch.
"""

import errno
import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aligner import writers
from aligner.audio.read import Recording, open_audio
from aligner.audio.source import SAMPLE_RATE, Samples
from aligner.base.strings import excerpt
from aligner.corpus.items import Item
from aligner.corpus.sound import HeldFile
from aligner.errors import AlignerError, OutputError, TranscriptError
from aligner.formats.read import read_transcript
from aligner.formats.results.origin import identified
from aligner.formats.results.ownership import has_edits
from aligner.formats.results.packed import Packed, unpack
from aligner.formats.tables.rttm_reader import read_turns
from aligner.jobs.batch.beside import Style
from aligner.jobs.batch.lines import merged_lines
from aligner.jobs.batch.outcome import Outcome
from aligner.jobs.batch.report import report_row
from aligner.jobs.batch.settings import Settings
from aligner.jobs.batch.store import Store, marks_of, stamp_of
from aligner.result import Alignment
from aligner.text.transcript import Transcript

_log = logging.getLogger("aligner")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)
PARCEL_S = 600  # of sound, after which `prepare` opens no more items
_MOST_CARRIED = 500  # words, of a result whose merged lines go with its outcome

Files = dict[str, tuple[Style, bytes]]  # by path


class Inputs(NamedTuple):
    """An item's files as they were before it was aligned. `sound` is the digest of a recording that has no file."""

    marks: list[tuple[int, ...] | None]
    stamp: str
    sound: str | None = None


class Due(NamedTuple):
    """An item that has to be aligned. It has no `samples` if the model's process has to read the sound itself."""

    inputs: Inputs
    recording: Recording | None = None
    transcript: Transcript | None = None
    samples: Samples | None = None
    held: HeldFile | None = None  # the recording's file, if that is out of a shard

    @property
    def held_s(self) -> float:
        return 0.0 if self.samples is None else len(self.samples) / SAMPLE_RATE


class Aligned(NamedTuple):
    """A result that has yet to be saved, and any `files` that were made with it."""

    item: Item
    inputs: Inputs
    result: Packed
    files: Files


class Steps:
    """`prepare` and `save` take a parcel of items, and raise only what would stop every item."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._reading, self._store, self._identity = settings.reading, store, settings.identity()

    def prepare(self, items: Sequence[Item]) -> list[Outcome | Due]:
        """Give the outcome of each item that needs no aligning, and open the others.

        It stops short of the last items once it holds PARCEL_S of sound.
        """
        prepared: list[Outcome | Due] = []
        held_s = 0.0
        for item in items:
            prepared.append(one := self._prepare(item))
            held_s += one.held_s if isinstance(one, Due) else 0.0
            if held_s >= PARCEL_S:
                break
        return prepared

    def save(self, parcel: Sequence[Aligned]) -> list[Outcome]:
        """Write each result and its other files."""
        return [self._save(*one) for one in parcel]

    def _prepare(self, item: Item) -> Outcome | Due:
        if item.problem:
            return Outcome.failure(item, item.problem)
        if item.sound is None and (pipe := next((path for path in item.files if _is_pipe(path)), None)):
            return Outcome.failure(item, f"{pipe}: a batch cannot read a pipe; save it to a file first")
        try:
            return self._look(item)
        except Exception as error:
            return failure(item, error)

    def _look(self, item: Item) -> Outcome | Due:
        """Keep the item's saved result, or else open it."""
        inputs = Inputs(marks_of(item), self._store.stamp(item, self._identity))
        saved = self._store.load(item)
        if saved and (has_edits(saved) or (stamp_of(saved) == inputs.stamp and self._suffices(item, saved))):
            return self._keep(item, inputs, saved)
        self._check(item)
        return self._open(item, inputs)

    def _suffices(self, item: Item, saved: Alignment) -> bool:
        """Whether the item's files can be written from its saved result. A picture shows scores, which that lacks."""
        return self._store.format != "png" or not self._store.beside(item, saved).plan(self._store.asked(item)).due

    def _check(self, item: Item) -> None:
        """Refuse turns that were made of another item."""
        rttm = self._reading.get("turns")
        if rttm and (other := read_turns(rttm, os.fspath(item.audio)).stranger):
            raise TranscriptError(f"{rttm}: it has turns of {excerpt(other)}, and none of {Path(item.audio).stem}")

    def _open(self, item: Item, inputs: Inputs, file: HeldFile | None = None) -> Due:
        """Read the transcript, and decode the sound unless it is long or the model has a say in which is used."""
        options = self._reading
        sound = {"channel": item.channel or options.get("channel"), "audio_stream": options.get("audio_stream")}
        recording = open_audio(file or item.audio, offset=item.offset, duration=item.duration, **sound)
        for path, style in self._store.asked(item).items():  # refused now, and not after the work
            if style.format in writers.WITH_SOUND:
                writers.check_duration(style.format, recording.duration_hint, path)
        text = Transcript.plain(item.transcript, item.origin) if isinstance(item.transcript, str) else item.transcript
        transcript = read_transcript(text, encoding=options.get("encoding"), tier=options.get("tier")) if text else None
        is_split = recording.n_channels > 1 and options.get("speaker")
        has_choices = recording.may_be_surround or (recording.tracks and not recording.track)
        if recording.is_long or is_split or has_choices:
            return Due(inputs, recording.portable(), transcript)
        samples = np.concatenate(list(recording.blocks(any_size=True)))
        return Due(inputs, recording.portable(), transcript, samples)

    def _keep(self, item: Item, inputs: Inputs, saved: Alignment) -> Outcome:
        """The saved result stays as it is, and its other files follow it."""
        beside = self._store.beside(item, saved)
        due, staying = beside.plan(self._store.asked(item))
        beside.write(saved, due, beside.render(saved, due))
        outcome = self._outcome(item, saved, staying, reused=True)
        if outcome.edited:
            though = "" if stamp_of(saved) == inputs.stamp else ", though its inputs or options have changed"
            notice = (
                f"{self._store.path_of(item.name)}: it has edits, so it is kept{though}; delete it to have it redone"
            )
            return replace(outcome, notices=(notice, *outcome.notices))
        return outcome

    def _save(self, item: Item, inputs: Inputs, packed: Packed, files: Files) -> Outcome:
        try:
            result = identified(unpack(packed))
            saved = self._store.load(item)  # again, since somebody may have been correcting it meanwhile
            if saved and has_edits(saved):
                return self._keep(item, inputs, saved)
            if changed := [file for file, a, b in zip(item.files, inputs.marks, marks_of(item), strict=True) if a != b]:
                _log.warning("%s changed while it was being aligned; the next run does it again", changed[0])
            result, staying = self._store.save(item, None if changed else inputs.stamp, result, saved, files)
            return self._outcome(item, result, staying)
        except Exception as error:
            return failure(item, error)

    def _outcome(self, item: Item, result: Alignment, staying: list[str], reused: bool = False) -> Outcome:
        """It has the item's row and merged lines. A long result's lines are left to the writer, to bound what waits."""
        outcome = Outcome.of(item, result, staying, reused=reused)
        merged: tuple[str, ...] = ()
        if self._store.merged and (outcome.words or 0) <= _MOST_CARRIED:
            with suppress(AlignerError):  # the writer meets it again, and stops the run
                merged = merged_parts(self._store, item, result)
        return replace(outcome, row=report_row(outcome), merged=merged)


def merged_parts(store: Store, item: Item, result: Alignment | None = None) -> tuple[str, ...]:
    """Give a saved result's part of each of the merged files. It is loaded unless it is given."""
    result = result or Alignment.load(store.path_of(item.name))
    return tuple(merged_lines(item, result, path) for path in store.merged)


def _is_pipe(path: str | Path) -> bool:
    with suppress(OSError):
        return Path(path).is_fifo()
    return False


def explained(error: Exception) -> AlignerError:
    """Give the error that an item reports for any exception."""
    return error if isinstance(error, AlignerError) else AlignerError(f"internal error: {error!r}")


def failure(item: Item, error: Exception) -> Outcome:
    """Give the outcome of an item that raised. Raises if every later item would fail too."""
    if isinstance(error, OSError):
        cause = "no such file" if error.errno == errno.ENOENT else str(error.strerror).lower()
        return Outcome.failure(item, f"{error.filename}: {cause}")
    if getattr(error.__cause__, "errno", None) in _NO_ROOM:
        raise OutputError(f"{error}; the finished items are kept, and the same command goes on") from error
    return Outcome.failure(item, explained(error))
