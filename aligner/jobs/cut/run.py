"""Cut a result: read the edit, list the sounds, choose the pieces, and put the words on the new clock."""

import math
import os
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from aligner.base.files import StrPath
from aligner.base.timestamps import exact_frame_rate
from aligner.errors import AlignerError, OutputError, TranscriptError, option, without_advice_on_arguments
from aligner.formats.read import read_transcript
from aligner.formats.request import Subtitles
from aligner.jobs.cut.changes import Change, list_changes
from aligner.jobs.cut.edit import find_edit
from aligner.jobs.cut.hesitations import typed_hesitations
from aligner.jobs.cut.original import open_original
from aligner.jobs.cut.outputs import Saver
from aligner.jobs.cut.plan import make_plan
from aligner.jobs.cut.retime import retimed
from aligner.jobs.cut.sounds import list_sounds
from aligner.result import Alignment
from aligner.text.transcript import Transcript


@dataclass(frozen=True)
class Cut:
    """A recording's cut version. `pieces` are the stretches of the original that make it, in seconds and in order.

    `alignment` has the words that stay, with their new times. `changes` list what was done and what was not.
    """

    pieces: tuple[tuple[float, float], ...] = field(repr=False)
    alignment: Alignment
    changes: tuple[Change, ...] = field(repr=False)
    saver: Saver = field(repr=False, compare=False)

    def save(self, *paths: StrPath, format: str | None = None, **options: Any) -> None:
        """Write audio, video, timelines and results, as the extensions say. The options are `Alignment.save`'s.

        A result names the audio or video that is saved with it, or was saved before it.
        """
        self.saver.save(paths, format, options)


def cut(
    result: Alignment | StrPath,
    text: "str | os.PathLike[str] | Transcript | None" = None,
    *,
    fillers: bool = False,
    untranscribed: bool = False,
    max_pause: float | None = None,
    audio: StrPath | None = None,
    fps: float | None = None,
    encoding: str | None = None,
) -> Cut:
    """Plan the cut version of a result's recording. Nothing is written until `Cut.save`.

    `text` is the transcript with words deleted or sentences moved: a `str` is the text itself, and a `Path` a file.
    `fillers` removes hesitations, and `untranscribed` the speech that the transcript lacks. Pauses are shortened to
    `max_pause` seconds. `audio` is the recording if it has moved. `fps` is a timeline's rate, for sound alone.
    """
    inputs = [path for path in (None if isinstance(text, str) else text, result) if isinstance(path, str | os.PathLike)]
    name = "the result" if isinstance(result, Alignment) else os.fspath(result)
    if max_pause is not None and not max_pause >= 0:
        raise AlignerError(f"{option('max_pause')} must be 0 or more seconds, not {max_pause}")
    Subtitles(fps=fps)  # which checks the rate
    if not isinstance(result, Alignment):
        result = Alignment.load(result)
    if result.verdict == "mismatch":
        raise OutputError(f"{name}: its text is not of its recording, so its times are no guide for cutting")
    try:
        edited = None if text is None else read_transcript(text, encoding=encoding, headings=True)
    except TranscriptError as error:
        raise TranscriptError(without_advice_on_arguments(str(error))) from None
    rate = Fraction(exact_frame_rate(fps)).limit_denominator(1001) if fps else None
    original = open_original(result, name, Path(audio) if audio else None, rate)

    edit = find_edit(result, edited)
    sounds = list_sounds(result, set(edit.order), typed_hesitations(result) if fillers else None, untranscribed)
    if not any(sound.stays_as_word for sound in sounds):
        raise OutputError(f"{name}: no word that is spoken would be left")
    longest_s = math.inf if max_pause is None else max_pause
    plan = make_plan(result, sounds, edit.order, original.tape(), original.grid, original.duration_s, longest_s)
    alignment = retimed(result, edit, plan, original.cut_duration_s(plan.clock))
    inside = np.clip(plan.clock.spans_s, 0, original.duration_s).round(6)
    pieces = tuple((start, end) for start, end in inside.tolist())
    return Cut(pieces, alignment, list_changes(result, edit, plan), Saver(original, plan.clock, alignment, inputs))
