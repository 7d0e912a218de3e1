"""The GPU against the CPU on the same weights: `python benchmarks/devices.py AUDIO [--clips FOLDER]`.

For each timing, it lists our Triton kernels in a profile of the run, and how many times agree. AUDIO has a .txt.
"""

from collections import Counter
from pathlib import Path

import numpy as np
import torch
from common import against, load, model_parser, print_machine, recordings, scored

_KERNELS = ("median_filter", "dtw_", "rope_", "mix_", "add_norm_", "pair_cells", "convolve_cells", "solve_pieces")


def main() -> None:
    parser = model_parser(__doc__, "tiny")
    parser.add_argument("audio", type=Path)
    parser.add_argument("--clips", type=Path, help="timed clips to score on both devices")
    args = parser.parse_args()
    print_machine()
    for timing in ("whisper", "calibrated"):
        gpu, cpu = (
            load(args, timing=timing, device="cuda"),
            load(args, timing=timing, device="cpu", precision="float32"),
        )
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            results = [gpu.align(args.audio, args.audio.with_suffix(".txt"))]
        results.append(cpu.align(args.audio, args.audio.with_suffix(".txt")))
        print(timing, dict(Counter(event.name for event in profile.events() if event.name.startswith(_KERNELS))))
        ours, theirs = (np.array([(word.start, word.end) for word in one.words], float) for one in results)
        apart_ms = 1000 * np.abs(ours - theirs)
        print(f"  {100 * (apart_ms <= 20.01).mean():.1f}% of {apart_ms.size} within 20 ms, all in {apart_ms.max():.0f}")
    if args.clips:
        paths = recordings(args.clips)
        for name, model in (("GPU", gpu), ("CPU", cpu)):
            done = model.align_many((path, path.with_suffix(".txt")) for path in paths)
            print(f"{args.clips.name}, {name}:", scored([against(*pair) for pair in zip(paths, done, strict=True)]))


if __name__ == "__main__":
    main()
