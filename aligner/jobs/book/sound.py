"""A recording as an EPUB may hold it: MP3 and AAC as they are, and anything else encoded as AAC."""

import shutil
import tempfile
from collections.abc import Callable
from typing import IO, NamedTuple

import av

from aligner.audio.container import lone_codec
from aligner.audio.read import Recording

_AAC_RATES = (8000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000)
_BITS_PER_SAMPLE, _MOST_BITS_PER_S = 3, 96_000


class Kind(NamedTuple):
    suffix: str
    media_type: str
    is_copied: bool


def kind_of(recording: Recording) -> Kind:
    container, codec = (recording.path and lone_codec(recording.path)) or ("", "")
    if (container, codec) == ("mp3", "mp3"):
        return Kind(".mp3", "audio/mpeg", True)
    return Kind(".m4a", "audio/mp4", "mp4" in container and codec == "aac")


def write_sound(recording: Recording, kind: Kind, entry: IO[bytes], advance: Callable[[float], object]) -> None:
    """`advance` is told the seconds that have been written."""
    if kind.is_copied and recording.path:
        with open(recording.path, "rb") as file:
            shutil.copyfileobj(file, entry)
        advance(recording.duration_hint or 0)
        return
    with tempfile.TemporaryFile() as file:  # an MP4's header is written last
        _encode(recording, file, advance)
        file.seek(0)
        shutil.copyfileobj(file, entry)


def _encode(recording: Recording, file: IO[bytes], advance: Callable[[float], object]) -> None:
    """In one channel. The MP4 states the encoder's delay, so times stay as they were."""
    rate, at = recording.own_rate if recording.own_rate in _AAC_RATES else 44_100, 0
    with av.open(file, "w", format="ipod", options={"fflags": "+bitexact"}) as container:
        bit_rate = min(_BITS_PER_SAMPLE * rate, _MOST_BITS_PER_S)
        stream = container.add_stream("aac", rate, {"aac_coder": "fast"}, layout="mono", bit_rate=bit_rate)
        assert isinstance(stream, av.AudioStream)
        for block in recording.blocks(rate):
            frame = av.AudioFrame.from_ndarray(block.clip(-1, 1)[None], format="fltp", layout="mono")
            frame.sample_rate, frame.pts, at = rate, at, at + len(block)
            container.mux(stream.encode(frame))
            advance(len(block) / rate)
        container.mux(stream.encode(None))
