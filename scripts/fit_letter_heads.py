"""Fit the shipped calibrations' letter heads, which need far more speech than their other networks, and a GPU.

    python scripts/fit_letter_heads.py SPEECH FOLDER [--models tiny base small turbo]

SPEECH and FOLDER are as for fit_calibrations.py. Each head replaces the one in FOLDER/<model>-3.safetensors.
"""

from dataclasses import replace

import numpy as np
import torch
from training_windows import SHARE_S, calibration_path, for_each_model, make_windows, parse_arguments

from aligner.audio.windows import RATE
from aligner.engine.model.load import Model, load_model, pick_device
from aligner.engine.networks.calibration import Calibration
from aligner.engine.networks.encoder_heads import LetterHead
from aligner.jobs.training import sounds
from aligner.jobs.training.clips import Clip
from aligner.jobs.training.fit import Fitter
from aligner.jobs.training.material import Spelt, example_of, spelt_stretches
from aligner.jobs.training.scenes import scenes

HOURS = {"english": 10, "learner": 3, "read": 3, "espeak": 6, "piper": 2, "sung": 4}  # of training windows
STEPS, BATCH = 7000, 80


def shuffled_words(clips: list[Clip], rng: np.random.Generator) -> list[Clip]:
    """Words cut out of their sentences, some said several times, so that the head cannot learn the text by heart."""
    clips = [clips[i] for i in rng.permutation(len(clips))[:100]]
    words = [clip.part(i, i + 1) for clip in clips for i in np.flatnonzero(np.diff(clip.times)[:, 0] > 0.15)]
    made = []
    for word in (words[i] for i in rng.permutation(len(words))):
        samples, n = np.pad(word.samples, (0, round(RATE * rng.choice([0, 0.1, 0.4, 1])))), rng.choice([1, 1, 1, 1, 4])
        times = word.times + len(samples) / RATE * np.arange(n)[:, None]
        made.append(replace(word, samples=np.tile(samples, n), words=word.words * n, times=times))
    return made


def a_share(clips: list[Clip], source: str, seed: int) -> list[Clip]:
    """A quarter of the English is single words. Most singing gets a band. A window may mix languages."""
    rng, made, total_s = np.random.default_rng(seed), [], 0.0
    clips = [replace(clip, language="") for clip in clips]
    for scene in scenes(shuffled_words(clips, rng) if source == "english" and seed % 4 == 0 else clips, rng):
        samples = scene.samples
        if source == "sung" and rng.random() < 0.7:
            samples = sounds.reverberant(samples, rng)
            samples = samples + sounds.music(len(samples), rng) * samples.std() * 10 ** rng.uniform(-0.6, 0.15)
        made.append(replace(scene, samples=samples.astype(np.float32)))
        if (total_s := total_s + scene.duration_s) > SHARE_S:
            break
    return made


def stretches_of(model: Model, windows: list[Clip]) -> list[Spelt]:
    rng, stretches = np.random.default_rng(0), []
    for window in windows:
        example = example_of(model, window, short=rng.random() < (0.6 if window.duration_s < 15 else 0.2))
        stretches += spelt_stretches(replace(example, encoded=example.encoded[: example.n_frames].to(model.device)))
    return stretches


def fit_head(model: Model, stretches: list[Spelt], steps: int) -> LetterHead:
    torch.manual_seed(0)
    head = LetterHead(model.dims.n_audio_state).to(model.device)
    Fitter(model.device, np.random.default_rng(0)).letters(head, stretches, steps, BATCH)
    return head


def main() -> None:
    args = parse_arguments(__doc__)
    windows = make_windows(args.speech, HOURS, a_share)

    def fit(name: str) -> None:
        torch.set_num_threads(2)
        model, path = load_model(name, pick_device("auto")), calibration_path(args.folder, name)
        head = fit_head(model, stretches_of(model, windows), STEPS)
        calibration = Calibration.load(path)
        calibration.letters = head
        calibration.save(path)

    for_each_model(args.models, fit)


if __name__ == "__main__":
    main()
