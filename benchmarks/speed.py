"""Speed beside peers, warm, from samples in memory to finished results: `python benchmarks/speed.py PART PATH`.

long    one recording with its .txt and .words.tsv; with --peers, beside whisper.transcribe and stable-ts
clips   a folder of timed clips, cut to about 3 s if longer; with --peers, beside Whisper's find_alignment
"""

import argparse
import sys
import time
import types
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import whisper
from common import against, load, model_parser, print_machine, read_clips, samples_of, scored, timed
from whisper.timing import find_alignment

import aligner
from aligner.model.checkpoint import read_checkpoint
from aligner.stages import Stages
from aligner.training.score import compare


def stock_model(name: str, device: torch.device) -> whisper.Whisper:
    checkpoint = read_checkpoint(name)
    model = whisper.Whisper(checkpoint.dims)
    model.load_state_dict(checkpoint.weights)
    heads = torch.zeros(checkpoint.dims.n_text_layer, checkpoint.dims.n_text_head, dtype=torch.bool)
    heads[tuple(zip(*checkpoint.heads, strict=True))] = True
    model.alignment_heads = heads.to_sparse()
    return model.to(device).eval()


def print_stages(work: Callable[[], object]) -> None:
    """One more run, waiting for the device after each stage. A stage inside another counts for itself."""
    seconds: Counter[str] = Counter()
    originals = {name: stage for name, stage in vars(Stages).items() if callable(stage) and name[0] != "_"}

    def watched(name: str) -> Callable[..., Any]:
        def stage(*args: Any, **kwargs: Any) -> Any:
            inner, start = seconds.total(), time.perf_counter()
            result = originals[name](*args, **kwargs)
            if torch.cuda.is_available():
                torch.cuda.synchronize()
            seconds[name] += time.perf_counter() - start - (seconds.total() - inner)
            return result

        return stage

    for name in originals:
        setattr(Stages, name, watched(name))
    total, _ = timed(work)
    for name, stage in originals.items():
        setattr(Stages, name, stage)
    seconds["opening and assembling"] = total - seconds.total()
    print("  stages, ms:", ", ".join(f"{name} {1000 * s:.0f}" for name, s in seconds.items() if s >= 5e-4), flush=True)


def long(model: aligner.Aligner, args: argparse.Namespace) -> None:
    samples, text, device = (
        samples_of(args.path),
        args.path.with_suffix(".txt").read_text(),
        model._stages.listener.device,
    )
    on_gpu, start = device.type == "cuda", samples[: 16_000 * 45]
    first_s, _ = timed(lambda: model.align(samples if on_gpu else start, text))
    ours_s, result = timed(lambda: model.align(samples, text), 5 if on_gpu else 1)
    print(
        f"{args.path.stem}, {result.duration / 60:.1f} min: {ours_s:.3f} s; {scored([against(args.path, result)])}",
        flush=True,
    )
    if on_gpu:
        print_stages(lambda: model.align(samples, text))
        print(
            f"  first call {first_s:.1f} s; from the file {timed(lambda: model.align(args.path, text))[0]:.2f} s",
            flush=True,
        )
    if not args.peers:
        return
    stock = stock_model(args.model, device)
    options = {"word_timestamps": True, "language": "en", "fp16": on_gpu}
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


def clips(model: aligner.Aligner, args: argparse.Namespace) -> None:
    whole, device = read_clips(args.path), model._stages.listener.device
    pieces = [piece for clip in whole for piece in (clip.pieces(4.8) if clip.duration_s > 8 else [clip])]
    items = [(clip.samples, " ".join(clip.words)) for clip in pieces]
    on_gpu = device.type == "cuda"
    list(model.align_many(items if on_gpu else items[:16]))
    ours_s, results = timed(lambda: list(model.align_many(items)), 3)
    references = ([(a, b, word) for (a, b), word in zip(clip.times, clip.words, strict=True)] for clip in pieces)
    mean_s = sum(clip.duration_s for clip in pieces) / len(pieces)
    print(f"{len(items)} clips of {mean_s:.1f} s: {ours_s:.2f} s, {len(items) / ours_s:.1f} a second;", end=" ")
    print(scored(list(map(compare, references, results))), flush=True)
    print_stages(lambda: list(model.align_many(items)))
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
    parser.add_argument("--peers", action="store_true")
    args = parser.parse_args()
    print_machine()
    {"long": long, "clips": clips}[args.part](load(args), args)


if __name__ == "__main__":
    main()
