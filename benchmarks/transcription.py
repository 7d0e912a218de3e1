"""Word errors and time with no transcript, against openai-whisper and faster-whisper with the same weights.

    python benchmarks/transcription.py DATA [--sets held-out meetings languages] [--beam-size N]
        [--systems ours openai faster] [--faster-python PYTHON --faster-model FOLDER]

faster-whisper runs in its own environment, whose PYTHON is given, on the FOLDER that this makes:

    ct2-transformers-converter --model openai/whisper-base --output_dir FOLDER --copy_files tokenizer.json

Each system detects the language, times its words, and has its own defaults otherwise: faster-whisper searches five
beams and the others one, unless --beam-size sets all. Times leave out loading, and all have the same threads.
"""

import json
import subprocess
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import whisper
from common import load, model_parser, print_machine, stock_model
from word_errors import RATE, Case, cases_of, word_error

Run = tuple[list[str], float, float]  # the texts, seconds by the clock, and seconds of processor time

_FASTER = """
import json, sys, time
import numpy as np
from faster_whisper import WhisperModel

folder, device, threads, beams, *paths = sys.argv[1:]
model, sounds = WhisperModel(folder, device, cpu_threads=int(threads)), list(map(np.load, paths))
clock, used = time.perf_counter(), time.process_time()
found = (model.transcribe(sound, beam_size=int(beams), word_timestamps=True)[0] for sound in sounds)
texts = ["".join(segment.text for segment in segments) for segments in found]
print(json.dumps([texts, time.perf_counter() - clock, time.process_time() - used]))
"""


def measured(transcribe: Callable[[np.ndarray], str], cases: list[Case]) -> Run:
    clock, used = time.perf_counter(), time.process_time()
    texts = [transcribe(case.samples) for case in cases]
    return texts, time.perf_counter() - clock, time.process_time() - used


def ours(args: Namespace, cases: list[Case]) -> Run:
    model = load(args)
    model.align(cases[0].samples[: 3 * RATE])
    return measured(lambda sound: model.align(sound, beam_size=args.beam_size).text, cases)


def openai(args: Namespace, cases: list[Case]) -> Run:
    model = stock_model(args.model, args.device)
    options = {"word_timestamps": True, "fp16": args.device != "cpu", "beam_size": args.beam_size}
    whisper.transcribe(model, cases[0].samples[: 3 * RATE], temperature=0, **options)
    torch.manual_seed(0)  # its later tries are sampled
    return measured(lambda sound: whisper.transcribe(model, sound, **options)["text"], cases)


def faster(args: Namespace, cases: list[Case]) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.npy") for number in range(len(cases))]
        for path, case in zip(paths, cases, strict=True):
            np.save(path, case.samples)
        settings = [args.faster_model, args.device, torch.get_num_threads(), args.beam_size or 5, *paths]
        texts, clock_s, used_s = json.loads(
            subprocess.check_output([args.faster_python, "-c", _FASTER, *map(str, settings)])
        )
    return texts, clock_s, used_s


SYSTEMS = {"ours": ours, "openai": openai, "faster": faster}


def main() -> None:
    parser = model_parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=["held-out", "meetings", "languages"])
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--beam-size", type=int)
    parser.add_argument("--faster-python")
    parser.add_argument("--faster-model")
    args = parser.parse_args()
    if "faster" in args.systems and not (args.faster_python and args.faster_model):
        parser.error("faster-whisper needs --faster-python and --faster-model")
    if args.device == "auto":
        args.device = "cuda" if torch.cuda.is_available() else "cpu"
    print_machine()
    for name in args.sets:
        cases = cases_of(args.data, name)
        print(f"{name}: {sum(len(case.samples) for case in cases) / RATE:.0f} s of sound", flush=True)
        for system in args.systems:
            texts, clock_s, used_s = SYSTEMS[system](args, cases)
            each = " ".join(f"{word_error([case], [text]):.1f}" for case, text in zip(cases, texts, strict=True))
            figures = f"{word_error(cases, texts):5.1f}% word error, {clock_s:.1f} s, {used_s:.1f} s of processor time"
            print(f"  {system:7}{figures}; each: {each}", flush=True)


if __name__ == "__main__":
    main()
