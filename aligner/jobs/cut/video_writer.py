"""Encode the cut picture with its sound. Each frame keeps its own time within its piece, so a varying rate stays."""

import logging
import math
import os
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import chain

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from av.video.frame import PictureType

from aligner.audio.picture import Picture, frames_of
from aligner.base.files import StrPath
from aligner.base.progress import stage
from aligner.errors import AudioError
from aligner.jobs.cut.joins import Grid
from aligner.jobs.cut.media import Media, Track, opened
from aligner.jobs.cut.sound_writer import SoundEncoder, muxing

_log = logging.getLogger("aligner")

VIDEO_FORMATS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".webm": "webm"}
_TICKS = 1000  # in a frame at the nominal rate
_ROUNDING_S = 0.0011  # of time stamps in whole milliseconds
_SHORTEST_TICKS = 100  # that a frame is shown beside a cut
_SEEK_S = 10.0  # ahead, beyond which seeking is likely faster than decoding
_QUALITY = {
    "libx264": {"crf": "18", "preset": "fast"},
    "libx265": {"crf": "20", "preset": "fast", "x265-params": "log-level=error"},
    "libvpx-vp9": {"crf": "24", "b": "0", "cpu-used": "4", "row-mt": "1"},
}
_BT709, _LIMITED, _HDR = 1, 1, (16, 18)  # FFmpeg's numbers for a colour space, a range, and the curves PQ and HLG
_PRORES = {"proxy": "0", "lt": "1", "standard": "2", "hq": "3", "4444": "4", "xq": "5"}


def sound_codec(container: str, track: Track) -> str:
    if container == "mov" and track.bits:
        return "pcm_le"
    return {"webm": "libopus", "matroska": "flac"}.get(container, "aac")


def write_video(
    path: StrPath,
    media: Media,
    pieces: Sequence[range],
    grid: Grid,
    sounds: Sequence[tuple[Track, Iterator[np.ndarray]]],
) -> None:
    """`grid` is on the clock of the file's time stamps."""
    assert media.picture
    container = VIDEO_FORMATS[os.path.splitext(path)[1].lower()]
    if media.has_subtitles:
        _log.warning("%s: the subtitles inside %s are left out; add an output such as .srt", path, media.path)
    with (
        opened(media.path) as source,
        muxing(path, container, media.tags) as output,
        stage(f"Writing {path}", sum(map(len, pieces))) as advance,
    ):
        reel = _Reel(source, media, grid)
        frames = reel.spliced(pieces)
        first = next(frames)
        picture = _PictureEncoder(output, reel.stream, media.picture, first[0])
        encoders = [(SoundEncoder(output, sound_codec(container, track), track, path), own) for track, own in sounds]
        for frame, start, length in chain([first], frames):
            picture.write(frame, start, length)
            for encoder, blocks in encoders:
                while encoder.time_s * grid.rate * _TICKS < start and (block := next(blocks, None)) is not None:
                    encoder.write(block)
            advance(length / _TICKS)
        for encoder, blocks in encoders:
            for block in blocks:
                encoder.write(block)
            encoder.finish()
        picture.finish()


class _Reel:
    """The frames of a video, with their times in ticks of the grid."""

    def __init__(self, container: InputContainer, media: Media, grid: Grid) -> None:
        assert media.picture
        stream = container.streams[media.picture.index]
        assert isinstance(stream, av.VideoStream)
        stream.thread_type = "AUTO"
        self.stream, self._container, self._grid = stream, container, grid
        self._name, self._first_s = media.path, media.picture.start_s
        self._frames: Iterator[tuple[av.VideoFrame, int]] = iter(())
        self._shown: tuple[av.VideoFrame, int] | None = None
        self._next: tuple[av.VideoFrame, int] | None = None

    def spliced(self, pieces: Sequence[range]) -> Iterator[tuple[av.VideoFrame, int, int]]:
        """Yield each frame of the cut version with its start and its length."""
        done = 0
        for piece in pieces:
            at, stop = piece.start * _TICKS, piece.stop * _TICKS
            if not self._shown or not 0 <= at - self._shown[1] <= _SEEK_S * self._grid.rate * _TICKS:
                self._wind_to(piece.start)
            while at < stop:
                while self._next and self._next[1] < at + _SHORTEST_TICKS:
                    self._shown, self._next = self._next, next(self._frames, None)
                assert self._shown
                until = self._next[1] if self._next and self._next[1] <= stop - _SHORTEST_TICKS else stop
                if until - at > _TICKS and (until == stop or self._shown[1] > at):
                    until = max(until - _TICKS, at + min(_TICKS, until - at))  # players give a last frame one period
                yield self._shown[0], done, until - at
                done, at = done + until - at, until

    def _wind_to(self, frame: int) -> None:
        """Seek to a frame that is shown by then. Some formats land late, so each try starts further back."""
        for early_s in (0, 1, 4, 16, 64, math.inf):
            time_s = max(self._grid.time(frame) - early_s, self._first_s - 1)
            try:
                self._container.seek(math.floor(time_s / (self.stream.time_base or 1)), stream=self.stream)
            except av.FFmpegError:
                self._container.seek(0)
            self._frames = self._timed()
            self._shown, self._next = next(self._frames, None), next(self._frames, None)
            if self._shown and (self._shown[1] <= frame * _TICKS or time_s < self._first_s):
                return
        if not self._shown:
            raise AudioError(f"{self._name}: its picture cannot be decoded")

    def _timed(self) -> Iterator[tuple[av.VideoFrame, int]]:
        try:
            for frame in frames_of(self._container, self.stream):
                position = self._grid.position(frame.time)
                is_on_grid = abs(position - round(position)) < _ROUNDING_S * self._grid.rate
                yield frame, round(position) * _TICKS if is_on_grid else round(position * _TICKS)
        except av.FFmpegError as error:
            raise AudioError(f"{self._name}: its picture is damaged ({str(error.strerror).lower()})") from None


