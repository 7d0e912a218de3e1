"""What the end-to-end benchmarks share."""

import argparse
import os
import platform
import re
import statistics
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
import whisper

import aligner
from aligner.api import load_pipeline
from aligner.audio.read import open_audio
from aligner.engine.model.checkpoint import read_checkpoint
from aligner.jobs.evaluation.references import read_timed_words
from aligner.jobs.evaluation.score import Comparison, compare, figures
from aligner.jobs.training.clips import Clip
from aligner.pipeline import Pipeline

T = TypeVar("T")


def model_parser(description: str | None, model: str = "base") -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default=model)
    parser.add_argument("--calibration")
    parser.add_argument("--device", default="auto")
    return parser


def load(args: argparse.Namespace, **settings: str) -> aligner.Aligner:
    calibration = None if settings.get("timing") == "whisper" else args.calibration
    return aligner.Aligner(args.model, calibration=calibration, **{"device": args.device, **settings})


def pipeline_of(args: argparse.Namespace) -> Pipeline:
    return load_pipeline(args.model, args.device, calibration=args.calibration)


def stock_model(name: str, device: torch.device | str) -> whisper.Whisper:
    """As `whisper.load_model`, but from any checkpoint that the aligner reads."""
    checkpoint = read_checkpoint(name)
    model = whisper.Whisper(checkpoint.dims)
    model.load_state_dict(checkpoint.weights)
    if checkpoint.heads:
        heads = torch.zeros(model.dims.n_text_layer, model.dims.n_text_head, dtype=torch.bool)
        heads[tuple(zip(*checkpoint.heads, strict=True))] = True
        model.alignment_heads = heads.to_sparse()
    return model.to(device).eval()


def print_machine() -> None:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    gpu = [torch.cuda.get_device_name(), f"triton {version('triton')}"] if torch.cuda.is_available() else []
    cpu = f"{named[1] if named else platform.processor()}, {torch.get_num_threads()} of {os.cpu_count()} threads"
    print(*gpu, cpu, f"torch {torch.__version__}", f"aligner {aligner.__version__}", sep="; ", flush=True)


def samples_of(path: Path) -> np.ndarray:
    return np.concatenate(list(open_audio(path).blocks()))


def recordings(folder: Path) -> list[Path]:
    """The audio files that have a .txt beside them."""
    found = (path for path in folder.iterdir() if path.suffix in (".flac", ".opus", ".mp3", ".wav"))
    return sorted(path for path in found if path.with_suffix(".txt").exists())


def read_clips(folder: Path, prefixes: str | tuple[str, ...] = "") -> list[Clip]:
    clips = []
    for path in (path for path in recordings(folder) if path.name.startswith(prefixes)):
        rows = read_timed_words(path.with_suffix(".words.tsv"))
        clips.append(Clip(samples_of(path), tuple(row[2] for row in rows), np.array([row[:2] for row in rows]), "en"))
    return clips


def against(path: Path, result: aligner.Alignment) -> Comparison:
    return compare(read_timed_words(path.with_suffix(".words.tsv")), result)


def scored(comparisons: list[Comparison]) -> str:
    return " ".join(f"{name}={value:g}" for name, value in figures(comparisons).items())


def timed(work: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """The median seconds, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), result
