"""What a recording's file holds besides samples: its codecs, its picture, its tags and its timecode."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
from av.container import InputContainer

from aligner.audio.container import open_media, time_zero
from aligner.audio.file import AudioFile
from aligner.audio.packets import decode
from aligner.errors import AudioError

_USUAL_RATES = [*map(Fraction, (24, 25, 30, 48, 50, 60)), *(Fraction(n * 1000, 1001) for n in (24, 30, 60))]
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
class Picture:
    """The video stream. `rate` is the nominal one if it varies, and the size is as it is shown.

    `turns` are the filters that set it upright. `start_s` and `end_s` are time stamps.
    """

    index: int
    rate: Fraction
    width: int
    height: int
    pixel_shape: Fraction
    turns: tuple[tuple[str, str | None], ...]
    start_s: float
    end_s: float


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
            n_tracks, has_subtitles, picture = len(streams.audio), bool(streams.subtitles), _picture(container)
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


def _picture(container: InputContainer) -> Picture | None:
    """Describe the first video stream that is no cover."""
    still = av.stream.Disposition.attached_pic
    stream = next((each for each in container.streams.video if not each.disposition & still), None)
    if stream is None or stream.codec_context is None or not (frame := next(frames_of(container, stream), None)):
        return None
    turns, size, shape = _turns(frame), (frame.width, frame.height), stream.sample_aspect_ratio or Fraction(1)
    if any(name == "transpose" for name, _ in turns):
        size, shape = size[::-1], 1 / shape
    start_s = frame.time or 0.0
    length_s = float(stream.duration * stream.time_base) if stream.duration and stream.time_base else 0.0
    return Picture(stream.index, _nominal_rate(stream), *size, shape, turns, start_s, start_s + length_s)


def frames_of(container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
    """Decode the frames, passing over damaged ones as a player does. Each gets a time stamp if it lacks one."""
    is_counted, following = container.format.name == "avi", None  # AVI states only the order of decoding
    for packet in container.demux(stream):
        with suppress(av.InvalidDataError):
            for frame in packet.decode():
                if is_counted or frame.pts is None:
                    frame.pts = following if frame.dts is None else frame.dts
                if frame.pts is not None:
                    following = frame.pts + round(1 / (stream.guessed_rate or 30) / (stream.time_base or 1))
                    yield frame


def has_clock_jump(media: Media) -> bool:
    """Tell whether the picture's clock starts anew midway, as where two broadcasts were joined."""
    if media.container not in ("mpegts", "mpeg") or not media.picture:
        return False
    with suppress(av.FFmpegError, IndexError), opened(media.path) as container:
        packets = container.demux(container.streams[media.picture.index])
        times_s = (float(packet.dts * packet.time_base) for packet in packets if packet.dts is not None)
        return any(not -1 < after - before < _NEW_CLOCK_S for before, after in pairwise(times_s))
    return False


def _nominal_rate(stream: av.VideoStream) -> Fraction:
    """Give a steady stream's own rate, or the usual rate that a varying one comes nearest to."""
    mean, guessed = stream.average_rate, stream.guessed_rate
    if guessed and (guessed in _USUAL_RATES or guessed == mean) and guessed.denominator in (1, 2, 1001):
        return Fraction(guessed) if guessed <= 240 else Fraction(30)
    return min(_USUAL_RATES, key=lambda rate: abs(rate - (mean or guessed or 30)))


def _turns(frame: av.VideoFrame) -> tuple[tuple[str, str | None], ...]:
    """Read the display matrix, by which a phone says how it was held."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return ()
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    is_sideways = abs(b) > abs(a)
    across, down = (c, b) if is_sideways else (a, d)
    steps = {("transpose", "cclock_flip"): is_sideways, ("hflip", None): across < 0, ("vflip", None): down < 0}
    return tuple(step for step, is_needed in steps.items() if is_needed)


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
