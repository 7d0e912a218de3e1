"""The sound of the page: short Opus clips that the browser decodes as it needs them.

An <audio> element stops tens of milliseconds late, which is more than the errors that the page is there to show.
Decoded clips play to the sample, and only a few are in memory at once however long the recording is.
"""

import base64
import io
from dataclasses import dataclass

import av
import numpy as np

from aligner.audio.read import SAMPLE_RATE, Recording
from aligner.formats.sound import slices

CLIP_S = 20
# Clips overlap, because a codec needs a moment to settle. The margins are not played.
MARGIN_S = 0.1
_N_OVERVIEW = 2000


@dataclass(frozen=True)
class Sound:
    """`clips` are WebM files in base64. `overview` is loudness from 0 to 100, evenly over `duration_s`."""

    clips: list[str]
    overview: list[int]
    peak: float
    duration_s: float


def encode_sound(recording: Recording) -> Sound:
    margin, step = round(MARGIN_S * SAMPLE_RATE), SAMPLE_RATE // 100
    clips, levels, n_samples = [], [], 0
    for samples in slices(recording, CLIP_S, MARGIN_S):
        clips.append(base64.b64encode(_opus(samples)).decode())
        own = np.abs(samples[margin : margin + CLIP_S * SAMPLE_RATE])
        levels.append(np.maximum.reduceat(own, np.arange(0, len(own), step)))
        n_samples += len(own)
    level = np.concatenate(levels)
    overview = np.array([part.mean() for part in np.array_split(level, min(_N_OVERVIEW, len(level)))])
    overview = np.round(100 * overview / max(overview.max(), 1e-4))
    peak = max(float(np.percentile(level, 99.8)), 1e-3)  # not the maximum, or one click would flatten the rest
    return Sound(clips, overview.astype(int).tolist(), peak, n_samples / SAMPLE_RATE)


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
