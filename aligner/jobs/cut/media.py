"""What a recording's file holds besides samples: its codecs, its picture, its tags and its timecode."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

import av
from av.container import InputContainer

from aligner.audio.container import open_media, time_zero
from aligner.audio.file import AudioFile
from aligner.audio.packets import decode
from aligner.audio.picture import Picture, picture_of
from aligner.errors import AudioError

_TAGS = ("title", "artist", "album", "album_artist", "composer", "copyright", "date", "genre", "track")
_TIMECODE = re.compile(r"(\d\d):(\d\d):(\d\d)([:;.,])(\d{2,3})")
_NEW_CLOCK_S = 10
_LOSSLESS = ("pcm_", "flac", "alac", "wavpack", "truehd", "tta", "ape")


@dataclass(frozen=True)
class Track:
    """An audio stream. `bits` is its depth if it is lossless, and `zero_s` the time stamp of a player's 0:00."""

    index: int
    rate: int
    layout: str
    n_channels: int
    bits: int | None
    is_float: bool
    bit_rate: int
    language: str | None
    is_default: bool
    zero_s: float


@dataclass(frozen=True)
class Media:
    """`tracks` are by their number from 1, and lack those that cannot be decoded. `start_s` is the first timecode."""

    path: str
    container: str
    tracks: dict[int, Track]
    picture: Picture | None
    tags: dict[str, str]
    start_s: Fraction
    drops_frames: bool
    has_subtitles: bool


@contextmanager
def opened(path: str) -> Iterator[InputContainer]:
    with open_media(AudioFile(os.path.abspath(path), path), {"protocol_whitelist": "file"}) as container:
        yield container


def probe(path: str) -> Media:
    try:
        with opened(path) as container:
            streams, kind = container.streams, container.format.name
            tags = _lowered(*(stream.metadata for stream in streams), container.metadata)
            own = tags if kind == "ogg" else _lowered(container.metadata)  # Ogg keeps them in its streams
            n_tracks, has_subtitles, picture = len(streams.audio), bool(streams.subtitles), picture_of(container)
        tracks = {number: track for number in range(1, n_tracks + 1) if (track := _track(path, number))}
    except (av.FFmpegError, OSError):
        tracks = {}
    if not tracks:
        raise AudioError(f"{path}: it cannot be cut in this format; convert it to WAV or FLAC")
    start_s, drops_frames = _start(tags, picture, next(iter(tracks.values())).rate)
    kept = {key: value for key, value in own.items() if key in _TAGS}
    return Media(path, kind, tracks, picture, kept, start_s, drops_frames, has_subtitles)


def _lowered(*tags: dict[str, str]) -> dict[str, str]:
    return {key.lower(): value for each in tags for key, value in each.items()}


def _track(path: str, number: int) -> Track | None:
    with opened(path) as container:
        stream = container.streams.audio[number - 1]
        if (codec := stream.codec_context) is None:
            return None
        if not (frame := next((frame for packet in container.demux(stream) for frame in decode(packet) or ()), None)):
            return None
        is_float, bits = codec.name.startswith("pcm_f"), None
        if codec.name.startswith(_LOSSLESS):
            bits = 16 if frame.format.bits <= 16 else 32 if re.match(r"pcm_.(32|64)", codec.name) else 24
        return Track(
            stream.index,
            frame.sample_rate,
            frame.layout.name,
            len(frame.layout.channels),
            bits,
            is_float,
            stream.bit_rate or 0,
            stream.language,
            bool(stream.disposition & av.stream.Disposition.default),
            time_zero(container, frame),
        )


def has_clock_jump(media: Media) -> bool:
    """Tell whether the picture's clock starts anew midway, as where two broadcasts were joined."""
    if media.container not in ("mpegts", "mpeg") or not media.picture:
        return False
    with suppress(av.FFmpegError, IndexError), opened(media.path) as container:
        packets = container.demux(container.streams[media.picture.index])
        times_s = (float(packet.dts * packet.time_base) for packet in packets if packet.dts is not None)
        return any(not -1 < after - before < _NEW_CLOCK_S for before, after in pairwise(times_s))
    return False


def _start(tags: dict[str, str], picture: Picture | None, sample_rate: int) -> tuple[Fraction, bool]:
    """Read a video's timecode or a Broadcast WAV's, as seconds after midnight, and whether it drops frames."""
    if picture and (code := _TIMECODE.fullmatch(tags.get("timecode", ""))):
        hours, minutes, seconds, frames = map(int, code.group(1, 2, 3, 5))
        per_second, minutes = round(picture.rate), 60 * hours + minutes
        drops_frames = code[4] != ":" and picture.rate.denominator == 1001 and per_second % 30 == 0
        dropped = per_second // 15 * (minutes - minutes // 10) if drops_frames else 0
        return ((60 * minutes + seconds) * per_second + frames - dropped) / picture.rate, drops_frames
    samples = tags.get("time_reference", "")
    return Fraction(int(samples) if samples.isdecimal() else 0, sample_rate) % 86_400, False
