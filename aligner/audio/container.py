"""MP3, AAC, MP4, Matroska and whatever else FFmpeg's libraries decode, on the clock that a player shows."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any

import av
from av.container import InputContainer

from aligner.audio.clock import Clock, Stamps
from aligner.audio.damage import Damage, Loss
from aligner.audio.file import AudioFile
from aligner.audio.headers import has_fragment
from aligner.audio.mending import Mending, counted_s, find_mending
from aligner.audio.packets import Decoder, decode
from aligner.audio.parts import Unjoinable, is_worth_parts, pieces_in_parts
from aligner.audio.source import Samples, Source, Tracks
from aligner.errors import AudioError

# A start this late is the codec's own first block.
_START_SLACK_S = 0.005
# In a damaged file, a start between these is lost sound. A later one is the clock of a stream that was joined midway.
_FIRST_BLOCK_S, _LONGEST_LOST_START_S = 0.07, 60.0
_FORMATS_WITH_JUMPS = ("mpegts", "mpeg", "ogg")
# These have no index, and most have no time stamps, so only counting from the start finds a time exactly.
_BARE_FORMATS = ("mp3", "aac", "ac3", "eac3", "amr", "wav", "flac")
# These count their packets too, but state how many there should be.
_COUNTED_FORMATS = ("avi", "mxf")
_STAMPS = {
    **dict.fromkeys(("mp3", "aac", "ac3", "eac3", "amr"), Stamps(are_counted=True, is_packed=True)),
    **dict.fromkeys((*_COUNTED_FORMATS, "dts", "loas", "truehd"), Stamps(are_counted=True)),
    **dict.fromkeys(("mpegts", "mpeg"), Stamps(may_restart=True, may_pause=False)),
    "flac": Stamps(may_pause=False),
    "ogg": Stamps(may_restart=True, lag_s=5.0),
}
# A decoder needs some packets before its output is right.
_RUN_UP_S = 1.0
# A stream may end this much before its stated length and still be whole.
_SHORT_S = 0.25
_MAX_DAMAGED_SHARE = 0.5
# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told otherwise. 19 has no such argument.
_LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


def open_container(
    file: AudioFile,
    audio_stream: int | None,
    *,
    to_the_end: bool = False,
    rate: int | None = None,
    damage: Damage | None = None,
) -> Source:
    """Open a file with FFmpeg. `audio_stream` counts from 1, and None is the one that a player starts with.

    `to_the_end` ignores the length in a WAV's header. `rate` is given for a file that libsndfile knows, which has one
    stream on one clock, and replaces the stream's own. Its `damage` may say that a checksum has failed. FFmpeg sees a
    hole only between two pieces of sound, and not at the start or the end.
    """
    # A playlist in disguise must not make FFmpeg fetch anything.
    options = {"protocol_whitelist": "file"} | ({"ignore_length": "1"} if to_the_end else {})
    damage = damage or Damage(file.name)
    try:
        with open_media(file, options) as container:
            tracks = _tracks_of(container)
            stream = _stream_of(container, tracks, audio_stream or tracks.default, file.name)
            duration_s = container.duration / av.time_base if container.duration else None
            # The header may be wrong about rate and channels (HE-AAC doubles both), and the decoder is not.
            frame = next((frame for packet in container.demux(stream) for frame in decode(packet) or ()), None)
            if frame is None:
                raise AudioError(f"{file.name}: there is no sound in it that can be decoded")
            stamps = _STAMPS.get(container.format.name, Stamps())
            stamps = replace(stamps, may_restart=False) if rate else stamps
            rate, zero_s = rate or frame.sample_rate, time_zero(container, frame)
            if damage.is_unplaced and _FIRST_BLOCK_S < zero_s < _LONGEST_LOST_START_S:
                damage.note(Loss.HOLE, 0, zero_s)
                zero_s = 0.0
            track = _Track(file, options, stream.index, rate, frame.layout, zero_s, stamps, damage)
            is_unscaled = stream.codec_context.name.startswith("pcm_f")
    except (av.FFmpegError, OSError):
        raise AudioError(f"{file.name}: this is not audio or video in a known format, or it is damaged") from None
    channels = [channel.name for channel in track.layout.channels]
    return Source(
        track.rate,
        len(channels),
        duration_s,
        track.read,
        is_unscaled=is_unscaled,
        damage=damage,
        skim=track.skim,
        has_centre=channels[2:3] == ["FC"],
        tracks=tracks if len(tracks.languages) > 1 else None,
    )


def lone_codec(path: str) -> tuple[str, str] | None:
    """Name the container and the codec, if the file holds one unbroken stream of audio and no moving picture."""
    file, options = AudioFile(path, path), {"protocol_whitelist": "file"}
    with suppress(av.FFmpegError, OSError), open_media(file, options) as container:
        streams, still = container.streams, av.stream.Disposition.attached_pic
        if len(streams.audio) == 1 and all(video.disposition & still for video in streams.video):
            mending = _mending_of(file, options, streams.audio[0])
            if not (mending and mending.restamp):
                return container.format.name, streams.audio[0].codec_context.codec.canonical_name
    return None


@contextmanager
def open_media(file: AudioFile, options: dict[str, str]) -> Iterator[InputContainer]:
    """Open the container. A copy may be a stranger's upload, so FFmpeg gets it open and may open nothing itself."""
    with open(file.location, "rb") if file.is_copy else nullcontext(f"file:{file.location}") as source:
        options = options | {"protocol_whitelist": "none"} if file.is_copy else options
        with av.open(source, "r", container_options=options, **_LENIENT_TAGS) as container:
            yield container


