"""Warm times in memory, beside other versions: `python benchmarks/versions.py AUDIO CLIPS CHECKOUT...`.

AUDIO is a long recording with a .txt, CLIPS a folder of timed clips, and each CHECKOUT a folder with another version's
source. Each version runs `base` in a process of its own, through the names that all of them have.
"""

import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from checkouts import keep_bytecode, path_for

HERE = Path(__file__).resolve().parents[1]
LONGEST_CLIP_S = 4.9
REPEATS = 7


def forget_words() -> None:
    """Empty the caches of spelt words, under any version's names for them."""
    for module in [module for name, module in sys.modules.items() if name.startswith("aligner.")]:
        for name, value in vars(module).items():
            if name in ("_speller", "_known_rows"):
                value.cache_clear()
            elif name in ("_known_pieces", "known_pieces"):
                for memo in value.values():
                    memo.clear()


def median_s(work: Callable[[], object]) -> float:
    work()
    seconds = []
    for _ in range(REPEATS):
        forget_words()
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def measure(inputs: Path) -> None:
    """Time the version that this process imports."""
    import aligner

    path, samples, text, clips = pickle.loads(inputs.read_bytes())
    model = aligner.Aligner()
    jobs: dict[str, Callable[[], object]] = {
        "with its text": lambda: model.align(samples, text),
        "and its words read": lambda: model.align(samples, text).words,
        "from the file": lambda: model.align(path, text),
        "with phones": lambda: model.align(samples, text, phones=True),
        "with no text": lambda: model.align(samples),
        f"{len(clips):,} clips": lambda: list(model.align_many(clips)),
        "and their words read": lambda: [result.words for result in model.align_many(clips)],
    }
    for name, work in jobs.items():
        print(f"  {name}: {median_s(work):.3f} s", flush=True)


def main() -> None:
    from common import print_machine, read_clips, samples_of
    from speed import cut_to

    if len(sys.argv) < 3:
        sys.exit(__doc__)
    path, folder, *others = (Path(name).resolve() for name in sys.argv[1:])
    pieces = (piece for clip in read_clips(folder) for piece in cut_to(clip, LONGEST_CLIP_S))
    clips = list({(one.words, len(one.samples)): (one.samples, " ".join(one.words)) for one in pieces}.values())
    print_machine()
    keep_bytecode()
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Path(scratch, "inputs.pickle")
        inputs.write_bytes(pickle.dumps((path, samples_of(path), path.with_suffix(".txt").read_text(), clips)))
        for checkout in (HERE, *others):
            print(checkout.name, flush=True)
            environment = os.environ | {"PYTHONPATH": path_for(checkout)}
            subprocess.run([sys.executable, __file__, "--measure", inputs], env=environment, check=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure(Path(sys.argv[2]))
    else:
        main()
