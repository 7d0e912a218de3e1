"""MP3, AAC, MP4, Matroska and whatever else FFmpeg's libraries decode, on the clock that a player shows."""

import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from aligner.audio.headers import is_partial_frame
from aligner.audio.source import Samples, Source
from aligner.errors import AudioError, option

log = logging.getLogger("aligner")

# A start this late is the codec's own first block. Later stamps are rounded, and live recorders jitter.
_START_SLACK_S, _SLACK_S = 0.005, 0.05
# In broadcast streams and chained Ogg, a jump this long is a new clock and not a silence.
_NEW_CLOCK_S = 10.0
_FORMATS_WITH_JUMPS = ("mpegts", "mpeg", "ogg")
# These have no time stamps of their own, so only counting from the start finds a time exactly.
_BARE_FORMATS = ("mp3", "aac", "ac3", "eac3", "amr", "wav", "flac")
# A decoder needs some packets before its output is right.
_RUN_UP_S = 1.0
_MAX_DAMAGED_SHARE = 0.1
# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told otherwise. 19 has no such argument.
_LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


def open_container(path: str, audio_stream: int | None, *, to_the_end: bool = False, rate: int | None = None) -> Source:
    """`audio_stream` counts from 1, and None is the one that a player starts with.

    `to_the_end` ignores the length in a WAV's header. `rate` replaces the stream's own.
    """
    # A playlist in disguise must not make FFmpeg fetch anything.
    options = {"protocol_whitelist": "file"} | ({"ignore_length": "1"} if to_the_end else {})
    location = "file:" + os.path.abspath(path)
    try:
        with _open(location, options) as container:
            stream = _choose(container, audio_stream, path)
            duration_s = container.duration / av.time_base if container.duration else None
            # The header may be wrong about rate and channels (HE-AAC doubles both), and the decoder is not.
            frame = next((frame for packet in container.demux(stream) for frame in _decode(packet) or ()), None)
            if frame is None:
                raise AudioError(f"{path}: there is no sound in it that can be decoded")
            zero_s = _time_zero(container, frame)
            track = _Track(path, location, options, stream.index, rate or frame.sample_rate, frame.layout, zero_s)
    except av.FFmpegError:
        raise AudioError(f"{path}: this is not audio or video in a known format, or it is damaged") from None
    return Source(track.rate, len(track.layout.channels), duration_s, track.read)


def _open(location: str, options: dict[str, str]) -> InputContainer:
    return av.open(location, "r", container_options=options, **_LENIENT_TAGS)


def _choose(container: InputContainer, number: int | None, path: str) -> av.AudioStream:
    streams = container.streams.audio
    if not streams:
        raise AudioError(f"{path}: it has no audio stream")
    listing = ", ".join(f"{n} ({stream.language or 'no language'})" for n, stream in enumerate(streams, 1))
    if number is None:
        default = av.stream.Disposition.default
        number = next((n for n, stream in enumerate(streams, 1) if stream.disposition & default), 1)
        if len(streams) > 1:
            picker = option("audio_stream")
            log.warning("%s has audio streams %s; using %d. %s picks another", path, listing, number, picker)
    if number > len(streams):
        raise AudioError(f"{path}: there is no audio stream {number}; it has {listing}")
    if streams[number - 1].codec_context is None:
        raise AudioError(f"{path}: there is no decoder for audio stream {number}; it may be copy-protected")
    return streams[number - 1]


def _time_zero(container: InputContainer, first: av.AudioFrame) -> float:
    """The time stamp at which a player shows 0:00."""
    start_s = (container.start_time or 0) / av.time_base
    # The stated start can even lie after the first sound: FFmpeg miscounts the delay of Opus below 48 kHz.
    if first.time is not None and (container.format.name in _BARE_FORMATS or first.time <= start_s + _START_SLACK_S):
        start_s = first.time
    return max(start_s, 0.0)  # What lies before zero is the encoder's delay, which a player leaves out.


def _decode(packet: av.Packet) -> list[av.AudioFrame] | None:
    """None for a damaged packet."""
    try:
        return [frame for frame in packet.decode() if isinstance(frame, av.AudioFrame)]
    except av.FFmpegError:
        return None


