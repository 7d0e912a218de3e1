"""What sync needs of a recording: when somebody speaks, and the letters that can be read there."""

from contextlib import closing
from dataclasses import dataclass

import numpy as np

from aligner.base.progress import reporting_to
from aligner.engine.inference import inferring
from aligner.engine.matching.emissions import compute_emissions
from aligner.engine.model.windows import FRAME_S, cut_windows, encode_windows
from aligner.engine.request import Request
from aligner.engine.store import TensorStore
from aligner.errors import ModelError, option
from aligner.pipeline import Pipeline


@dataclass(frozen=True)
class Soundtrack:
    duration_s: float
    speech: np.ndarray  # [stretches, 2]: the start and end of each, in seconds
    letters: np.ndarray  # as indices into `matching.sound.SYMBOLS`
    letters_s: np.ndarray  # when each was read


@inferring()
def read_soundtrack(pipeline: Pipeline, request: Request) -> Soundtrack:
    """The first stages of aligning. Whisper's decoder never runs."""
    model, calibration = pipeline.timer.model, pipeline.timer.calibration
    if calibration is None:
        raise ModelError(f"{model.name}: sync needs a calibration to find speech; leave out {option('timing')}")
    with closing(TensorStore(model.device)) as store, reporting_to(pipeline.progress):
        windows, errors = cut_windows([request], model, model, store)
        if errors:
            raise errors[0]
        windows = encode_windows(windows)
        emissions = compute_emissions(windows, calibration, pipeline.policy)
    best = emissions.scores.argmax(1).cpu().numpy()
    read = np.flatnonzero((best > 0) & (np.diff(best, prepend=0) != 0))
    edges = np.flatnonzero(np.diff(emissions.speech | emissions.voice, prepend=False, append=False)).reshape(-1, 2)
    return Soundtrack(float(windows.duration_s.sum()), edges * FRAME_S, best[read], read * FRAME_S)