class _PictureEncoder:
    """The video stream of a container that is being written: upright, and with the original's colours."""

    def __init__(self, output: OutputContainer, source: av.VideoStream, picture: Picture, first: av.VideoFrame) -> None:
        codec, pixels, options = _encoding(output.format.name, source, first)
        stream = output.add_stream(codec, picture.rate, options)
        assert isinstance(stream, av.VideoStream)
        context, self._tick_s = stream.codec_context, 1 / picture.rate / _TICKS
        context.width, context.height, context.pix_fmt = picture.width // 2 * 2, picture.height // 2 * 2, pixels
        context.time_base = stream.time_base = Fraction(1, self._tick_s.denominator)
        context.sample_aspect_ratio, context.thread_type = picture.pixel_shape, "AUTO"
        for name in ("color_primaries", "color_trc", "colorspace", "color_range"):
            setattr(context, name, getattr(source.codec_context, name))
        if first.format.is_rgb:
            context.colorspace, context.color_range = _BT709, _LIMITED
        if codec == "libx265" and output.format.name != "matroska":
            context.codec_tag = "hvc1"  # Apple's players take no other
        self._output, self._stream, self._picture = output, stream, picture
        self._graph: av.filter.Graph | None = None
        self._kind: tuple[int, int, str] | None = None
        self._lengths: dict[int, int] = {}

    def write(self, frame: av.VideoFrame, start: int, length: int) -> None:
        if self._picture.turns or frame.width % 2 or frame.height % 2:
            frame = self._upright(frame)
        if frame.format.is_rgb:
            frame = frame.reformat(format=self._stream.pix_fmt, dst_colorspace=_BT709, dst_color_range=_LIMITED)
        frame.time_base = Fraction(1, self._tick_s.denominator)
        frame.pts, frame.pict_type = start * self._tick_s.numerator, PictureType.NONE
        self._lengths[frame.pts] = length * self._tick_s.numerator
        self._mux(frame)

    def finish(self) -> None:
        self._mux(None)

    def _upright(self, frame: av.VideoFrame) -> av.VideoFrame:
        """Turn a frame, and trim an odd row or column, which encoders refuse."""
        if self._graph is None or self._kind != (frame.width, frame.height, frame.format.name):
            self._graph, self._kind = av.filter.Graph(), (frame.width, frame.height, frame.format.name)
            entry = self._graph.add_buffer(
                width=frame.width, height=frame.height, format=frame.format, time_base=self._tick_s
            )
            steps = [*self._picture.turns, ("crop", "trunc(iw/2)*2:trunc(ih/2)*2:0:0")]
            steps += [("sidedata", "mode=delete:type=DISPLAYMATRIX"), ("buffersink", None)]
            self._graph.link_nodes(entry, *(self._graph.add(*step) for step in steps)).configure()
        self._graph.vpush(frame)
        return self._graph.vpull()

    def _mux(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._lengths.pop(packet.pts or 0, 0)
            self._output.mux(packet)


def _encoding(container: str, source: av.VideoStream, first: av.VideoFrame) -> tuple[str, str, dict[str, str]]:
    """Choose the encoder, its pixel format and its options: H.264, unless that would lose depth or a master's codec."""
    is_deep = first.format.components[0].bits > 8
    fields = {"flags": "+ildct+ilme"} if first.interlaced_frame and first.height % 4 == 0 else {}
    if container == "mov" and source.codec_context.name == "prores":
        pixels = next((f"{kind}p10le" for kind in ("yuva444", "yuv444") if kind in first.format.name), "yuv422p10le")
        return "prores_ks", pixels, fields | {"profile": _PRORES.get((source.profile or "").lower(), "3")}
    is_hdr = source.codec_context.color_trc in _HDR
    is_hevc = is_deep and (is_hdr or source.codec_context.name == "hevc")
    codec = "libvpx-vp9" if container == "webm" else "libx265" if is_hevc else "libx264"
    pixels = "yuv420p10le" if is_hevc else "yuv420p"
    if codec == "libx264" and first.format.name.startswith("yuvj"):  # of full range
        pixels = "yuvj420p"
    return codec, pixels, _QUALITY[codec] | (fields if codec == "libx264" else {})
