"""Fit the shipped calibrations' timing: the speech detector, the read-out, the boundary decoder and confidence.

    python scripts/fit_calibrations.py SPEECH FOLDER [--models tiny base small turbo]

SPEECH is what make_training_speech.py wrote. FOLDER gets <model>-3.safetensors, with the other networks of the shipped
calibration if the model has one. Each model's error on the held-out speakers is printed.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from training_windows import SHARE_S, calibration_path, for_each_model, make_windows, parse_arguments, read_clips

from aligner.engine.mel import STEP_S
from aligner.engine.model.load import Model, load_model, pick_device
from aligner.engine.networks.boundary import Size
from aligner.engine.networks.calibration import Calibration, shipped_for
from aligner.engine.timing.bands import moved_edges
from aligner.jobs.training import calibrate
from aligner.jobs.training.clips import Clip
from aligner.jobs.training.fit import Fitter
from aligner.jobs.training.material import example_of
from aligner.jobs.training.scenes import scenes

HOURS = {"english": 5.5, "learner": 1.75, "read": 0.75}  # of training windows, from each source
EFFORT = calibrate.Effort(sum(HOURS.values()), steps=4000, tiles_per_step=12, bands_per_step=512, boundary=Size(64, 3))
CREDIT = (
    "LJ Speech (Keith Ito and Linda Johnson; public domain), LibriSpeech (Panayotov, Chen, Povey and Khudanpur), "
    "speechocean762 (Zhang et al.) and FLEURS (Conneau et al.; all three CC BY 4.0), with model-labelled times; "
    "the letter head also on synthetic speech"
)


def a_share(clips: list[Clip], source: str, seed: int) -> list[Clip]:
    windows, made = scenes(clips, np.random.default_rng(seed), crowded=True), list[Clip]()
    while sum(window.duration_s for window in made) < SHARE_S:
        made.append(next(windows))
    return made


@torch.no_grad()
def report(model: Model, calibration: Calibration, held_out: list[Clip]) -> None:
    examples = [example_of(model, clip, short=True) for clip in held_out]
    errors: dict[str, list[np.ndarray]] = {}
    for example, wording, reading, bands in calibrate.readings(
        model, calibration, examples, 0, np.random.default_rng(0)
    ):
        edges = moved_edges(reading, bands, calibration.boundary.read(bands, example.encoded[None].to(model.device)))
        for name, found in (("the read-out alone", reading.spans * STEP_S), ("the boundary decoder", edges.times)):
            errors.setdefault(name, []).append(np.abs(found[0].cpu().numpy() - wording.times).ravel())
    for name, parts in errors.items():
        print(f"{model.name}, {name}: {1000 * np.concatenate(parts).mean():.2f} ms on held-out speakers", flush=True)


def main() -> None:
    args = parse_arguments(__doc__)
    args.folder.mkdir(parents=True, exist_ok=True)
    windows = make_windows(args.speech, HOURS, a_share)

    def fit(name: str) -> None:
        torch.set_num_threads(2)
        model, path = load_model(name, pick_device("auto")), calibration_path(args.folder, name)
        fitter = Fitter(model.device, np.random.default_rng(0))
        examples = calibrate.encode_scenes(model, windows, EFFORT.hours, fitter)
        fitted = calibrate.fit_timing(model, examples, path.stem, CREDIT, EFFORT, fitter)
        fitted.card = replace(fitted.card, model=Path(name).name)
        if shipped := shipped_for(model.fingerprint):
            for part, network in Calibration.load(shipped).named_children():
                setattr(fitted, part, getattr(fitted, part) or network)
        fitted.save(path)
        report(model, fitted, read_clips(args.speech, "held"))

    for_each_model(args.models, fit)


if __name__ == "__main__":
    main()
