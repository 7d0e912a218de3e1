"""Teach the shipped calibrations' speech detectors and letter heads to hear nothing in a window with no speech.

    python scripts/fit_speechless.py SPEECH FOLDER [--models tiny base small turbo]

It follows fit_letter_heads.py, and has the same arguments. It takes a few minutes for each model on one CPU core.
"""

from itertools import islice

import numpy as np
from training_windows import calibration_path, parse_arguments, read_clips

from aligner.engine.model.load import load_model, pick_device
from aligner.engine.networks.calibration import Calibration
from aligner.jobs.training.fit import Fitter
from aligner.jobs.training.material import example_of
from aligner.jobs.training.scenes import scenes
from aligner.jobs.training.speechless import fit_speechless, speechless

WINDOWS = {"english": 50, "espeak": 8, "sung": 14}  # with speech, from each source
N_EMPTY, STEPS = 45, 500


def main() -> None:
    args = parse_arguments(__doc__)
    rng = np.random.default_rng(0)
    spoken = [one for source, n in WINDOWS.items() for one in islice(scenes(read_clips(args.speech, source), rng), n)]
    empty = list(islice(speechless(rng), N_EMPTY))
    for name in args.models:
        model, path = load_model(name, pick_device("auto")), calibration_path(args.folder, name)
        both = ([example_of(model, one, short=i % 5 > 0) for i, one in enumerate(some)] for some in (spoken, empty))
        calibration = Calibration.load(path).to(model.device)
        fit_speechless(calibration, next(both), next(both), STEPS, Fitter(model.device, np.random.default_rng(0)))
        calibration.save(path)


if __name__ == "__main__":
    main()
