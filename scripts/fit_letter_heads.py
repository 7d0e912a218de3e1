"""Fit a shipped calibration's letter head, which needs far more speech than its other networks, and a GPU.

    python scripts/fit_letter_heads.py TRAIN SPEECH CALIBRATION --model base

TRAIN is as for fit_calibrations.py, and SPEECH is what make_letter_speech.py wrote. The head replaces the one in the
file CALIBRATION.
"""

import argparse
import multiprocessing
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
import torch
from fit_calibrations import HELD_OUT

from aligner.audio.windows import RATE
from aligner.engine.model.load import Model, load_model, pick_device
from aligner.engine.networks.calibration import Calibration
from aligner.engine.networks.encoder_heads import LetterHead
from aligner.jobs.training import sounds
from aligner.jobs.training.clips import Clip
from aligner.jobs.training.fit import Fitter
from aligner.jobs.training.material import Spelt, example_of, spelt_stretches
from aligner.jobs.training.scenes import scenes

HOURS = {
    "mfa-": 5,
    "sphinx-": 5,
    "read-": 3,
    "espeak-": 6,
    "piper-": 2,
    "sung-": 4,
}  # of training windows, from each source
STEPS, BATCH = 7000, 64
CREDIT = "; the letter head also on FLEURS (Conneau et al.; CC BY 4.0), model-labelled, and on synthetic speech"


def read_clip(table: Path) -> Clip:
    """The language is left out, so that a window mixes them."""
    audio = next(path for kind in ("flac", "opus") if (path := Path(str(table).replace("words.tsv", kind))).exists())
    rows = [line.split("\t") for line in table.read_text("utf-8").splitlines()]
    times = np.array([row[:2] for row in rows], float)
    return Clip(soundfile.read(audio, dtype="float32")[0], tuple(row[2] for row in rows), times, "")


def shuffled_words(clips: list[Clip], rng: np.random.Generator) -> list[Clip]:
    """Words cut out of their sentences, some said several times, so that the head cannot learn the text by heart."""
    words = [clip.part(i, i + 1) for clip in clips for i in np.flatnonzero(np.diff(clip.times)[:, 0] > 0.15)]
    made = []
    for word in (words[i] for i in rng.permutation(len(words))):
        samples, n = np.pad(word.samples, (0, round(RATE * rng.choice([0, 0.1, 0.4, 1])))), rng.choice([1, 1, 1, 1, 4])
        times = word.times + len(samples) / RATE * np.arange(n)[:, None]
        made.append(replace(word, samples=np.tile(samples, n), words=word.words * n, times=times))
    return made


def an_hour(tables: list[Path], seed: int) -> list[Clip]:
    """Two hours in five of English are single words. Most singing gets a band."""
    torch.set_num_threads(1)
    rng, made, total_s = np.random.default_rng(seed), [], 0.0
    clips, source = [read_clip(table) for table in tables], tables[0].name.partition("-")[0]
    for scene in scenes(shuffled_words(clips, rng) if source in ("mfa", "sphinx") and seed % 5 < 2 else clips, rng):
        samples = scene.samples
        if source == "sung" and rng.random() < 0.7:
            samples = sounds.reverberant(samples, rng)
            samples = samples + sounds.music(len(samples), rng) * samples.std() * 10 ** rng.uniform(-0.6, 0.15)
        made.append(replace(scene, samples=samples.astype(np.float32)))
        if (total_s := total_s + scene.duration_s) > 3600:
            break
    return made


def make_scenes(folders: list[Path]) -> dict[str, list[Clip]]:
    tables = [path for folder in folders for path in sorted(folder.glob("*.words.tsv"))]
    tables = [path for path in tables if not path.name.startswith(HELD_OUT)]
    sources = [source for source, hours in HOURS.items() for _ in range(hours)]
    tasks = [([path for path in tables if path.name.startswith(source)], seed) for seed, source in enumerate(sources)]
    made: dict[str, list[Clip]] = {source: [] for source in HOURS}
    with multiprocessing.Pool() as pool:
        for source, some in zip(sources, pool.starmap(an_hour, tasks), strict=True):
            made[source] += some
    return made


def stretches_of(model: Model, windows: list[Clip]) -> list[Spelt]:
    rng, stretches = np.random.default_rng(0), []
    for window in windows:
        example = example_of(model, window, short=rng.random() < (0.6 if window.duration_s < 15 else 0.2))
        stretches += spelt_stretches(replace(example, encoded=example.encoded[: example.n_frames].to(model.device)))
    return stretches


def fit_head(model: Model, stretches: list[Spelt], steps: int = STEPS) -> LetterHead:
    torch.manual_seed(0)
    head = LetterHead(model.dims.n_audio_state).to(model.device)
    Fitter(model.device, np.random.default_rng(0)).letters(head, stretches, steps, BATCH)
    return head


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", type=Path, nargs=2, metavar="FOLDER")
    parser.add_argument("calibration", type=Path)
    parser.add_argument("--model", default="base")
    args = parser.parse_args()
    windows = [window for some in make_scenes(args.folders).values() for window in some]
    model, calibration = load_model(args.model, pick_device("auto")), Calibration.load(args.calibration)
    calibration.letters = fit_head(model, stretches_of(model, windows))
    fitted_on = calibration.card.fitted_on.removesuffix(CREDIT) + CREDIT
    calibration.card = replace(calibration.card, name=f"{args.model}-2", fitted_on=fitted_on)
    calibration.save(args.calibration)


if __name__ == "__main__":
    main()