def _mending_of(file: AudioFile, options: dict[str, str], stream: av.stream.Stream) -> Mending | None:
    def find() -> Mending | None:
        return find_mending(file.location, stream, lambda more: open_media(file, options | more))

    return file.remembered(f"mending of stream {stream.index}", find)


def _tracks_of(container: InputContainer) -> Tracks:
    streams, default = container.streams.audio, av.stream.Disposition.default
    number = next((n for n, stream in enumerate(streams, 1) if stream.disposition & default), 1)
    return Tracks(tuple(stream.language for stream in streams), number)


def _stream_of(container: InputContainer, tracks: Tracks, number: int, path: str) -> av.AudioStream:
    streams = container.streams.audio
    if not streams:
        raise AudioError(f"{path}: it has no audio stream")
    if number > len(streams):
        raise AudioError(f"{path}: there is no audio stream {number}; it has {tracks}")
    if streams[number - 1].codec_context is None:
        raise AudioError(f"{path}: there is no decoder for audio stream {number}; it may be copy-protected")
    return streams[number - 1]


def time_zero(container: InputContainer, first: av.AudioFrame) -> float:
    """The time stamp at which a player shows 0:00."""
    start_s = (container.start_time or 0) / av.time_base
    # The stated start can even lie after the first sound: FFmpeg miscounts the delay of Opus below 48 kHz.
    if first.time is not None and (container.format.name in _BARE_FORMATS or first.time <= start_s + _START_SLACK_S):
        start_s = first.time
    return max(start_s, 0.0)  # What lies before zero is the encoder's delay, which a player leaves out.


