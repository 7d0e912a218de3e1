"""Decode a long stream of MP3, AAC or Opus in parts, side by side, to the samples that one decoder would give.

PyAV needs the interpreter's lock for every frame, so child processes decode the parts. Each first decodes a run-up,
whose end must equal the end of the part before it, bit for bit. They get only packets that follow one another plainly.
The reader's own decoder takes the start, the end, and all from the first sign of damage on.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice

import av
import numpy as np

from aligner.audio.packets import Decoder, Piece, decode, interleaved
from aligner.audio.source import Samples
from aligner.base.child import ChildDied
from aligner.base.pool import Pool
from aligner.base.threads import N_THREADS

_CODECS = ("mp3", "aac", "opus")
_SHORTEST_S = 600  # a shorter stream is decoded in about the time that the children take to start
_FEWEST_CORES = 4
_MOST_CHILDREN = 8  # more would wait for the reader, which mixes and resamples
_N_LEADING = 1500  # packets, or about 30 s: the reader may want no more
_PART = 1 << 22  # samples, of all channels together
_N_RUN_UP, _N_JOINT = 100, 10  # packets; Opus takes 30 to forget where it started
_FIRST_CELT_BYTE = 0x80  # an Opus packet that opens with less is in the speech mode (RFC 6716, section 3.1)
_JITTER_S = 0.0015  # Matroska rounds its stamps to milliseconds


class Unjoinable(Exception):
    """A part is damaged or differs from the one before it, so the stream has to be read again, in one."""


@dataclass(frozen=True)
class Codec:
    """What it takes to make a decoder, and the frame that each packet must give."""

    name: str
    extradata: bytes | None
    rate: int
    layout: str
    frame_size: int

    def admits(self, packet: bytes) -> bool:
        """Tell whether a packet may be in a part. Opus's speech mode keeps state for longer than a run-up shows."""
        return bool(packet) and ("opus" not in self.name or packet[0] >= _FIRST_CELT_BYTE)

    def decode(self, packets: Sequence[bytes], n_kept: int) -> Samples | None:
        """Give the sound of the last `n_kept` packets, from a new decoder. None if it is not as expected."""
        context = av.CodecContext.create(self.name, "r")
        context.extradata = self.extradata
        frames: list[list[av.AudioFrame] | None] = []
        for packet in packets:
            try:
                frames.append(context.decode(av.Packet(packet)))  # type: ignore[attr-defined]
            except av.FFmpegError:
                frames.append(None)
        return self.sound_of(frames[-n_kept:])

    def sound_of(self, decoded: Sequence[list[av.AudioFrame] | None]) -> Samples | None:
        """Join the frames of some packets. None unless each packet gave one, of the expected kind."""
        frames = [own[0] for own in decoded if own and len(own) == 1]
        kinds = {(frame.format.name, frame.sample_rate, frame.layout.name, frame.samples) for frame in frames}
        if len(frames) < len(decoded) or kinds != {("fltp", self.rate, self.layout, self.frame_size)}:
            return None
        samples = interleaved(frames)
        return samples if np.isfinite(samples).all() else None


def is_worth_parts(stream: av.stream.Stream, duration_s: float) -> bool:
    """Tell whether the stream's codec and length, and the number of cores, suit `pieces_in_parts`."""
    is_known = stream.codec_context.codec.canonical_name in _CODECS
    shows_notes = hasattr(av.Packet, "iter_sidedata")  # such as samples to skip; older releases of PyAV do not
    return is_known and shows_notes and duration_s >= _SHORTEST_S and N_THREADS >= _FEWEST_CORES


