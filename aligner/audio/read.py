"""Open a file, a stream or an array as a stream of mono samples at 16 kHz."""

import logging
import math
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import soxr

from aligner.audio.array import float_scale, is_fit, open_array
from aligner.audio.damage import Damage, Span
from aligner.audio.file import AudioFile, as_file
from aligner.audio.headers import Layout, inspect
from aligner.audio.mix import mix_down
from aligner.audio.sndfile import open_sndfile
from aligner.audio.sniff import HEAD_BYTES, is_text
from aligner.audio.source import SAMPLE_RATE, Held, Samples, Source, Tracks
from aligner.base.limits import MAX_AUDIO_HOURS
from aligner.errors import AudioError, option

log = logging.getLogger("aligner")

BOOST = "centre_boost_db"  # its key in a result's `made_with`
_MOST_BOOST_DB = 100
_LONGEST_DECODED_S = 600  # at once; a longer recording is streamed
_ARRAY = "the audio array"
_LOWEST_RATE, _HIGHEST_RATE = 1_000, 1_000_000
_NUMBERS = int | float | np.integer | np.floating


class NoSoundError(AudioError):
    """The recording, or the part of it that was asked for, has no samples."""


@dataclass(frozen=True)
class Recording:
    """Audio that can be read any number of times. `name` is what a message calls it.

    `duration_hint` is in seconds, and is only an estimate for a file that does not state its length. `track` is the
    audio stream that was asked for, if any.
    """

    path: str | None
    name: str
    duration_hint: float | None
    _source: Source = field(repr=False)
    _channel: int | None = field(repr=False)
    _offset_s: float = field(repr=False)
    _duration_s: float | None = field(repr=False)
    _file: AudioFile | None = field(default=None, repr=False)
    track: int | None = None
    _boost_db: float = field(default=0, repr=False)
    _notices: list[str] = field(default_factory=list, repr=False)  # to be logged if it is read
    _streams: dict[int, Source] = field(default_factory=dict, repr=False)  # the file's others, once they are open

    @property
    def held(self) -> Held | None:
        """The caller's own array, if `blocks` should have nothing to do but hand it over."""
        whole = (self._source.rate, self._offset_s, self._duration_s) == (SAMPLE_RATE, 0, None)
        return self._source.held if whole else None

    @property
    def location(self) -> str | None:
        """Where its file can be read, which for a stream is a temporary copy."""
        return self._file.location if self._file else None

    @property
    def own_rate(self) -> int:
        return self._source.rate

    @property
    def n_channels(self) -> int:
        return self._source.n_channels if self._channel is None else 1

    @property
    def has_centre(self) -> bool:
        """Whether the channels that are mixed are stated to be a surround mix, with the centre third."""
        return self._source.has_centre and self._channel is None

    @property
    def may_be_surround(self) -> bool:
        """Whether its channels are mixed, and the third may be a centre. Players guess so of any six or eight."""
        return self.has_centre or self.n_channels in (6, 8)

    @property
    def is_long(self) -> bool:
        """Whether it may be too long to hold in memory."""
        return (self.duration_hint or math.inf) > _LONGEST_DECODED_S

    @property
    def tracks(self) -> Tracks | None:
        """The file's audio streams, if it has several."""
        return self._source.tracks

    @property
    def warnings(self) -> tuple[str, ...]:
        """What reading it has found so far. They name no file, so that a result may keep them."""
        damage = self._source.damage
        return tuple(damage.warnings(self._offset_s)) if damage else ()

    @property
    def unsure(self) -> list[Span]:
        """The stretches read so far in which damage leaves times in doubt, in seconds from this part's start."""
        spans = self._source.damage.unsure() if self._source.damage else []
        return [(start_s - self._offset_s, end_s - self._offset_s) for start_s, end_s in spans]

    def portable(self) -> "Recording":
        """Return a file's recording in a form that can be pickled. It opens the file again only if it is read."""
        assert self._file
        again = _Reopened(self._file, self.track, self._source.damage)
        source = self._source._replace(read=again.read, skim=self._source.skim and again.skim)
        return replace(self, _source=source, _streams={})

    def on_track(self, number: int) -> "Recording":
        """Return the same part and channel of another audio stream."""
        if not (self._file and self.tracks) or number == (self.track or self.tracks.default):
            return replace(self, track=number, _notices=[])
        if number not in self._streams:
            self._streams[number] = _open_file(self._file, number)
        return _recording(self._file, self._streams[number], self._channel, number, self._offset_s, self._duration_s)

    def boosted(self, boost_db: float) -> "Recording":
        """Return the recording with its third channel so much louder in the mix."""
        return replace(self, _boost_db=boost_db) if self.n_channels > 2 else self

    def as_used(self, made_with: Mapping[str, Any]) -> "Recording":
        """Return the recording with the audio stream and the mix that a result was made from."""
        number, boost_db = made_with.get("audio_stream"), made_with.get(BOOST)
        recording = self.on_track(number) if self.tracks and isinstance(number, int) and number > 0 else self
        if isinstance(boost_db, int | float) and 0 < boost_db <= _MOST_BOOST_DB:
            return recording.boosted(boost_db)
        return recording

    def excerpt(self, start_s: float, length_s: float) -> Samples:
        """Read about that stretch, [samples, channels], as fast as the format allows. It is empty if that fails."""
        part = replace(self, _source=self._source._replace(read=self._source.skim or self._source.read))
        with suppress(AudioError):
            if start_s < (self._duration_s or math.inf):
                samples = np.concatenate([*part.part(start_s, start_s + length_s).channels()])
                return samples if self._channel is None else samples[:, self._channel - 1 : self._channel]
        return np.zeros((0, self.n_channels), np.float32)

    def part(self, start_s: float, end_s: float = math.inf) -> "Recording":
        end_s = min(end_s, self._duration_s or math.inf)
        duration_s = end_s - start_s if math.isfinite(end_s) else None
        hint = duration_s or (self.duration_hint and self.duration_hint - start_s)
        return replace(self, duration_hint=hint, _offset_s=self._offset_s + start_s, _duration_s=duration_s)

    def channels(self) -> Iterator[Samples]:
        """As `blocks`, but [samples, channels]."""
        blocks = self._checked(_by_the_second(self._source, self._offset_s, self._duration_s))
        n_channels = self._source.n_channels
        return (block.reshape(-1, n_channels) for block in _resampled(blocks, self.own_rate, SAMPLE_RATE, n_channels))

    def unmixed(self) -> Iterator[Samples]:
        """All of the file's channels at its own rate, [frames, channels], a second or more at a time."""
        return self._checked(_by_the_second(self._source, self._offset_s, self._duration_s, any_size=True))

    def filtered(self, mono: Callable[[Iterator[Samples]], Iterator[Samples]]) -> "Recording":
        """The recording that `mono` makes of this one's `channels`."""

        def read(offset_s: float) -> Iterator[Samples]:
            return (block[:, None] for block in mono(self.part(offset_s).channels()))

        source = Source(SAMPLE_RATE, 1, self.duration_hint, read)
        return Recording(self.path, self.name, self.duration_hint, source, None, 0.0, None)

    def blocks(self, rate: int = SAMPLE_RATE, *, any_size: bool = False) -> Iterator[Samples]:
        """Mono float32 at `rate`, about a second at a time. Damage gets a warning or an AudioError on the way.

        With `any_size`, a source that needs no mixing keeps its decoder's longer blocks, which is faster.
        """
        if rate == SAMPLE_RATE and (held := self.held) and is_fit(held):
            return iter([held.samples])
        any_size = any_size and self._source.n_channels == 1
        blocks = self._checked(_by_the_second(self._source, self._offset_s, self._duration_s, any_size))
        if self._channel is None:
            mono = mix_down(blocks, self._boost_db)
        else:
            mono = (block[:, self._channel - 1] for block in blocks)
        return (block for block in _resampled(mono, self._source.rate, rate) if len(block))

    def _checked(self, blocks: Iterator[Samples]) -> Iterator[Samples]:
        if self._notices:
            log.warning("%s", self._notices.pop())
        n_frames = 0
        for block in blocks:
            n_frames += len(block)
            _check_duration(n_frames / self._source.rate, self.name)
            if not (self._source.is_finite or np.isfinite(block).all()):
                raise AudioError(f"{self.name}: some samples are NaN or infinite")
            yield block
        if n_frames * SAMPLE_RATE < self._source.rate:
            where = f" after {self._offset_s:g} s" if self._offset_s else ""
            raise NoSoundError(f"{self.name}: there is no sound in it{where}")


