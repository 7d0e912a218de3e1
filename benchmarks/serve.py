"""The server beside the Python call: `python benchmarks/serve.py overhead|together|memory FOLDER`.

FOLDER holds clips with a .txt each. The benchmark starts `align serve` on a free loopback port, and stops it.

overhead   the clip nearest to 3 s, sent in turn to the server and to a model in this process
together   32 clients at once, each with its own clip, against the same requests one by one
memory     the server's memory over 1,000 requests from 8 clients, with other formats and bad input among them
"""

import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx2
import psutil
from common import load, model_parser, print_machine, recordings, samples_of, timed

import aligner

Clip = tuple[bytes, str]


@contextmanager
def serving(options: list[str]) -> Iterator[tuple[httpx2.Client, psutil.Process]]:
    command = [sys.executable, "-c", "from aligner.cli.main import main; main()", "serve", "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(found[0] for line in server.stderr if (found := re.search(r"http://127\.0\.0\.1:\d+", line)))
            with httpx2.Client(base_url=url, timeout=None, trust_env=False) as client:
                yield client, psutil.Process(server.pid)
        finally:
            server.terminate()


def post(client: httpx2.Client, clip: Clip, **fields: str) -> httpx2.Response:
    return client.post("/v1/align", files={"audio": ("clip", clip[0])}, data={"transcript": clip[1], **fields})


def overhead(client: httpx2.Client, model: aligner.Aligner, clip: Clip, n_calls: int) -> None:
    calls = {"Python": lambda: model.align(*clip), "HTTP": lambda: post(client, clip).raise_for_status().json()}
    seconds: dict[str, list[float]] = {name: [] for name in calls}
    for turn in range(-3, n_calls):
        for name in sorted(calls, reverse=turn % 2 == 1):
            time.sleep(0.02)  # idle threads stop spinning
            spent_s, _ = timed(calls[name])
            seconds[name] += [spent_s] * (turn >= 0)
    for name, own in seconds.items():
        print(f"{name}: median {1000 * statistics.median(own):.1f} ms, least {1000 * min(own):.1f} ms")
    added = statistics.quantiles([1000 * (b - a) for a, b in zip(*seconds.values(), strict=True)])
    print("added, in {} pairs: median {:.1f} ms; quartiles {:.1f} and {:.1f}".format(n_calls, added[1], *added[::2]))


def together(client: httpx2.Client, clips: list[Clip]) -> None:
    alone_s, alone = timed(lambda: [post(client, clip).raise_for_status().json() for clip in clips])
    with ThreadPoolExecutor(len(clips)) as pool:
        at_once_s, at_once = timed(lambda: list(pool.map(lambda clip: post(client, clip).json(), clips)))
    words = [pair for a, b in zip(alone, at_once, strict=True) for pair in zip(a["words"], b["words"], strict=True)]
    apart_s = max(abs((a[key] or 0) - (b[key] or 0)) for a, b in words for key in ("start", "end"))
    n_same = sum(a == b for a, b in zip(alone, at_once, strict=True))
    print(f"{n_same} of {len(clips)} answers are the same; times differ by at most {1000 * apart_s:.0f} ms")
    print(f"one by one: {alone_s:.2f} s; at once: {at_once_s:.2f} s")


def memory(client: httpx2.Client, server: psutil.Process, clips: list[Clip]) -> None:
    def request(number: int) -> int:
        audio, text = clips[number % len(clips)]
        audio = audio[:40] if number % 25 == 0 else audio
        return post(client, (audio, text), format=("json", "srt", "textgrid")[number % 3]).status_code

    statuses = Counter[int]()
    with ThreadPoolExecutor(8) as pool:
        for first in range(0, 1000, 100):
            statuses.update(pool.map(request, range(first, first + 100)))
            held = f"{server.memory_info().rss / 1e6:.0f} MB, {server.num_fds()} files, {server.num_threads()} threads"
            print(f"{first + 100} requests: {held}; statuses {dict(statuses)}", flush=True)


def main() -> None:
    parser = model_parser(__doc__)
    parser.add_argument("kind", choices=["overhead", "together", "memory"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--calls", type=int, default=100)
    args = parser.parse_args()
    paths = recordings(args.folder)
    if args.kind == "overhead":
        paths = [min(paths, key=lambda path: abs(len(samples_of(path)) - 3 * 16_000))]
    clips = [(path.read_bytes(), path.with_suffix(".txt").read_text()) for path in paths]
    options = [f"--{name}={value}" for name in ("model", "device", "calibration") if (value := vars(args)[name])]
    print_machine()
    with serving(options) as (client, server):
        if args.kind == "overhead":
            overhead(client, load(args), clips[0], args.calls)
        elif args.kind == "together":
            together(client, clips[:32])
        else:
            memory(client, server, clips)


if __name__ == "__main__":
    main()
