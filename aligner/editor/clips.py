"""The sound of the page: short Opus clips that the browser decodes as it needs them.

An <audio> element stops tens of milliseconds late, which is more than the errors that the page is there to show.
Decoded clips play to the sample, and only a few are in memory at once however long the recording is.
"""

import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import av
import numpy as np

from aligner.audio.read import SAMPLE_RATE, Recording
from aligner.formats.results.sound import slices

CLIP_S = 20
# Clips overlap, because a codec needs a moment to settle. The margins are not played.
MARGIN_S = 0.1
_MARGIN = round(MARGIN_S * SAMPLE_RATE)
_N_OVERVIEW = 2000


@dataclass(frozen=True)
class Loudness:
    """`overview` runs from 0 to 100, evenly over `duration_s`. `peak` is the level that fills the waveform's height."""

    overview: list[int]
    peak: float
    duration_s: float

    def to_dict(self) -> dict[str, object]:
        return {"overview": self.overview, "peak": self.peak}


def encode_sound(recording: Recording) -> tuple[list[bytes], Loudness]:
    """Encode all the clips as WebM files and measure the loudness, in one reading."""
    clips = []

    def own_parts() -> Iterator[np.ndarray]:
        for samples in slices(recording, CLIP_S, MARGIN_S):
            clips.append(_opus(samples))
            yield samples[_MARGIN : _MARGIN + CLIP_S * SAMPLE_RATE]

    return clips, _loudness(own_parts())


def measure_loudness(recording: Recording) -> Loudness:
    return _loudness(slices(recording, CLIP_S))


def encode_clip(open_part: Callable[[float, float], Recording], index: int) -> bytes:
    """Encode one clip as a WebM file. `open_part` takes a start and an end, in seconds."""
    start_s, end_s = index * CLIP_S - MARGIN_S, (index + 1) * CLIP_S + MARGIN_S
    lead = np.zeros(0 if index else _MARGIN, np.float32)
    return _opus(np.concatenate([lead, *open_part(max(start_s, 0), end_s).blocks()]))


def _loudness(parts: Iterable[np.ndarray]) -> Loudness:
    levels, n_samples = [], 0
    for samples in parts:
        levels.append(np.maximum.reduceat(np.abs(samples), np.arange(0, len(samples), SAMPLE_RATE // 100)))
        n_samples += len(samples)
    level = np.concatenate(levels)
    overview = np.array([part.mean() for part in np.array_split(level, min(_N_OVERVIEW, len(level)))])
    overview = np.round(100 * overview / max(overview.max(), 1e-4))
    peak = max(float(np.percentile(level, 99.8)), 1e-3)  # not the maximum, or one click would flatten the rest
    return Loudness(overview.astype(int).tolist(), peak, n_samples / SAMPLE_RATE)


def _opus(samples: np.ndarray) -> bytes:
    file = io.BytesIO()
    # The low-delay mode encodes three times as fast as the one for speech, for a fifth more bytes.
    options = {"application": "lowdelay", "compression_level": "3", "frame_duration": "60"}
    with av.open(file, "w", format="webm", options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream("libopus", rate=SAMPLE_RATE, options=options, layout="mono", bit_rate=24_000)
        assert isinstance(stream, av.AudioStream)
        frame = av.AudioFrame.from_ndarray(np.clip(samples, -1, 1)[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = SAMPLE_RATE, 0
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return file.getvalue()