@dataclass(frozen=True)
class _Reopened:
    """Reads a file that another process has opened, and adds to the `damage` that was found there."""

    file: AudioFile
    track: int | None
    damage: Damage | None

    @cached_property
    def _source(self) -> Source:
        return _open_file(self.file, self.track, self.damage)

    def read(self, offset_s: float) -> Iterator[Samples]:
        return self._source.read(offset_s)

    def skim(self, offset_s: float) -> Iterator[Samples]:
        return (self._source.skim or self._source.read)(offset_s)


def open_audio(
    audio: Any,
    *,
    sample_rate: int | None = None,
    channel: int | None = None,
    audio_stream: int | None = None,
    offset: float = 0.0,
    duration: float | None = None,
) -> Recording:
    """Open a path, "-", a file's bytes, a file object, a NumPy array or a tensor, or raise AudioError.

    `sample_rate` is that of an array; a file states its own. `channel` and `audio_stream` count from 1.
    `offset` and `duration` pick a part, in seconds, and the first sample of that part is at time zero.
    A recording that is already open is returned as it is.
    """
    if isinstance(audio, Recording):
        return audio
    file = as_file(audio)
    name = file.name if file else _ARRAY
    for argument, number in (("channel", channel), ("audio_stream", audio_stream)):
        if number is not None and not (isinstance(number, Integral) and number >= 1):
            raise AudioError(f"{name}: {option(argument)} counts from 1, so it cannot be {number!r}")
    if not (_is_finite(offset) and offset >= 0):
        raise AudioError(f"{name}: the offset must be 0 or more seconds, not {offset!r}")
    if duration is not None and not (_is_finite(duration) and duration > 0):
        raise AudioError(f"{name}: the duration must be more than 0 seconds, not {duration!r}")

    if file:
        source = _open_file(file, audio_stream)
    elif audio_stream not in (None, 1):
        raise AudioError(f"{name}: there is no audio stream {audio_stream}; it has 1")
    else:
        source = open_array(audio, _checked_rate(SAMPLE_RATE if sample_rate is None else sample_rate, name), name)
    return _recording(file, source, channel, audio_stream, offset, duration)