@dataclass(frozen=True)
class _Track:
    path: str
    location: str
    options: dict[str, str]
    index: int
    rate: int
    layout: av.AudioLayout
    zero_s: float

    def read(self, offset_s: float) -> Iterator[Samples]:
        try:
            with _open(self.location, self.options) as container:
                origin_s = self.zero_s + offset_s
                if offset_s > _RUN_UP_S and container.format.name not in _BARE_FORMATS + _FORMATS_WITH_JUMPS:
                    container.seek(int((origin_s - _RUN_UP_S) * av.time_base))
                frames = self._frames(container, origin_s)
                yield from self._on_the_clock(frames, origin_s, container.format.name in _FORMATS_WITH_JUMPS)
        except av.FFmpegError as error:
            raise AudioError(f"{self.path}: the file is damaged ({str(error.strerror).lower()})") from None

    def _frames(self, container: InputContainer, origin_s: float) -> Iterator[av.AudioFrame]:
        n_packets = n_damaged = n_failing = 0
        last = None
        started = container.format.name in _FORMATS_WITH_JUMPS
        for packet in container.demux(container.streams[self.index]):
            if not started and packet.pts is not None and packet.time_base:
                end_s = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                if origin_s > 2 * _RUN_UP_S and end_s < origin_s - _RUN_UP_S:
                    continue
            started = True
            n_packets += 1
            last = packet if packet.size else last
            frames = _decode(packet)
            if frames is None:
                n_failing += 1
            elif frames:
                # Failures count only when sound follows them: tags at the end of a file fail to decode too.
                n_damaged, n_failing = n_damaged + n_failing, 0
                yield from frames
        if n_damaged + n_failing > max(2, _MAX_DAMAGED_SHARE * n_packets):
            raise AudioError(f"{self.path}: the file is damaged; much of it cannot be decoded")
        # Not an error: a recording of a radio stream ends in this way too.
        if last is not None and container.format.name in ("mp3", "aac") and is_partial_frame(bytes(last), self.rate):
            log.warning("%s ends in the middle of a frame, so it may be cut off", self.path)
        if n_damaged:
            log.warning("%s is damaged: %d of its %d packets cannot be decoded", self.path, n_damaged, n_packets)

    def _on_the_clock(self, frames: Iterator[av.AudioFrame], origin_s: float, jumps: bool) -> Iterator[Samples]:
        """Fills a late start and gaps with silence, and drops what lies before the origin or is stamped twice."""
        at = None  # Where the next sample belongs, in frames from the origin.
        n_given = 0
        for time_s, block in self._converted(frames):
            stamped = None if time_s is None else round((time_s - origin_s) * self.rate)
            if at is None:
                at = round(-origin_s * self.rate) if stamped is None else stamped
            elif stamped is not None and abs(jump_s := (stamped - at) / self.rate) > _SLACK_S:
                if jump_s < -1 or (jumps and jump_s > _NEW_CLOCK_S):
                    origin_s += jump_s
                else:
                    at = stamped
            while n_given < at:
                n_silent = min(at - n_given, self.rate)
                yield np.zeros((n_silent, block.shape[1]), np.float32)
                n_given += n_silent
            fresh = block[n_given - at :]
            at += len(block)
            n_given += len(fresh)
            if len(fresh):
                yield fresh

    def _converted(self, frames: Iterator[av.AudioFrame]) -> Iterator[tuple[float | None, Samples]]:
        """Each frame's time and samples, in the first frame's rate and layout: a broadcast changes them midway."""
        n_channels = len(self.layout.channels)
        resampler, kind = None, None
        for frame in frames:
            time_s, frame.pts = frame.time, None
            if resampler is None or kind != (frame.format.name, frame.layout.name, frame.sample_rate):
                kind = (frame.format.name, frame.layout.name, frame.sample_rate)
                resampler = av.AudioResampler("flt", self.layout, self.rate)
            for converted in resampler.resample(frame):
                yield time_s, converted.to_ndarray().astype(np.float32).reshape(-1, n_channels)
                time_s = None
