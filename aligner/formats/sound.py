"""The recording behind a result, for the outputs that show or play it."""

import logging
import os
from collections.abc import Iterator

import numpy as np

from aligner.audio.read import SAMPLE_RATE, Recording, open_audio
from aligner.errors import OutputError, option
from aligner.formats.origin import channel_of, offset_of
from aligner.formats.request import Audio, Request
from aligner.result import Alignment

_log = logging.getLogger("aligner")


def recording_of(alignment: Alignment, request: Request) -> Recording:
    if isinstance(request.audio, Recording):
        return request.audio
    if request.audio is None and not os.path.isfile(alignment.audio or ""):
        cause = f"{alignment.audio} is not there" if alignment.audio else "the result names none"
        raise OutputError(f"{request.name}: needs the recording, and {cause}; give it with {option('audio')}")
    audio = alignment.audio if request.audio is None else request.audio
    return open_part(alignment, audio, sample_rate=request.sample_rate)


def open_part(
    alignment: Alignment,
    audio: Audio,
    start_s: float = 0.0,
    end_s: float | None = None,
    *,
    speaker: str | None = None,
    sample_rate: int | None = None,
) -> Recording:
    """What the result was made from, on the result's clock. A `speaker` who has a channel is heard alone."""
    offset_s = offset_of(alignment)
    if offset_s is not None and end_s is None:
        end_s = alignment.duration
    return open_audio(
        audio,
        sample_rate=sample_rate,
        channel=channel_of(alignment, speaker),
        audio_stream=alignment.made_with.get("audio_stream"),
        offset=(offset_s or 0.0) + start_s,
        duration=None if end_s is None else end_s - start_s,
    )


def slices(recording: Recording, length_s: float, margin_s: float = 0.0) -> Iterator[np.ndarray]:
    """Slice k runs from `k * length_s - margin_s` to `(k + 1) * length_s + margin_s`, or to the recording's end."""
    length, margin = round(length_s * SAMPLE_RATE), round(margin_s * SAMPLE_RATE)
    held = np.zeros(margin, np.float32)
    for block in recording.blocks():
        held = np.concatenate([held, block])
        while len(held) >= length + 2 * margin:
            yield held[: length + 2 * margin]
            held = held[length:]
    while len(held) > margin:
        yield held
        held = held[length:]


def check_length(alignment: Alignment, request: Request, recording: Recording, heard_s: float) -> None:
    if abs(heard_s - alignment.duration) > 0.5:
        _log.warning(
            "%s: %s lasts %.1f s, but the result is of %.1f s; is it the same recording?",
            request.name,
            recording.name,
            heard_s,
            alignment.duration,
        )
