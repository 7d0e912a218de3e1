"""`align batch` as a whole command, from files to files, beside only decoding the files on the same cores.

    python benchmarks/throughput.py CLIPS [--copies 6 60] [--against CHECKOUT] [--ray 1 2 4] [--rounds N] [OPTION...]

CLIPS is a folder of Opus clips with transcripts. Each number of copies makes one corpus of links to them, in TMPDIR.
CHECKOUT holds another version's source, and is timed on the first corpus only. `--ray` takes numbers of workers for
each GPU, and is timed on the last. Other options go to the commands. One more run of each corpus shows where the main
process's time goes. Each version first runs once untimed on the samples, which compiles its kernels.
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from checkouts import keep_bytecode, path_for

HERE = Path(__file__).resolve().parents[1]
ALIGN = ["-c", "from aligner.cli.main import main; main()"]
PROFILED = ["-c", f"import runpy; runpy.run_path({str(Path(__file__).resolve())!r})['profile']()"]


def build(clips: Path, n_copies: int, folder: Path) -> list[Path]:
    """Fill a folder with copies of the clips, and list their recordings."""
    originals = sorted(clips.glob("*.opus"))
    for copy in range(n_copies):
        (folder / str(copy)).mkdir(parents=True)
        for file in (one for clip in originals for one in (clip, clip.with_suffix(".txt"))):
            if copy:
                os.link(folder / "0" / file.name, folder / str(copy) / file.name)
            else:
                shutil.copyfile(file, folder / "0" / file.name)
    return sorted(folder.rglob("*.opus"))


def decode(path: Path) -> float:
    import soundfile

    samples, rate = soundfile.read(path, dtype="float32")
    return len(samples) / rate


def decoding(recordings: list[Path], n_cores: int) -> tuple[float, float]:
    """Give the seconds that a process on each core takes to decode them, with its start, and their hours of sound."""
    start = time.perf_counter()
    with ProcessPoolExecutor(n_cores, get_context("spawn")) as pool:
        hours = sum(pool.map(decode, recordings, chunksize=32)) / 3600
    return time.perf_counter() - start, hours


def command(checkout: Path, folder: Path, options: list[str], program: list[str] = ALIGN) -> tuple[float, float]:
    """Give the seconds of a command, and those after its first result. That leaves out what starting takes."""
    with tempfile.TemporaryDirectory() as output:
        environment = os.environ | {"PYTHONPATH": path_for(checkout), "STARTED_AT": str(start := time.time())}
        words: list[Any] = [sys.executable, *program, "batch", folder, "-o", output, *options]
        done = subprocess.run(words, cwd=output, env=environment, stderr=subprocess.PIPE, text=True)
        end = time.time()
        if done.returncode not in (0, 3):
            sys.exit(done.stderr)
        return end - start, end - min(path.stat().st_mtime for path in Path(output).rglob("*.json"))


def profile() -> None:
    """Be the command, and print the time of each step in the main thread, without that of the steps inside it."""
    wall_s, own_s, steps = Counter[str](), Counter[str](), ["starting Python and the command"]
    last = [float(os.environ["STARTED_AT"]), 0.0]

    def book() -> None:
        now = [time.time(), time.thread_time()]
        wall_s[steps[-1]] += now[0] - last[0]
        own_s[steps[-1]] += now[1] - last[1]
        last[:] = now

    @contextmanager
    def step(name: str) -> Iterator[None]:
        book()
        steps.append(name)
        try:
            yield
        finally:
            book()
            steps.pop()

    def watch(owner: Any, function: str, name: str, inside: str | None = None) -> None:
        plain = getattr(owner, function)

        def watched(*args: Any, **options: Any) -> Any:
            if threading.current_thread() is not threading.main_thread() or inside not in (None, steps[-1]):
                return plain(*args, **options)
            with step(name):
                return plain(*args, **options)

        setattr(owner, function, watched)

    from aligner.cli import batch
    from aligner.cli.main import main
    from aligner.jobs.batch import parcels, worker

    def load(self: Any, plain: Callable[[Any], Any] = worker.Worker._model.func) -> Any:
        with step("importing PyTorch and the engine"):
            self._settings.before_loading()
            self._settings = replace(self._settings, before_loading=None)
            from aligner.api import Aligner
        with step("loading the model and kernels"):
            model = plain(self)
        watch(Aligner, "run", "Aligner.run")
        return model

    worker.Worker._model.func = load
    watch(batch, "run_batch", rest := "the report, and the rest")
    watch(parcels.Preparing, "_fill", "listing")
    watch(Future, "result", "waiting for decoding", rest)
    watch(Future, "exception", "waiting for saving", rest)
    watch(worker.Worker, "_requests", "making requests")
    watch(worker.Worker, "_align", "packing results")
    watch(worker.Pool, "close", "stopping the pool")
    try:
        main()
    finally:
        book()
        for name, seconds in wall_s.items():
            print(f"    {name:<36}{seconds:7.2f} s, computing for {own_s[name]:6.2f}")
        ours, theirs = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        for name, used in (("all threads", ours), ("children", theirs)):
            print(f"    {name}: {used.ru_utime:.1f} s user, {used.ru_stime:.1f} s system")
        print(
            f"    peak memory {ours.ru_maxrss / 1e6:.1f} GB; Python begins to exit at {wall_s.total():.2f} s",
            flush=True,
        )


def main() -> None:
    from aligner.base.machine import n_cores

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clips", type=Path)
    parser.add_argument("--copies", type=int, nargs="+", default=[6, 60])
    parser.add_argument("--against", type=Path)
    parser.add_argument("--ray", type=int, nargs="+", default=[])
    parser.add_argument("--rounds", type=int, default=1)
    args, options = parser.parse_known_args()

    def median(measure: Callable[[], tuple[float, float]]) -> list[float]:
        return [statistics.median(each) for each in zip(*(measure() for _ in range(args.rounds)), strict=True)]

    keep_bytecode()
    other = args.against and args.against.resolve()
    for checkout in filter(None, (other, HERE)):
        command(checkout, HERE / "samples", options)
    for n_copies in args.copies:
        with tempfile.TemporaryDirectory() as scratch:
            recordings = build(args.clips, n_copies, folder := Path(scratch))
            floor_s, hours = median(partial(decoding, recordings, n_cores()))
            print(f"{len(recordings):,} files, {hours:.1f} hours, {n_cores()} cores: only decoding {floor_s:.1f} s")
            runs = {"this checkout": (HERE, options)}
            if other and n_copies == args.copies[0]:
                runs[other.name] = (other, options)
            for n in args.ray if n_copies == args.copies[-1] else ():
                runs[f"--ray, {n} for each GPU"] = (HERE, [*options, "--ray", f"--workers-per-gpu={n}"])
            for name, (checkout, own) in runs.items():
                whole_s, after_s = median(partial(command, checkout, folder, own))
                ratio = f"{whole_s / floor_s:.2f} times the decoding"
                print(f"  {name}: {whole_s:.1f} s, {ratio}; {after_s:.1f} s after the first result", flush=True)
            print(f"  profiled: {command(HERE, folder, options, PROFILED)[0]:.1f} s, as above", flush=True)


if __name__ == "__main__":
    main()
