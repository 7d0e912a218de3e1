"""Whole `align batch` commands, turn and turn about with another version.

    python benchmarks/commands.py CHECKOUT FOLDER... [--rounds N] [OPTION...]

CHECKOUT holds the other version's source, as `git archive` gives it. Other options go to both commands. Each version
first runs once untimed on the samples, which compiles its kernels.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parents[1]


def seconds(checkout: Path, folder: Path, options: list[str]) -> float:
    with tempfile.TemporaryDirectory() as output:
        command = [sys.executable, "-c", "from aligner.cli.main import main; main()", "batch", folder, "-o", output]
        start = time.perf_counter()
        done = subprocess.run(
            [*command, *options], cwd=output, env=os.environ | {"PYTHONPATH": str(checkout)}, capture_output=True
        )
        if done.returncode not in (0, 3):
            sys.exit(done.stderr.decode())
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=3)
    args, options = parser.parse_known_args()
    versions = args.checkout.resolve(), HERE
    for version in versions:
        seconds(version, HERE / "samples", options)
    for folder in args.folders:
        rounds = [[seconds(version, folder.resolve(), options) for version in versions] for _ in range(args.rounds)]
        theirs, ours = map(statistics.median, zip(*rounds, strict=True))
        print(f"{folder.name}: theirs {theirs:.1f} s, ours {ours:.1f} s, {theirs / ours:.2f} times as fast", flush=True)


if __name__ == "__main__":
    main()
