"""Speed beside peers, warm, from samples in memory to finished results: `python benchmarks/speed.py PART PATH`.

long    one recording with its .txt and .words.tsv; with --peers, beside whisper.transcribe and stable-ts
clips   a folder of timed clips; with --peers, beside Whisper's find_alignment

With --cold, `long` also times whole commands in turn: ours, that of each --checkout (a folder with another version's
source), and with --peers stable-ts's, for which the recording must be mono at 16 kHz.
"""

import argparse
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
import types
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import torch
import whisper
from checkouts import keep_bytecode, path_for
from common import against, load, model_parser, print_machine, read_clips, samples_of, scored, stock_model, timed
from stages import busy_s, print_stages
from whisper.timing import find_alignment

import aligner
from aligner.engine.model.script import _known_rows
from aligner.jobs.evaluation.score import compare
from aligner.jobs.training.clips import Clip
from aligner.text.words import known_pieces

T = TypeVar("T")
HERE = Path(__file__).resolve().parents[1]
OUR_COMMAND = "from aligner.cli.main import main; main()"
# As its own command does, but with no torchaudio or ffmpeg, and told the language.
STABLE_TS_COMMAND = """
import pathlib, sys, types
sys.modules.setdefault("torchaudio", types.ModuleType("torchaudio"))
import soundfile, stable_whisper, torch
audio, weights, device = sys.argv[1:]
model = stable_whisper.load_model(weights, device=device)
model.alignment_heads = torch.load(weights, mmap=True)["heads"].to_sparse().to(device)
samples, text = soundfile.read(audio, dtype="float32")[0], pathlib.Path(audio).with_suffix(".txt").read_text()
model.align(samples, text, language="en", verbose=None).save_as_json("stable-ts.json")
"""


def afresh(work: Callable[[], T]) -> Callable[[], T]:
    """The work, with nothing remembered of the words that an earlier run met."""

    def run() -> T:
        _known_rows.cache_clear()
        for memo in known_pieces.values():
            memo.clear()
        return work()

    return run


def process_s(folder: str, script: str, *arguments: Any, **environment: str) -> float:
    """Time a new process. It runs in `folder`, so that only `environment` says which checkout it imports."""
    command, start = [sys.executable, "-c", script, *arguments], time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start


def print_commands(args: argparse.Namespace, device: str) -> None:
    """Time whole commands in turn. Each first runs once untimed on a sample, which fills its caches."""
    keep_bytecode()
    named = {name: value for name in ("model", "calibration") if (value := getattr(args, name))}
    named = {name: os.path.abspath(value) if os.path.exists(value) else value for name, value in named.items()}
    options = [f"--{name}={value}" for name, value in named.items()] + [f"--device={args.device}"]
    with tempfile.TemporaryDirectory() as folder:

        def ours(checkout: Path, audio: Path, **environment: str) -> float:
            arguments = [audio, audio.with_suffix(".txt"), *options, "-o", f"{uuid4()}.json"]
            return process_s(folder, OUR_COMMAND, *arguments, PYTHONPATH=path_for(checkout), **environment)

        commands: dict[str, Callable[[Path], float]] = {
            "starting torch": lambda _: process_s(folder, f"import torch; torch.ones(1, device={device!r}).item()"),
            "our command": partial(ours, HERE),
            **{f"that of {checkout}": partial(ours, checkout) for checkout in args.checkout},
        }
        if args.peers:
            weights = Path(folder, "stock.pt")
            stock = stock_model(args.model, "cpu")
            halved = {key: value.half() for key, value in stock.state_dict().items()}  # as OpenAI publishes them
            heads = stock.alignment_heads.to_dense()
            torch.save({"dims": vars(stock.dims), "model_state_dict": halved, "heads": heads}, weights)
            commands["stable-ts's"] = lambda audio: process_s(folder, STABLE_TS_COMMAND, audio, weights, device)
        for command in commands.values():
            command(HERE / "samples/lighthouse.flac")
        path = args.path.resolve()
        rounds = [[command(path) for command in commands.values()] for _ in range(args.rounds)]
        medians = dict(zip(commands, map(statistics.median, zip(*rounds, strict=True)), strict=True))
        for name, seconds in medians.items():
            print(f"  {name}: {seconds:.1f} s, {seconds / medians['our command']:.2f}x", flush=True)
        empty_s = ours(HERE, path, TRITON_CACHE_DIR=folder, NUMBA_CACHE_DIR=folder)
        print(f"  ours with empty caches: {empty_s:.1f} s", flush=True)