def pieces_in_parts(decoder: Decoder, stream: av.stream.Stream) -> Iterator[Piece]:
    """Yield what `decoder.pieces` does for the whole stream, but most of it in long pieces. Raises Unjoinable."""
    packets, leading, heard = decoder.packets(), list[av.Packet](), list[Samples]()
    for packet in islice(packets, _N_LEADING):
        leading.append(packet)
        for piece in decoder.pieces([packet]):
            heard.append(piece.samples)
            yield piece
    if len(leading) == _N_LEADING and heard and leading[-1].pts is not None:
        context = stream.codec_context
        codec = Codec(context.name, context.extradata, decoder.rate, decoder.layout.name, len(heard[-1]))
        if _starts_anywhere(codec, list(map(bytes, leading[_N_RUN_UP:])), heard):
            plain = _PlainPackets(decoder, packets, leading[-_N_RUN_UP:], codec)
            yield from _from_children(plain, codec, np.concatenate(heard[-_N_JOINT:]), decoder)
            packets = plain.rest()
    yield from decoder.pieces(packets)


def _starts_anywhere(codec: Codec, packets: list[bytes], heard: list[Samples]) -> bool:
    """Try whether a new decoder soon gives what was `heard` of these packets. With AAC's noise it never does."""
    if not all(map(codec.admits, packets)):
        return False
    trial = codec.decode(packets, n_kept := len(packets) - _N_RUN_UP + _N_JOINT)
    return trial is not None and np.array_equal(trial, np.concatenate(heard[-n_kept:]))


class _PlainPackets:
    """The packets that follow those of the `run_up` with no gap and no note to the decoder. It holds the latest."""

    def __init__(self, decoder: Decoder, packets: Iterator[av.Packet], run_up: list[av.Packet], codec: Codec) -> None:
        self.run_up = deque(run_up, len(run_up))
        self._decoder, self._packets, self._codec = decoder, packets, codec
        self._other: list[av.Packet] = []

    def parts(self, size: int) -> Iterator[tuple[list[bytes], int]]:
        """Yield each part's packets after its run-up, and how many are its own."""
        plain, before = self._plain(), list(map(bytes, self.run_up))
        while own := list(islice(plain, size)):
            yield (whole := before + own), len(own)
            before = whole[-len(before) :]

    def rest(self) -> Iterator[av.Packet]:
        return chain(self._other, self._packets)

    def _plain(self) -> Iterator[bytes]:
        unit_s = float(self.run_up[-1].time_base or 0)
        frame_s = self._codec.frame_size / self._codec.rate
        first_s = (self.run_up[-1].pts or 0) * unit_s
        for number, packet in enumerate(self._packets, 1):
            stamp, content = packet.pts, bytes(packet)
            is_in_step = stamp is not None and abs(stamp * unit_s - first_s - number * frame_s) < _JITTER_S
            is_marked = packet.is_corrupt or packet.is_discard or bool(list(packet.iter_sidedata()))
            if is_marked or not (is_in_step and self._codec.admits(content) and self._decoder.is_unbroken):
                self._other.append(packet)
                return
            self.run_up.append(packet)
            yield content


def _from_children(plain: _PlainPackets, codec: Codec, before: Samples, decoder: Decoder) -> Iterator[Piece]:
    """Yield a piece for each part, and then bring the reader's own decoder to where they end."""
    n_children, n_joint = min(N_THREADS - 1, _MOST_CHILDREN), _N_JOINT * codec.frame_size
    parts = plain.parts(max(1, _PART // before.shape[1] // codec.frame_size))
    with closing(Pool(codec, n_children, in_children=True)) as pool:
        replies = (pool.submit("decode", packets, n_own + _N_JOINT) for packets, n_own in parts)
        pending: deque[Future[Samples | None]] = deque(islice(replies, n_children + 2))
        while pending:
            reply = pending.popleft()
            pending.extend(islice(replies, 1))
            samples = None if isinstance(reply.exception(), ChildDied) else reply.result()
            if samples is None or not np.array_equal(samples[:n_joint], before[-n_joint:]):
                raise Unjoinable
            before = samples
            decoder.count((len(samples) - n_joint) // codec.frame_size, len(samples) - n_joint)
            yield Piece(None, samples[n_joint:])
    joint = codec.sound_of([decode(packet) for packet in plain.run_up][-_N_JOINT:])
    if joint is None or not np.array_equal(joint, before[-n_joint:]):
        raise Unjoinable
