"""The recording that is cut, and the frames on which its cuts fall."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from aligner.audio.read import open_audio
from aligner.errors import AudioError, option
from aligner.formats.results.origin import is_its_recording, offset_of, places_of, recording_for
from aligner.jobs.cut.joins import Clock, Grid
from aligner.jobs.cut.media import Media, Track, probe
from aligner.jobs.cut.readers import from_the_start, has_true_stamps, seeking, skipping, stored_integers
from aligner.jobs.cut.tape import Tape, spliced
from aligner.result import Alignment

_log = logging.getLogger("aligner")

# Sound alone is cut on frames too, so that a timeline that is asked for later has the same times as the audio.
_SOUND_RATE = Fraction(50)
_PADDING_S = 0.05  # that an audio codec may add after the last frame
_SLACK_S = 0.25  # by which decoders may differ on a recording's length


@dataclass(frozen=True)
class Original:
    """`number` is the audio stream that was aligned. The result covers `duration_s` of `length_s`, from `offset_s` on.

    `grid` counts frames from the first of the file. `places` are all the files that may be the recording.
    """

    media: Media
    number: int
    offset_s: float
    duration_s: float
    length_s: float
    grid: Grid
    is_whole: bool
    is_damaged: bool
    places: tuple[str, ...]

    @property
    def track(self) -> Track:
        return self.media.tracks[self.number]

    def tape(self, number: int | None = None) -> Tape:
        """Open an audio stream in the fastest way that finds each sample where aligning found it."""
        number = number or self.number
        media, track = self.media, self.media.tracks[number]
        recording = open_audio(media.path, audio_stream=number)
        if self.is_damaged or not has_true_stamps(media, track):
            return Tape(from_the_start(recording))
        return Tape(stored_integers(media, self.length_s) or skipping(media, track) or seeking(recording, media))

    def runs_out(self, pieces: Sequence[range]) -> bool:
        """Tell whether the cut version ends with the end of a sound file, which is seldom the end of a frame."""
        return self.is_whole and not self.media.picture and self.grid.time(pieces[-1].stop) >= self.duration_s

    def cut_duration_s(self, clock: Clock) -> float:
        return clock.duration_s - (clock.spans_s[-1][1] - self.duration_s if self.runs_out(clock.pieces) else 0)

    def sound(self, clock: Clock, number: int | None = None) -> Iterator[np.ndarray]:
        """Yield the cut version of an audio stream."""
        shift_s = self.offset_s + self.track.zero_s - self.media.tracks[number or self.number].zero_s
        spans_s = [(start + shift_s, end + shift_s) for start, end in clock.spans_s]
        return spliced(self.tape(number), spans_s, self.runs_out(clock.pieces))


def open_original(result: Alignment, name: str, moved_to: Path | None, rate: Fraction | None) -> Original:
    """Find a result's recording. `rate` counts only if that has no picture."""
    path = os.fspath(recording_for(result, Path(name), moved_to))
    number = result.made_with.get("audio_stream")
    recording = open_audio(path, audio_stream=number if isinstance(number, int) else None)
    number = recording.track or (recording.tracks.default if recording.tracks else 1)
    media, offset_s = probe(path), offset_of(result)
    if number not in media.tracks:
        raise AudioError(f"{path}: audio stream {number} cannot be cut in this format; convert it to WAV or FLAC")
    # FFmpeg gives all Opus 48 kHz, where the reader takes the rate that it was made from.
    media = replace(media, tracks=media.tracks | {number: replace(media.tracks[number], rate=recording.own_rate)})

    length_s, needed_s = recording.duration_hint or 0, (offset_s or 0) + result.duration
    may_be_part = offset_s is not None or "batch" in (result.extra or {})
    if abs(length_s - needed_s) > _SLACK_S and not (result.identity.recording and is_its_recording(result, path)):
        length_s = sum(map(len, recording.on_track(number).unmixed())) / recording.own_rate
        if length_s < needed_s - _SLACK_S or (length_s > needed_s + _SLACK_S and not may_be_part):
            raise AudioError(
                f"{path}: it lasts {length_s:.1f} s, but the result is of {needed_s:.1f} s;"
                f" align it again, or give the right one with {option('audio')}"
            )
    if moved_to and not is_its_recording(result, path):
        _log.warning("%s: it is not the file that was aligned, so the cuts fit only if it has that timing", path)
    is_whole = not offset_s and not (may_be_part and length_s > needed_s + _SLACK_S)

    origin_s = 0.0
    duration_s = result.duration
    length_s = duration_s if is_whole else length_s
    if picture := media.picture:
        rate, zero_s = picture.rate, media.tracks[number].zero_s
        origin_s = picture.start_s - zero_s
        if picture.end_s > picture.start_s:
            length_s = picture.end_s - zero_s
        if is_whole and duration_s < length_s + _PADDING_S:
            duration_s = length_s
    grid = Grid(rate or _SOUND_RATE, origin_s - (offset_s or 0))
    places = (path, *places_of(result))
    return Original(media, number, offset_s or 0.0, duration_s, length_s, grid, is_whole, bool(result.warnings), places)
