"""The recording behind a result, for the outputs that show or play it."""

import logging
from collections.abc import Iterator

import numpy as np

from aligner.audio.read import SAMPLE_RATE, Recording, open_audio
from aligner.errors import AudioError, OutputError, option
from aligner.formats.request import Audio, Request
from aligner.formats.results.origin import channel_of, find_recording, offset_of
from aligner.result import Alignment

_log = logging.getLogger("aligner")


def recording_of(alignment: Alignment, request: Request) -> Recording:
    if isinstance(request.audio, Recording):
        return request.audio.as_used(alignment.made_with)
    try:
        audio = find_recording(alignment) if request.audio is None else request.audio
    except AudioError as cause:
        raise _lacking(request, cause) from None
    return open_part(alignment, audio, sample_rate=request.sample_rate)


def _lacking(request: Request, cause: object) -> OutputError:
    return OutputError(f"{request.name}: needs the recording, and {cause}; give it with {option('audio')}")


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
    recording = open_audio(
        audio,
        sample_rate=sample_rate,
        channel=channel_of(alignment, speaker),
        audio_stream=alignment.made_with.get("audio_stream"),
        offset=(offset_s or 0.0) + start_s,
        duration=None if end_s is None else end_s - start_s,
    )
    return recording.as_used(alignment.made_with)


def slices(recording: Recording, length_s: float, margin_s: float = 0.0) -> Iterator[np.ndarray]:
    """Cut a recording into consecutive slices of `length_s`, each with `margin_s` more at both ends."""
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
    """Refuse a recording of another length that we found ourselves, and warn of one that was given."""
    if abs(heard_s - alignment.duration) <= 0.5:
        return
    difference = f"{recording.name} lasts {heard_s:.1f} s, but the result is of {alignment.duration:.1f} s"
    if request.audio is None and not alignment.identity.recording:
        raise _lacking(request, difference)
    _log.warning("%s: %s; is it the same recording?", request.name, difference)
