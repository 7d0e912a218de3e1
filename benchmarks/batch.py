"""Checks batches on a folder of clips with transcripts: `python benchmarks/batch.py CLIPS [--rows 1000000]`.

It holds the times from batches, in several orders and sizes, against those of each file on its own. With `--rows`, it
measures instead how soon `align batch` writes its first result from a manifest that long, and its peak memory (Linux).
"""

import argparse
import json
import platform
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np

import aligner
from aligner.corpus.folder import read_folder
from aligner.corpus.items import Item

ALIGN_BATCH = [sys.executable, "-c", "from aligner.cli.main import main; main()", "batch"]


def times_of(results: Iterable[aligner.Alignment]) -> np.ndarray:
    return np.array([(word.start, word.end) for result in results for word in result.words], float).ravel()


def flags(options: dict[str, str]) -> list[str]:
    return [f"--{name}={value}" for name, value in options.items()]


def agreement(folder: str, clips: list[Item], options: dict[str, str]) -> bool:
    import torch

    model = aligner.Aligner(**options)
    print(torch.cuda.get_device_name() if options["device"] != "cpu" else platform.machine(), torch.__version__)
    alone = times_of(model.align(clip.audio, clip.transcript) for clip in clips)
    print(f"{len(clips)} clips, {len(alone):,} times")

    def shuffled(seed: int, size: int) -> Iterator[aligner.Alignment]:
        order, found = random.Random(seed).sample(clips, len(clips)), {}
        for first in range(0, len(order), size):
            some = order[first : first + size]
            found |= zip(some, model.align_many((clip.audio, clip.transcript) for clip in some), strict=True)
        yield from (found[clip] for clip in clips)

    def command() -> Iterator[aligner.Alignment]:
        with tempfile.TemporaryDirectory() as output:
            subprocess.run([*ALIGN_BATCH, folder, "-o", output, *flags(options)], check=False)
            yield from (aligner.Alignment.load(Path(output, f"{clip.name}.json")) for clip in clips)

    runs = {f"shuffled, {n} at a time": shuffled(n, n) for n in (3, 16, len(clips))} | {"align batch": command()}
    shares = []
    for name, results in runs.items():
        batched = times_of(results)
        shares.append(np.isclose(batched, alone, rtol=0, atol=0.010001, equal_nan=True).mean())
        worst_ms = 1000 * np.nanmax(np.abs(batched - alone))
        print(f"{name:<26}{100 * shares[-1]:7.2f}% within 10 ms, at most {worst_ms:.0f} ms apart", flush=True)
    return min(shares) >= 0.995


def scale(clips: list[Item], n_rows: int, options: dict[str, str]) -> None:
    """A long run is stopped after 100 results. Then a run of rows that all fail shows the cost of the whole list."""
    texts = [(clip.audio, Path(clip.transcript).read_text()) for clip in clips]
    for n, suffix in ((100, ""), (n_rows, ""), (100, ".absent"), (n_rows, ".absent")):
        with tempfile.TemporaryDirectory() as scratch:
            manifest, output = Path(scratch, "manifest.jsonl"), Path(scratch, "out")
            with manifest.open("w") as file:
                for i, (audio, text) in enumerate(islice(cycle(texts), n)):
                    print(json.dumps({"id": f"clip-{i}", "audio": audio + suffix, "text": text}), file=file)
            started, first_s, peak_mb = time.perf_counter(), None, 0.0
            run = subprocess.Popen([*ALIGN_BATCH, manifest, "-o", output, *flags(options)], stderr=subprocess.DEVNULL)
            while run.poll() is None:
                if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{run.pid}/status").read_text()):
                    peak_mb = int(found[1]) * 1024 / 1e6
                if n_done := len(list(output.glob("*.json"))):
                    first_s = first_s or time.perf_counter() - started
                if n_done >= 100:
                    run.kill()
                time.sleep(0.05)
            took = (
                f"first result after {first_s:.1f} s"
                if first_s
                else f"ended after {time.perf_counter() - started:.1f} s"
            )
            print(f"{n:>9,} rows{', no such audio' * bool(suffix)}: {took}, peak {peak_mb:.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips")
    parser.add_argument("--rows", type=int)
    parser.add_argument("--model", default="tiny")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--calibration")
    parser.add_argument("--precision")
    options = {name: value for name, value in vars(parser.parse_args()).items() if value}
    folder, n_rows = options.pop("clips"), options.pop("rows", None)
    clips = [item for item in read_folder(folder) if not item.problem]
    if n_rows:
        scale(clips, n_rows, options)
    elif not agreement(folder, clips, options):
        sys.exit("fewer than 99.5% of the times agree")


if __name__ == "__main__":
    main()
