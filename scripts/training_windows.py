"""What the scripts that fit the shipped calibrations share: arguments, clips, windows and processes."""

import argparse
import multiprocessing
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import soundfile
import torch

from aligner.jobs.training.clips import Clip

HELD_OUT = ("mfa-8226-", "libri-8226-", "sphinx-1462-", "sphinx-2277-", "sphinx-777-")
SHARE_S = 900  # of windows, for one process to make at a time

Maker = Callable[[list[Clip], str, int], list[Clip]]  # from a source's clips, its name and a seed


def parse_arguments(usage: str) -> argparse.Namespace:
    """Read `speech`, `folder` and `models` from the command line of the script whose docstring is `usage`."""
    parser = argparse.ArgumentParser(description=usage.splitlines()[0])
    parser.add_argument("speech", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", nargs="+", default=["tiny", "base", "small", "turbo"])
    return parser.parse_args()


def calibration_path(folder: Path, model: str) -> Path:
    return folder / f"{Path(model).name}-3.safetensors"


def read_clips(speech: Path, source: str) -> list[Clip]:
    """Read one source of what make_training_speech.py wrote."""
    clips = []
    for audio in sorted(speech.glob(f"{source}-*.flac")):
        rows = [line.split("\t") for line in audio.with_suffix(".words.tsv").read_text("utf-8").splitlines()]
        language = audio.name.split("-")[1] if source == "read" else "en"
        samples, times = soundfile.read(audio, dtype="float32")[0], np.array([row[:2] for row in rows], float)
        clips.append(Clip(samples, tuple(row[2] for row in rows), times, language))
    return clips


def make_windows(speech: Path, hours: dict[str, float], make: Maker) -> list[Clip]:
    """Make so many hours of windows from each source, on all cores, and shuffle them."""
    sources = [source for source, own in hours.items() for _ in range(round(3600 * own / SHARE_S))]
    with multiprocessing.get_context("fork").Pool(initializer=torch.set_num_threads, initargs=[1]) as pool:
        made = pool.starmap(_a_share, [(speech, source, seed, make) for seed, source in enumerate(sources)], 1)
    windows = list(chain.from_iterable(made))
    return [windows[i] for i in np.random.default_rng(0).permutation(len(windows))]


def _a_share(speech: Path, source: str, seed: int, make: Maker) -> list[Clip]:
    return make(read_clips(speech, source), source, seed)


def for_each_model(names: Sequence[str], fit: Callable[[str], None]) -> None:
    """Fit side by side, since one of these small networks leaves a GPU mostly idle. The caller must not use CUDA."""
    workers = [multiprocessing.get_context("fork").Process(target=fit, args=[name]) for name in names]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    if any(worker.exitcode for worker in workers):
        raise SystemExit(1)
