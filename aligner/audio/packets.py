"""Decode one stream of a container, and keep the signs of damage that FFmpeg passes over without a word."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import av
import numpy as np
from av.container import InputContainer

from aligner.audio.source import Samples

# What a container may spend on its own structure between two packets, and on each packet.
_STRUCTURE_BYTES, _PACKET_HEADER_BYTES = 128, 24
_MOST_RETRIES = 1000
_MOST_PLANES = 8  # PyAV miscounts the planes of a frame with so many
_TAGS = (b"ID3", b"TAG", b"APETAGEX")


class Piece(NamedTuple):
    """A frame's samples, and what came between it and the frame before.

    `n_passed` counts the bytes that belong to no packet. That alone is no damage: they may be padding or an index.
    """

    time_s: float | None
    samples: Samples
    after_failure: bool = False
    n_passed: int = 0
    bytes_per_s: float = math.inf  # of the file so far


def decode(packet: av.Packet) -> list[av.AudioFrame] | None:
    """Decode a packet, or return None if it is damaged."""
    try:
        return [frame for frame in packet.decode() if isinstance(frame, av.AudioFrame)]
    except av.FFmpegError:
        return None


def interleaved(frames: Sequence[av.AudioFrame]) -> Samples:
    """Join frames of planar floats, all of one size and layout, as [samples, channels]."""
    size = frames[0].samples
    planes: list[Any] = [frame.planes for frame in frames]
    samples = np.empty((len(frames), size, len(planes[0])), np.float32)
    for row, own in enumerate(planes):
        for channel, plane in enumerate(own):
            samples[row, :, channel] = np.frombuffer(plane, np.float32, size)
    return samples.reshape(-1, samples.shape[2])


class Decoder:
    """One pass through a container, in one rate and layout: a broadcast changes them midway.

    The public attributes describe what has been read so far. `n_failing` counts the failures since the last sound.
    `end_byte` and `end_s` are the furthest that a packet of any stream has reached.
    """

    def __init__(self, container: InputContainer, index: int, rate: int, layout: av.AudioLayout) -> None:
        self._container, self._index = container, index
        self.rate, self.layout = rate, layout
        self._own_kind = ("fltp", layout.name, rate)
        self._n_channels = len(layout.channels)
        self._latest: dict[int, av.Packet] = {}
        self._resampler: av.AudioResampler | None = None
        self._kind: tuple[str, str, int] | None = None
        self._n_passed = self._n_bytes = self._n_samples = 0
        self.n_packets = self.n_failed = self.n_failing = self.end_byte = 0
        self.gave_up = False

    @property
    def end_s(self) -> float:
        return max((_end_s(packet) or 0.0 for packet in self._latest.values()), default=0.0)

    @property
    def bytes_per_s(self) -> float:
        """What the packets of all streams have taken for a second of sound."""
        return self._n_bytes * self.rate / self._n_samples if self._n_bytes and self._n_samples else math.inf

    @property
    def is_unbroken(self) -> bool:
        """Whether nothing has failed or been passed over since the last sound."""
        return not (self.n_failing or self._n_passed)

    def count(self, n_packets: int, n_samples: int) -> None:
        """Take note of packets that another decoder has turned into sound."""
        self.n_packets += n_packets
        self._n_samples += n_samples

    def pieces(self, packets: Iterable[av.Packet], from_s: float | None = None) -> Iterator[Piece]:
        """Decode the stream's packets, from the first that is stamped `from_s` or later."""
        codec = self._container.streams[self._index].codec_context
        has_checks = not codec.name.startswith("pcm_")
        if codec.name == "flac":  # unless it is asked, the decoder ignores the frames' checksums
            codec.options = {"err_detect": "crccheck+explode"}
        for packet in packets:
            if from_s is not None and (end_s := _end_s(packet)) is not None and end_s < from_s:
                self._n_passed = self._n_bytes = self.n_failing = 0
                continue
            from_s = None
            self.n_packets += 1
            frames = decode(packet)
            pieces = [piece for frame in frames or () for piece in self._converted(frame)]
            if frames is None or (has_checks and not all(np.isfinite(piece.samples).all() for piece in pieces)):
                self.n_failed += 1
                self.n_failing += not bytes(packet).startswith(_TAGS)  # as where two MP3 files were joined
            elif pieces:
                first = Piece(pieces[0].time_s, pieces[0].samples, self.n_failing > 0, self._n_passed, self.bytes_per_s)
                self._n_samples += sum(len(piece.samples) for piece in pieces)
                self.n_failing = self._n_passed = 0
                yield first
                yield from pieces[1:]

    def packets(self) -> Iterator[av.Packet]:
        """The stream's own, as FFmpeg finds them."""
        at, n_explained = None, 0
        for packet in self._all_packets():
            position, size, index = packet.pos, packet.size, packet.stream_index
            is_own = index == self._index
            if size:
                self._latest[index] = packet
            if position is not None:
                self.end_byte = max(self.end_byte, position + size)
                if is_own and position != at:  # Packets that share a block or a page have one position.
                    self._n_passed += 0 if at is None else max(0, position - at - n_explained - _STRUCTURE_BYTES)
                    at, n_explained = position, 0
            self._n_bytes += size
            n_explained += size + _PACKET_HEADER_BYTES
            if is_own:
                yield packet

    def _all_packets(self) -> Iterator[av.Packet]:
        """Yield the packets of all streams, trying again after an error, since most demuxers find their way back."""
        n_retries = 0
        while n_retries < _MOST_RETRIES:
            try:
                for packet in self._container.demux():
                    self.gave_up = self.gave_up and not packet.size
                    n_retries = 0 if packet.size else n_retries
                    yield packet
                return
            except IndexError:  # PyAV's, at the end of a file in which a stream appeared midway
                return
            except av.FFmpegError:
                self.n_failing += not n_retries
                self.gave_up = True
                n_retries += 1

    def _converted(self, frame: av.AudioFrame) -> Iterator[Piece]:
        time_s, frame.pts = frame.time, None
        kind = (frame.format.name, frame.layout.name, frame.sample_rate)
        if kind == self._own_kind and self._n_channels < _MOST_PLANES:
            self._resampler = None
            yield Piece(time_s, interleaved([frame]))
            return
        if self._resampler is None or kind != self._kind:
            self._kind, self._resampler = kind, av.AudioResampler("flt", self.layout, self.rate)
        try:
            converted = self._resampler.resample(frame)
        except av.FFmpegError:  # Damaged bytes can pass for a frame with any number of channels.
            self._resampler = None
            self.n_failing += 1
            return
        for each in converted:
            plane: Any = each.planes[0]  # `to_ndarray` is slower
            samples = np.frombuffer(plane, np.float32, each.samples * self._n_channels)
            yield Piece(time_s, samples.reshape(-1, self._n_channels))
            time_s = None


def _end_s(packet: av.Packet) -> float | None:
    stamp, unit = packet.dts if packet.pts is None else packet.pts, packet.time_base
    return None if stamp is None or not unit else (stamp + (packet.duration or 0)) * unit.numerator / unit.denominator
