"""The picture of a recording that is a video: its shape as a player shows it, its frame rate and its frames."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np
from av.container import InputContainer

_USUAL_RATES = [*map(Fraction, (24, 25, 30, 48, 50, 60)), *(Fraction(n * 1000, 1001) for n in (24, 30, 60))]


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


def picture_of(container: InputContainer) -> Picture | None:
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