def _recording(
    file: AudioFile | None,
    source: Source,
    channel: int | None,
    track: int | None,
    offset: float,
    duration: float | None,
) -> Recording:
    path, name = (file.path, file.name) if file else (None, _ARRAY)
    _checked_rate(source.rate, name)
    if channel is not None and channel > source.n_channels:
        raise AudioError(f"{name}: there is no channel {channel}; it has {source.n_channels}")

    hint = duration
    if source.duration_s is not None:
        hint = min(source.duration_s - offset, duration or math.inf)
    if hint is not None:
        _check_duration(hint, name)
    recording = Recording(
        path, name, hint if hint and hint > 0 else None, source, channel, offset, duration, file, track
    )
    if recording.duration_hint is None:
        # The stated length may be an estimate: only reading shows that nothing is there.
        next(recording.blocks(), None)
    if track is None and (tracks := source.tracks):
        notice = f"{name} has audio streams {tracks}; using {tracks.default}. {option('audio_stream')} picks another"
        return replace(recording, _notices=[notice])
    return recording


def _open_file(file: AudioFile, audio_stream: int | None, damage: Damage | None = None) -> Source:
    source = _decoded(file, _inspect_file(file), audio_stream, damage or Damage(file.name))
    return _scaled(source, file, audio_stream) if source.is_unscaled else source


