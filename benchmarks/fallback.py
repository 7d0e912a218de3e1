"""A GPU with and without Triton: `python benchmarks/fallback.py [AUDIO]...`.

Each way has a process of its own, which aligns every recording on `--device auto` with its .txt and with no text.
The exit status is 1 unless every time is within 5 ms of Triton's and each fallback is announced once.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from common import load, model_parser, print_machine, timed

from aligner.kernels import _dispatch

WAYS = ("Triton", "Triton hidden", "no C compiler")
_SAMPLES = sorted((Path(__file__).parents[1] / "samples").glob("*.opus"))


def run_child(way: str) -> tuple[dict, list[str]]:
    """What a child measured, and the warnings that it gave about Triton."""
    command, environment = [sys.executable, __file__, *sys.argv[1:], "--child"], dict(os.environ)
    with tempfile.TemporaryDirectory() as empty:
        if way == "Triton hidden":
            Path(empty, "sitecustomize.py").write_text("import sys\nsys.modules['triton'] = None\n")
            environment["PYTHONPATH"] = os.pathsep.join(filter(None, [empty, environment.get("PYTHONPATH")]))
        elif way == "no C compiler":
            environment |= {"CC": os.path.join(empty, "cc"), "TRITON_CACHE_DIR": empty}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{way}:\n{done.stderr}")
    return json.loads(done.stdout), [line for line in done.stderr.splitlines() if line.startswith("Triton cannot")]


def main() -> None:
    parser = model_parser(__doc__, "tiny")
    parser.add_argument("audio", type=Path, nargs="*", default=_SAMPLES)
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--child", action="store_true", help="measure this process alone, and print JSON")
    args = parser.parse_args()
    if args.child:
        model = load(args, precision=args.precision)
        items = [(path, text) for path in args.audio for text in (path.with_suffix(".txt"), None)]
        results = [model.align(*item) for item in items]
        seconds, _ = timed(lambda: [model.align(*item) for item in items])
        words = [[(word.text, word.start, word.end) for word in result.words] for result in results]
        on_gpu = torch.cuda.is_available() and torch.cuda.max_memory_allocated() > 10**7
        print(json.dumps({"words": words, "seconds": seconds, "on_gpu": on_gpu, "host_calls": _dispatch.host_calls()}))
        return
    print_machine()
    runs, good = {way: run_child(way) for way in WAYS}, True
    wanted = runs["Triton"][0]["words"]
    for way, (run, warnings) in runs.items():
        # With no transcript, rounding can tip a word that Whisper is unsure of, and then the times do not pair up.
        pairs = [(a, b) for a, b in zip(run["words"], wanted, strict=True) if [w[0] for w in a] == [w[0] for w in b]]
        times = np.array([[ours[1:], theirs[1:]] for pair in pairs for ours, theirs in zip(*pair, strict=True)], float)
        apart_ms = np.round(1000 * np.abs(np.diff(np.nan_to_num(times, nan=-1), axis=1)))
        agreement = (
            f"{len(pairs)} of {len(wanted)} results have the same words; their {apart_ms.size} times are a mean of "
            f"{apart_ms.mean():.2f} ms and at most {apart_ms.max():.0f} apart"
        )
        good &= bool(apart_ms.max() <= 5)
        good &= run["on_gpu"] and len(warnings) == (way != "Triton")
        place = "GPU" if run["on_gpu"] else "CPU"
        print(f"{way}: {agreement}; {run['seconds']:.2f} s warm; model on the {place}; {run['host_calls']} host calls")
        for warning in warnings:
            print(f"  {warning}")
    sys.exit(not good)


if __name__ == "__main__":
    main()