def long(model: aligner.Aligner, args: argparse.Namespace) -> None:
    samples, text = samples_of(args.path), args.path.with_suffix(".txt").read_text()
    device, start = model.device, samples[: 16_000 * 45]
    on_gpu, work = device.type == "cuda", afresh(lambda: model.align(samples, text))
    first_s, _ = timed(lambda: model.align(samples if on_gpu else start, text))
    ours_s, result = timed(work, 7 if on_gpu else 1)
    print(f"{args.path.stem}, {result.duration / 60:.1f} min: {ours_s:.3f} s;", end=" ")
    print(scored([against(args.path, result)]), flush=True)
    if on_gpu:
        print_stages(work)
        file_s, _ = timed(afresh(lambda: model.align(args.path, text)), 3)
        print(f"  first call {first_s:.1f} s; from the file {file_s:.2f} s", flush=True)
        variants = {"with phones": (text, {"phones": True}), "with speakers": (text, {"diarize": True})}
        variants |= {"with no text": (None, {}), "with no text and speakers": (None, {"diarize": True})}
        for name, (transcript, options) in variants.items():
            seconds, _ = timed(afresh(partial(model.align, samples, transcript, **options)), 5)
            print(f"  {name}: {seconds:.2f} s", flush=True)
        print(f"  the GPU is busy for {1000 * busy_s(work):.0f} ms", flush=True)
    if args.cold:
        print_commands(args, str(device))
    if not args.peers:
        return
    stock = stock_model(args.model, device)
    options = {"word_timestamps": True, "language": "en", "fp16": on_gpu}
    if args.peers == "all":
        whisper.transcribe(stock, start, **options)
        seconds, _ = timed(lambda: whisper.transcribe(stock, samples, **options))
        print(f"  whisper.transcribe: {seconds:.1f} s, {seconds / ours_s:.1f}x", flush=True)
    sys.modules.setdefault(
        "torchaudio", types.ModuleType("torchaudio")
    )  # stable-ts imports it, and needs none of it here
    from stable_whisper.alignment import align

    align(stock, start, " ".join(text.split()[:60]), language="en", verbose=None)
    seconds, _ = timed(lambda: align(stock, samples, text, language="en", verbose=None))
    print(f"  stable-ts align: {seconds:.1f} s, {seconds / ours_s:.1f}x", flush=True)


def cut_to(clip: Clip, most_s: float) -> Iterable[Clip]:
    return clip.pieces(most_s) if clip.duration_s > most_s else [clip]


def clips(model: aligner.Aligner, args: argparse.Namespace) -> None:
    whole, device = read_clips(args.path), model.device
    cuts = [piece for most_s in args.cut for clip in whole for piece in cut_to(clip, most_s)]
    pieces = list({(clip.words, len(clip.samples)): clip for clip in cuts}.values())
    items, on_gpu = [(clip.samples, " ".join(clip.words)) for clip in pieces], device.type == "cuda"
    list(model.align_many(items if on_gpu else items[:16]))
    work = afresh(lambda: list(model.align_many(items)))
    ours_s, results = timed(work, 7 if on_gpu else 3)
    references = ([(a, b, word) for (a, b), word in zip(clip.times, clip.words, strict=True)] for clip in pieces)
    mean_s = sum(clip.duration_s for clip in pieces) / len(pieces)
    print(f"{len(items)} clips of {mean_s:.2f} s: {ours_s:.3f} s, {len(items) / ours_s:.1f} a second;", end=" ")
    reading_s, _ = timed(lambda: [result.words for result in results])
    print(f"reading their words {reading_s:.3f} s;", scored(list(map(compare, references, results))), flush=True)
    if on_gpu:
        print_stages(work)
    if not args.peers:
        return
    stock, tokenizer = (
        stock_model(args.model, device),
        whisper.tokenizer.get_tokenizer(True, language="en", task="transcribe"),
    )

    def find(samples: Any, text: str) -> object:
        mel = whisper.log_mel_spectrogram(whisper.pad_or_trim(samples), stock.dims.n_mels, device=device)
        return find_alignment(stock, tokenizer, tokenizer.encode(" " + text), mel, len(samples) // 160)

    find(*items[0])
    seconds, _ = timed(lambda: [find(*item) for item in items])
    print(f"  find_alignment: {seconds:.1f} s, {seconds / ours_s:.1f}x", flush=True)


def main() -> None:
    parser = model_parser(__doc__)
    parser.add_argument("part", choices=("long", "clips"))
    parser.add_argument("path", type=Path)
    parser.add_argument("--peers", nargs="?", const="all", choices=["all", "stable-ts"])
    parser.add_argument("--cold", action="store_true", help="also time whole commands, each in a new process")
    parser.add_argument("--checkout", type=Path, action="append", default=[], help="another version, for --cold")
    parser.add_argument("--rounds", type=int, default=3, help="of whole commands")
    parser.add_argument(
        "--cut", type=float, nargs="+", default=[math.inf], help="cut the clips to each of these seconds"
    )
    args = parser.parse_args()
    print_machine()
    {"long": long, "clips": clips}[args.part](load(args), args)


if __name__ == "__main__":
    main()