@dataclass(frozen=True)
class _Track:
    file: AudioFile
    options: dict[str, str]
    index: int
    rate: int
    layout: av.AudioLayout
    zero_s: float
    stamps: Stamps
    damage: Damage

    def read(self, offset_s: float) -> Iterator[Samples]:
        n_given = 0
        try:
            with suppress(Unjoinable):
                for block in self._read(offset_s, may_part=not offset_s):
                    n_given += len(block)
                    yield block
                return
            for block in self._read(offset_s, may_part=False):  # again by one decoder, from past what was given
                if len(block) > n_given:
                    yield block[n_given:]
                n_given = max(0, n_given - len(block))
        finally:
            self.damage.report(offset_s)

    def _read(self, offset_s: float, may_part: bool) -> Iterator[Samples]:
        try:
            with open_media(self.file, self.options) as container:
                stream = container.streams[self.index]
                mending = _mending_of(self.file, self.options, stream)
                restamp = mending.restamp if mending else None
                # The first sound that FFmpeg found may lie after a break.
                zero_s = max((container.start_time or 0) / av.time_base, 0.0) if restamp else self.zero_s
                origin_s, from_s = zero_s + offset_s, None
                # Where the clock may restart, only following it from the start finds a time.
                if container.format.name not in _FORMATS_WITH_JUMPS:
                    from_s = origin_s - _RUN_UP_S if origin_s > 2 * _RUN_UP_S else None
                    if offset_s > _RUN_UP_S and container.format.name not in _BARE_FORMATS and not restamp:
                        container.seek(int((origin_s - _RUN_UP_S) * av.time_base))
                decoder = Decoder(container, self.index, self.rate, self.layout)
                clock = Clock(self.rate, zero_s, offset_s, mending.stamps if mending else self.stamps, self.damage)
                packets = restamp(stream, decoder.packets()) if restamp else decoder.packets()
                places = sorted(mending.places if mending else [], key=lambda place: -place.bears_from_s)
                is_whole = not (restamp or places or from_s or self.stamps.may_restart)
                if may_part and is_whole and is_worth_parts(stream, (container.duration or 0) / av.time_base):
                    pieces = pieces_in_parts(decoder, stream)
                else:
                    pieces = decoder.pieces(packets, from_s)
                for block in clock.place(pieces):
                    while places and places[-1].bears_from_s <= clock.now_s:
                        self.damage.add(places.pop())
                    yield block
                for place in places:
                    self.damage.add(place)
                if decoder.n_failed > max(2, _MAX_DAMAGED_SHARE * decoder.n_packets):
                    raise AudioError(f"{self.file.name}: the file is damaged; much of it cannot be decoded")
                if not (mending and mending.knows_the_end):
                    self._check_end(container, decoder, clock)
        except (av.FFmpegError, OSError) as error:
            raise AudioError(f"{self.file.name}: the file is damaged ({str(error.strerror).lower()})") from None

    def skim(self, offset_s: float) -> Iterator[Samples]:
        with suppress(av.FFmpegError, OSError), open_media(self.file, self.options) as container:
            if offset_s:
                container.seek(int((self.zero_s + offset_s) * av.time_base))
            decoder = Decoder(container, self.index, self.rate, self.layout)
            yield from (piece.samples for piece in decoder.pieces(decoder.packets()))

    def _check_end(self, container: InputContainer, decoder: Decoder, clock: Clock) -> None:
        missing_s = counted_s(container.streams[self.index]) - clock.now_s
        if container.format.name in _COUNTED_FORMATS and missing_s > _SHORT_S:
            n_passed, passed_s = clock.longest_pass or (0, 0.0)
            if 4 * n_passed > missing_s * decoder.bytes_per_s:
                self.damage.note(Loss.SHIFT, passed_s)
            else:
                self.damage.note(Loss.SHORT, clock.now_s)
        elif self._ends_early(container, decoder):
            self.damage.note(Loss.END, clock.now_s)
        elif self.damage.is_unplaced:
            self.damage.note(Loss.UNPLACED, clock.now_s)

    def _ends_early(self, container: InputContainer, decoder: Decoder) -> bool:
        """Whether the bytes after the last sound are more than the tags and the index that a file may end with."""
        kind, unread_s = container.format.name, ((container.size or 0) - decoder.end_byte) / decoder.bytes_per_s
        if kind in _BARE_FORMATS:
            return decoder.gave_up and unread_s > 1
        if decoder.n_failing > 2 or (decoder.gave_up and unread_s > _SHORT_S):
            return True
        if "mp4" in kind:
            return has_fragment(self.file.location, decoder.end_byte)
        if not container.duration:
            return "matroska" in kind and unread_s > _SHORT_S
        missing_s = container.duration / av.time_base - decoder.end_s
        return missing_s > _SHORT_S and unread_s > missing_s / 4