def _decoded(file: AudioFile, layout: Layout, audio_stream: int | None, damage: Damage) -> Source:
    if layout is Layout.PLAIN and audio_stream in (None, 1) and (source := open_sndfile(file, damage)):
        return source
    try:
        from aligner.audio.container import open_container  # PyAV is a large import.
    except ImportError:
        if audio_stream in (None, 1) and (source := open_sndfile(file, damage)):  # libsndfile reads a plain MP3 too
            return source
        raise AudioError(f"{file.name}: reading this needs PyAV; run `pip install av`") from None

    return open_container(file, audio_stream, to_the_end=layout is Layout.UNSIZED_WAV, damage=damage)


def _scaled(source: Source, file: AudioFile, audio_stream: int | None) -> Source:
    """The peak of the whole file decides, as an array's does, so that a quiet part is scaled like the rest."""

    def find_peak() -> float:
        return max(
            (float(np.abs(block).max(where=np.isfinite(block), initial=0)) for block in source.read(0)), default=0
        )

    def read(offset_s: float) -> Iterator[Samples]:
        full_scale = np.float32(float_scale(file.remembered(f"peak of stream {audio_stream}", find_peak)))
        return (block / full_scale for block in source.read(offset_s))

    return source._replace(read=read, is_unscaled=False)


def _inspect_file(file: AudioFile) -> Layout:
    try:
        with open(file.location, "rb") as stream:
            if not (head := stream.read(HEAD_BYTES)):
                raise AudioError(f"{file.name}: {'it' if file.is_copy else 'the file'} is empty")
            if is_text(head):
                raise AudioError(
                    f"{file.name}: this is text, not audio; are the arguments swapped? The audio comes first"
                )
            return inspect(stream, os.fstat(stream.fileno()).st_size, file.name)
    except OSError as error:
        raise AudioError(f"{file.name}: {str(error.strerror).lower()}") from None


def _is_finite(number: Any) -> bool:
    return isinstance(number, _NUMBERS) and math.isfinite(number)


def _checked_rate(rate: Any, name: str) -> int:
    if not (_is_finite(rate) and _LOWEST_RATE <= rate <= _HIGHEST_RATE):
        raise AudioError(f"{name}: the sample rate must be {_LOWEST_RATE:,} to {_HIGHEST_RATE:,} Hz, not {rate!r}")
    return round(rate)


def _check_duration(duration_s: float, name: str) -> None:
    if duration_s > MAX_AUDIO_HOURS * 3600:
        raise AudioError(f"{name}: it is longer than the limit of {MAX_AUDIO_HOURS} hours; split it into parts")


def _by_the_second(
    source: Source, offset_s: float, duration_s: float | None, any_size: bool = False
) -> Iterator[Samples]:
    """Cut the sound into blocks of a second, or of `any_size` above that, so that the mix is alike for all decoders."""
    left = None if duration_s is None else round(duration_s * source.rate)
    held: list[Samples] = []
    n_held = 0
    for block in source.read(offset_s):
        held.append(block[:left])
        n_held += len(held[-1])
        if left is not None:
            left -= len(held[-1])
        if n_held >= source.rate:
            joined, size = np.concatenate(held) if held[1:] else held[0], n_held if any_size else source.rate
            n_held %= size
            yield from (joined[at : at + size] for at in range(0, len(joined) - n_held, size))
            held = [joined[-n_held:]] if n_held else []
        if left == 0:
            break
    if n_held:
        yield np.concatenate(held)


def _resampled(blocks: Iterator[Samples], rate: int, new_rate: int, n_channels: int = 1) -> Iterator[Samples]:
    blocks = map(np.ascontiguousarray, blocks)
    if rate == new_rate:
        yield from blocks
        return
    resampler = soxr.ResampleStream(rate, new_rate, n_channels, dtype="float32")
    for block in blocks:
        yield resampler.resample_chunk(block)
    yield resampler.resample_chunk(np.zeros((0, n_channels) if n_channels > 1 else 0, np.float32), last=True)
