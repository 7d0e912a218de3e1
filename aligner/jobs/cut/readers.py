"""Ways to read a recording from a given second on. All give the same sound, but some need more of the file."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import dropwhile, groupby, islice
from typing import NamedTuple

import av
import numpy as np
import soundfile

from aligner.audio.clock import Clock, Stamps
from aligner.audio.damage import Damage
from aligner.audio.packets import Piece, decode, interleaved
from aligner.audio.read import NoSoundError, Recording
from aligner.errors import AudioError
from aligner.jobs.cut.media import Media, Track, opened

_SCAN_SHARE = 0.1
_PCM = ("wav", "w64", "aiff", "caf")
_INDEXED = (*_PCM, "flac", "mov")
_COUNTED = (*_PCM, "flac", "ogg", "mp3", "aac")  # their stamps come of counting samples
_N_LEADING = 4  # packets, of which the last has the usual size
_TRUE_S = 0.0015  # Matroska rounds to milliseconds
_INTEGERS = {"PCM_16": "int16", "PCM_24": "int32", "PCM_32": "int32"}
_BATCH = 32  # packets
_RUN_UP_S = 0.5  # that a decoder needs before its output is right


class Reader(NamedTuple):
    """`read(second)` yields [samples, channels]. Finding a place takes `scan_share` of the time to decode up to it."""

    rate: int
    n_channels: int
    read: Callable[[int], Iterator[np.ndarray]]
    scan_share: float = 0
    dtype: str = "float32"


def seeking(recording: Recording, media: Media) -> Reader:
    def read(second: int) -> Iterator[np.ndarray]:
        with suppress(NoSoundError):  # a picture may go on for longer
            yield from recording.part(second).unmixed()

    scan_share = 0 if media.container.startswith(_INDEXED) else _SCAN_SHARE
    return Reader(recording.own_rate, recording.n_channels, read, scan_share)


def from_the_start(recording: Recording) -> Reader:
    """Count the samples up to each place, as aligning did. It is the slow way, and right for any file."""

    def read(second: int) -> Iterator[np.ndarray]:
        n_before = second * recording.own_rate
        for block in recording.unmixed():
            if len(block) > n_before:
                yield block[n_before:]
            n_before = max(n_before - len(block), 0)

    return Reader(recording.own_rate, recording.n_channels, read, 1)


def has_true_stamps(media: Media, track: Track) -> bool:
    """Tell whether a time stamp finds the sample that counting would. Those of a phone or a call wander."""
    if media.container in _COUNTED:
        return True
    if media.container in ("mpegts", "mpeg"):  # whose clock may start anew
        return False
    with suppress(av.FFmpegError, IndexError), opened(media.path) as container:
        stream = container.streams[track.index]
        if stream.codec_context.name.startswith("pcm_"):
            return media.container.startswith("mov")
        packets = (packet for packet in container.demux(stream) if packet.size)
        sizes = [sum(frame.samples for frame in decode(packet) or ()) for packet in islice(packets, _N_LEADING)]
        stamps = np.fromiter((np.nan if packet.pts is None else packet.pts for packet in packets), float)
        errors_s = stamps * float(stream.time_base or 0) - np.arange(len(stamps)) * sum(sizes[-1:]) / track.rate
        return bool(np.all(np.abs(errors_s - errors_s[:1]) < _TRUE_S))
    return False


def stored_integers(media: Media, length_s: float) -> Reader | None:
    """Read uncompressed sound as it is stored, if its header gives the right length. That keeps all of 32 bits."""
    if media.container not in _PCM:
        return None
    try:
        with open(media.path, "rb") as file:
            info = soundfile.info(file)
    except (soundfile.SoundFileError, OSError):
        return None
    if info.subtype not in _INTEGERS or abs(info.duration - length_s) > 0.01:
        return None
    dtype = _INTEGERS[info.subtype]

    def read(second: int) -> Iterator[np.ndarray]:
        try:
            with open(media.path, "rb") as file, soundfile.SoundFile(file.fileno(), closefd=False) as sound:
                sound.seek(min(second * info.samplerate, info.frames))
                while len(block := sound.read(info.samplerate, dtype, always_2d=True)):
                    yield block
        except (soundfile.SoundFileError, OSError):
            raise AudioError(f"{media.path}: it can no longer be read") from None

    return Reader(info.samplerate, info.channels, read, dtype=dtype)


def skipping(media: Media, track: Track) -> Reader | None:
    """Read a lossy sound file with true stamps. It passes over packets to get ahead, and reopens to go back."""
    if track.bits or track.n_channels > 2 or media.picture or media.container in (*_PCM, "ogg"):
        return None
    packets: Iterator[av.Packet] = iter(())
    reached_s = math.inf

    def from_the_top() -> Iterator[av.Packet]:
        nonlocal reached_s
        with opened(media.path) as container:
            stream = container.streams[track.index]
            unit_s = float(stream.time_base or 0)
            for packet in container.demux(stream):
                reached_s = math.inf if packet.pts is None else packet.pts * unit_s
                yield packet

    def read(second: int) -> Iterator[np.ndarray]:
        nonlocal packets
        from_s = track.zero_s + second - _RUN_UP_S
        if reached_s > from_s:
            packets = from_the_top()
        clock = Clock(track.rate, track.zero_s, second, Stamps(are_counted=True), Damage(media.path))
        try:
            yield from clock.place(_long_pieces(dropwhile(lambda _: reached_s < from_s, packets), track))
        except (av.FFmpegError, OSError) as error:
            raise AudioError(f"{media.path}: the file is damaged ({str(error.strerror).lower()})") from None

    return Reader(track.rate, track.n_channels, read)


def _long_pieces(packets: Iterator[av.Packet], track: Track) -> Iterator[Piece]:
    """Decode packets, and join their frames before those become arrays, which is twice as fast."""
    resamplers: dict[tuple[str, str, int], av.AudioResampler] = {}  # a file that was joined may change its kind
    own_kind = ("fltp", track.layout, track.rate)
    while batch := list(islice(packets, _BATCH)):
        frames = (frame for packet in batch for frame in decode(packet) or ())
        for kind, own in groupby(frames, lambda frame: (frame.format.name, frame.layout.name, frame.sample_rate)):
            fifo, time_s = av.AudioFifo(), None
            for frame in own:
                time_s = time_s if fifo.samples else frame.time
                frame.pts = None
                fifo.write(frame)
            joined = fifo.read()
            if joined and kind == own_kind:
                yield Piece(time_s, interleaved([joined]))
            elif joined:
                if kind not in resamplers:
                    resamplers[kind] = av.AudioResampler(*own_kind)
                for n, frame in enumerate(resamplers[kind].resample(joined)):
                    yield Piece(None if n else time_s, interleaved([frame]))
