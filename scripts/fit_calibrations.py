"""Fit a shipped calibration.

    python scripts/fit_calibrations.py TRAIN OUT --model base [--positions rope learned none]

TRAIN holds timed clips named mfa-* and sphinx-* after the aligner that labelled them. Each kind of positions gives
OUT/<model>-2-<positions>.safetensors, with the same read-out, and a line with its error on the held-out speakers.
fit_letter_heads.py then adds the letter head.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
import torch
from label_bias import measure_bias

from aligner.engine.mel import STEP_S
from aligner.engine.model.load import Model, load_model, pick_device
from aligner.engine.networks.boundary import POSITIONS
from aligner.engine.networks.calibration import Calibration
from aligner.engine.timing.bands import moved_times
from aligner.jobs.evaluation.references import read_timed_words
from aligner.jobs.training import calibrate
from aligner.jobs.training.clips import Clip
from aligner.jobs.training.fit import Fitter
from aligner.jobs.training.material import example_of

HELD_OUT = ("mfa-8226-", "sphinx-1462-", "sphinx-2277-", "sphinx-777-")
SOURCES = ("mfa-LJ", "mfa-", "sphinx-")  # each has a bias of its own
CREDIT = (
    "LJ Speech (Keith Ito and Linda Johnson; public domain) and LibriSpeech (Panayotov, Chen, Povey and Khudanpur; "
    "CC BY 4.0), with times by the Montreal Forced Aligner and PocketSphinx"
)


def read_clips(folder: Path) -> tuple[list[Clip], list[Clip]]:
    """The clips to fit on and those held out, with each source's bias removed."""
    by_source: dict[str, list[tuple[bool, Clip]]] = {}
    for table in sorted(folder.glob("*.words.tsv")):
        rows = read_timed_words(table)
        samples, _ = soundfile.read(str(table).replace(".words.tsv", ".opus"), dtype="float32")
        source = next(source for source in SOURCES if table.name.startswith(source))
        times = np.array([row[:2] for row in rows])
        clip = Clip(samples, tuple(row[2] for row in rows), times, "en", style=int(source == "sphinx-"))
        by_source.setdefault(source, []).append((table.name.startswith(HELD_OUT), clip))
    parts: tuple[list[Clip], list[Clip]] = [], []
    for source, clips in by_source.items():
        bias = measure_bias([clip for held, clip in clips if not held])
        print(source, bias, flush=True)
        for held, clip in clips:
            parts[held].append(bias.removed_from(clip))
    return parts


@torch.no_grad()
def report(model: Model, calibrations: dict[str, Calibration], held_out: list[Clip]) -> None:
    examples = [example_of(model, clip, short=True) for clip in held_out]
    errors: dict[str, list[np.ndarray]] = {}
    first = next(iter(calibrations.values()))
    for _, wording, reading, bands in calibrate.readings(model, first, examples, 0.0, np.random.default_rng(0)):
        times = {"read-out alone": reading.spans * STEP_S}
        for name, calibration in calibrations.items():
            times[name] = moved_times(reading, bands, calibration.boundary(bands.features, bands.sounds))
        for name, found in times.items():
            errors.setdefault(name, []).append(np.abs(found[0].cpu().numpy() - wording.times).ravel())
    for name, parts in errors.items():
        print(f"{model.name}, {name}: {1000 * np.concatenate(parts).mean():.2f} ms on held-out speakers", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--model", default="base")
    parser.add_argument("--positions", nargs="+", choices=POSITIONS, default=["rope"])
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    clips, held_out = read_clips(args.train)
    model = load_model(args.model, pick_device("auto"))
    effort, name = calibrate.Effort(hours=3, steps=3000), f"{args.model}-2"
    fitter = Fitter(model.device, np.random.default_rng(0))
    examples = calibrate.encode_scenes(model, clips, effort.hours, fitter)
    shared, outcomes = calibrate.fit_all_but_boundaries(model, examples, name, CREDIT, effort, fitter)
    fitted = {}
    for positions in args.positions:
        one = fitted[positions] = calibrate.untrained(replace(shared.card, positions=positions)).to(model.device)
        one.speech, one.readout, one.confidence = shared.speech, shared.readout, shared.confidence
        Fitter(model.device, np.random.default_rng(1)).boundary(one.boundary, outcomes.bands, 2 * effort.steps)
        one.save(args.out / f"{name}-{positions}.safetensors")
    report(model, fitted, held_out)


if __name__ == "__main__":
    main()
