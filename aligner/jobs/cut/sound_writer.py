"""Encode the cut sound, at the recording's own rate, channels and depth as far as the format allows."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction

import av
import numpy as np
import soundfile
from av.container import OutputContainer

from aligner.base.files import StrPath
from aligner.errors import OutputError
from aligner.formats.results.ownership import replacing_named
from aligner.jobs.cut.media import Track

_log = logging.getLogger("aligner")

# Extension: FFmpeg's container, and its codec. One that starts with "pcm" gets the recording's depth.
SOUND_FORMATS = {
    ".wav": ("wav", "pcm_le"),
    ".aiff": ("aiff", "pcm_be"),
    ".aif": ("aiff", "pcm_be"),
    ".flac": ("flac", "flac"),
    ".mp3": ("mp3", "libmp3lame"),
    ".m4a": ("ipod", "aac"),
    ".m4b": ("ipod", "aac"),
    ".aac": ("adts", "aac"),
    ".opus": ("opus", "libopus"),
    ".ogg": ("ogg", "vorbis"),
}
_MOST_CHANNELS = {"libmp3lame": 2, "vorbis": 2, "aac": 8, "libopus": 8, "flac": 8}
_LOSSY_BITS_PER_S = {
    "libmp3lame": (96_000, 160_000),
    "aac": (96_000, 160_000),
    "libopus": (64_000, 128_000),
}  # a channel's
_OPTIONS = {"wav": {"rf64": "auto"}, **{name: {"movflags": "+faststart"} for name in ("ipod", "mp4", "mov")}}
_USUAL_LAYOUTS = dict(enumerate(("mono", "stereo", "3.0", "quad", "5.0", "5.1", "6.1", "7.1"), 1))
_SAMPLE_FORMATS = {"float32": "flt", "int16": "s16", "int32": "s32"}
_FRAME = 1 << 16  # samples that are handed to an encoder at once


def check_channels(path: StrPath, codec: str, track: Track) -> None:
    if track.n_channels > _MOST_CHANNELS.get(codec, 64):
        raise OutputError(f"{path}: this format cannot hold the recording's {track.n_channels} channels; use .wav")


@contextmanager
def muxing(path: StrPath, container: str, tags: dict[str, str]) -> Iterator[OutputContainer]:
    """Open a container that takes the place of `path` once it is whole."""
    with replacing_named(path) as draft:
        try:
            with av.open(f"file:{draft.name}", "w", container, container_options=_OPTIONS.get(container)) as output:
                output.metadata.update(tags)
                yield output
        except av.FFmpegError as error:
            raise OutputError(f"{path}: cannot be written: {str(error.strerror).lower()}") from error


class SoundEncoder:
    """One audio stream of a container that is being written."""

    def __init__(self, output: OutputContainer, codec: str, track: Track, name: StrPath) -> None:
        if codec.startswith("pcm_"):
            is_float = track.is_float and codec == "pcm_le" and output.format.name == "wav"
            codec = f"pcm_{'f' if is_float else 's'}{track.bits or 16}{codec[-2:]}"
        rates = av.Codec(codec, "w").audio_rates or [track.rate]
        rate = min((rate for rate in rates if rate >= track.rate), default=max(rates))
        if rate != track.rate and codec != "libopus":  # which is played at 48 kHz whatever it was
            _log.warning("%s: this format has no rate of %d Hz, so it gets %d Hz", name, track.rate, rate)
        self._layout = _layout(track, codec)
        stream = output.add_stream(codec, rate, layout=self._layout)
        assert isinstance(stream, av.AudioStream)
        if codec == "flac":
            stream.codec_context.format = av.AudioFormat("s32" if (track.bits or 16) > 16 else "s16")
        if codec in _LOSSY_BITS_PER_S:
            least, most = (n * track.n_channels * min(rate, 44_100) // 44_100 for n in _LOSSY_BITS_PER_S[codec])
            stream.bit_rate = max(least, min(track.bit_rate, most)) if not track.bits else (least + most) // 2
        if track.language:
            stream.metadata["language"] = track.language
        if track.is_default:
            stream.disposition = av.stream.Disposition.default.value  # type: ignore[assignment]
        self._output, self._stream, self._rate, self._n_samples = output, stream, track.rate, 0

    @property
    def time_s(self) -> float:
        return self._n_samples / self._rate

    def write(self, samples: np.ndarray) -> None:
        for start in range(0, len(samples), _FRAME):
            part = np.ascontiguousarray(samples[start : start + _FRAME])
            frame = av.AudioFrame.from_ndarray(part.reshape(1, -1), _SAMPLE_FORMATS[part.dtype.name], self._layout)
            frame.sample_rate, frame.time_base, frame.pts = self._rate, Fraction(1, self._rate), self._n_samples
            self._n_samples += len(part)
            self._mux(frame)

    def finish(self) -> None:
        self._mux(None)

    def _mux(self, frame: av.AudioFrame | None) -> None:
        packets = self._stream.encode(frame)
        if self._output.format.name == "adts":  # it cannot state the encoder's delay, which would make all times late
            packets = [packet for packet in packets if (packet.pts or 0) >= 0]
        self._output.mux(packets)


def write_sound(path: StrPath, blocks: Iterable[np.ndarray], track: Track, tags: dict[str, str]) -> None:
    container, codec = SOUND_FORMATS[os.path.splitext(path)[1].lower()]
    if codec == "vorbis":  # PyAV's wheels have no good encoder for it
        return _write_vorbis(path, blocks, track)
    with muxing(path, container, tags) as output:
        encoder = SoundEncoder(output, codec, track, path)
        for block in blocks:
            encoder.write(block)
        encoder.finish()


def _write_vorbis(path: StrPath, blocks: Iterable[np.ndarray], track: Track) -> None:
    with replacing_named(path) as draft:
        try:
            with soundfile.SoundFile(
                draft.fileno(), "w", track.rate, track.n_channels, format="OGG", closefd=False
            ) as file:
                for block in blocks:
                    for start in range(0, len(block), _FRAME):
                        file.write(block[start : start + _FRAME])
        except soundfile.SoundFileError as error:
            raise OutputError(f"{path}: cannot be written: {error}") from error


def _layout(track: Track, codec: str) -> str:
    """Name the channels as the encoder needs, which a file may only count. Their order stays."""
    if track.layout.endswith("channels") or codec == "libopus" or (codec == "aac" and "(side)" in track.layout):
        return _USUAL_LAYOUTS.get(track.n_channels, track.layout)
    return track.layout
