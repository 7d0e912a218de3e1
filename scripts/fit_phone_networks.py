"""Fit the phone networks of the shipped calibrations, in about half an hour on one CPU core.

    python scripts/fit_phone_networks.py DATA FOLDER

FOLDER holds base-3.safetensors and the other calibrations, and each gets a network. It needs the extra `phones`.
Base's is fitted to DATA/train, and then also to its own paths through DATA/languages. The others are the same network,
with a projection that makes of their encoders what base's makes of its own.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import soundfile
import torch
from label_edges import at_edges
from numpy.random import Generator
from training_windows import HELD_OUT, calibration_path

import aligner
from aligner.engine.mel import log_mels
from aligner.engine.model.load import Model, load_model, pick_device
from aligner.engine.networks.calibration import Calibration
from aligner.engine.networks.phone_features import manners_of
from aligner.engine.networks.phones import PhoneNetwork
from aligner.jobs.evaluation.references import read_timed_words
from aligner.jobs.training.calibrate import encode_scenes
from aligner.jobs.training.clips import Clip
from aligner.jobs.training.fit import Fitter
from aligner.jobs.training.material import example_of
from aligner.jobs.training.phones import Said
from aligner.jobs.training.scenes import scenes

SOURCES = ("mfa-LJ", "mfa-", "sphinx-")  # each has a bias of its own
CREDIT = "; the phone network on the English clips, and on FLEURS, model-labelled"


def english(folder: Path) -> list[Clip]:
    """Clips whose words are phones, with their boundaries at the edges in the sound."""
    by_source: dict[str, list[Clip]] = {source: [] for source in SOURCES}
    for table in sorted(folder.glob("*.phones.tsv")):
        if not table.name.startswith(HELD_OUT):
            rows = read_timed_words(table)
            samples, _ = soundfile.read(str(table).replace(".phones.tsv", ".opus"), dtype="float32")
            clip = Clip(samples, tuple(row[2] for row in rows), np.array([row[:2] for row in rows]), "en")
            by_source[next(source for source in SOURCES if table.name.startswith(source))].append(with_flaps(clip))
    return [with_syllabics(clip) for clips in by_source.values() for clip in at_edges(clips)]


def with_flaps(clip: Clip) -> Clip:
    """The labels are phonemes. A brief t or d between vowels is a flap."""
    phones, manners = list(clip.words), [manners_of(phone) for phone in clip.words]
    for i in range(1, len(phones) - 1):
        between = manners[i - 1][1] in ("vowel", "rhotic") and manners[i + 1][0] == "vowel"
        if phones[i] in ("t", "d") and between and clip.times[i + 1, 0] - clip.times[i - 1, 1] < 0.055:
            phones[i] = "ɾ"
    return replace(clip, words=tuple(phones))


def with_syllabics(clip: Clip) -> Clip:
    """A very brief ə between an obstruent and l, m or n is part of a syllabic consonant."""
    phones, times, kept = list(clip.words), clip.times.copy(), np.ones(len(clip.words), bool)
    for i in range(1, len(phones) - 1):
        is_closed = i + 2 == len(phones) or manners_of(phones[i + 2])[0] != "vowel"
        longest_s = {"l": 0.065 * is_closed, "m": 0.022, "n": 0.022}.get(phones[i + 1], 0)
        after_obstruent = manners_of(phones[i - 1])[1] in ("stop", "sibilant", "fricative", "tap")
        if phones[i] in ("ə", "ʌ") and after_obstruent and times[i + 1, 0] - times[i - 1, 1] < longest_s:
            phones[i + 1], times[i + 1, 0], kept[i] = phones[i + 1] + "\u0329", times[i, 0], False
    return replace(clip, words=tuple(np.array(phones)[kept].tolist()), times=times[kept])


def short_phrases(clips: list[Clip], rng: Generator) -> Iterator[Clip]:
    """Each in a window of its own, as the items of a word list are."""
    for clip in clips:
        cuts = [0, *np.flatnonzero(clip.times[1:, 0] - clip.times[:-1, 1] > 0.12) + 1, len(clip.words)]
        phrases = (clip.part(first, last) for first, last in pairwise(cuts))
        yield from (next(scenes([phrase], rng)) for phrase in phrases if phrase.duration_s < 2)


def own_paths(folder: Path, calibration: Path) -> Iterator[Clip]:
    model = aligner.Aligner("base", calibration=calibration)
    for audio in sorted(folder.glob("*.opus")):
        result = model.align(audio, audio.with_suffix(".txt"), language=audio.name[:2], phones=True)
        if result.verdict == "match" and all(word.phones for word in result.words if word.start is not None):
            phones = [phone for word in result.words for phone in word.phones]
            times = np.array([(phone.start, phone.end) for phone in phones])
            yield Clip(soundfile.read(audio, dtype="float32")[0], tuple(phone.text for phone in phones), times, "")


def encoded(model: Model, window: Clip) -> Said:
    example = example_of(model, window, short=True)
    return Said.of(example.mel, example.encoded, window.words, window.times)


def spectra(clips: list[Clip], hours: float, rng: Generator) -> Iterator[Said]:
    """Windows that are not encoded, and so cost next to nothing. One in five gets white noise."""
    windows, left_s = scenes(clips, rng), 3600 * hours
    while left_s > 0:
        window = next(windows)
        level = (rng.random() < 0.2) * window.samples.std() * 10 ** -rng.uniform(0.25, 1.25)
        samples = (window.samples + level * rng.standard_normal(len(window.samples))).astype(np.float32)
        (mel,) = log_mels([samples], 80, torch.device("cpu"))
        yield Said.of(mel, None, window.words, window.times)
        left_s -= window.duration_s


@torch.no_grad()
def carried_over(network: PhoneNetwork, base: Model, model: Model, windows: list[Clip]) -> PhoneNetwork:
    """By ridge regression."""
    theirs, ours = (
        torch.cat([one.encoded[: one.n_frames] for one in (example_of(each, x, short=True) for x in windows)]).double()
        for each in (base, model)
    )
    other, gram = network.for_encoder(ours.shape[1]), ours.T @ ours
    ridge = 0.01 * gram.diagonal().median() * torch.eye(len(gram))
    other.project.weight.copy_(torch.linalg.solve(gram + ridge, ours.T @ theirs @ network.project.weight.double().T).T)
    return other


def save(network: PhoneNetwork, path: Path) -> None:
    calibration = Calibration.load(path)
    calibration.phones = network
    calibration.card = replace(calibration.card, fitted_on=calibration.card.fitted_on.removesuffix(CREDIT) + CREDIT)
    calibration.save(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--share", type=float, default=1.0, help="of the hours and the steps, for a trial")
    args = parser.parse_args()
    base, path, rng = (
        load_model("base", pick_device("auto")),
        calibration_path(args.folder, "base"),
        np.random.default_rng(0),
    )
    fitter, clips, share = Fitter(base.device, rng), english(args.data / "train"), args.share
    examples = encode_scenes(base, scenes(clips, rng), 1.25 * share, fitter)
    heard = [Said.of(x.mel, x.encoded, x.words, x.times) for x in examples]
    heard += [encoded(base, phrase) for phrase in short_phrases(clips[:: max(1, round(1 / share))], rng)]
    windows = 2 * heard + list(spectra(clips, 2.5 * share, rng))
    torch.manual_seed(0)
    network = PhoneNetwork(base.dims.n_audio_state).to(base.device)
    fitter.phones(network, windows, round(1600 * share))
    save(network, path)

    read = list(own_paths(args.data / "languages", path))
    windows += 2 * [encoded(base, clip) for clip in read if clip.duration_s < 28] + list(
        spectra(read, 0.5 * share, rng)
    )
    fitter.phones(network, windows, round(3000 * share), rate=3e-3)
    save(network.cpu(), path)

    some = [window for window, _ in zip(scenes(clips, rng), range(1 + round(40 * share)), strict=False)]
    for name in ("tiny", "small", "turbo"):
        if (path := calibration_path(args.folder, name)).exists():
            save(carried_over(network, base, load_model(name, base.device), some), path)


if __name__ == "__main__":
    main()
