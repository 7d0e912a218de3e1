"""Word times against people's, on short clips: `python benchmarks/accuracy.py DATA [--variants FOLDER]`.

DATA holds timit/ and french/. FOLDER is what scripts/fit_calibrations.py wrote for base with every kind of positions.
Intervals are 95%, from resampling speakers; the last column is the paired difference from the default.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import against, print_machine, recordings, samples_of, scored

import aligner
from aligner.evaluation.score import Comparison, figures


def run(model: aligner.Aligner, paths: list[Path], snr_db: float | None = None) -> list[Comparison]:
    rng = np.random.default_rng(0)

    def sound(path: Path) -> np.ndarray:
        samples = samples_of(path)
        return samples if snr_db is None else samples + rng.normal(0, samples.std() / 10 ** (snr_db / 20), len(samples))

    results = model.align_many((sound(path), path.with_suffix(".txt")) for path in paths)
    return [against(path, result) for path, result in zip(paths, results, strict=True)]


def without(**stages: int) -> aligner.Aligner:
    model = aligner.Aligner()
    model._stages = replace(model._stages, timer=replace(model._stages.timer, **stages))
    return model


def resampled_means(comparisons: list[Comparison], speakers: list[str]) -> np.ndarray:
    _, speaker = np.unique(speakers, return_inverse=True)
    totals = np.bincount(speaker, [np.nansum(one.errors_ms) for one in comparisons])
    counts = np.bincount(speaker, [np.isfinite(one.errors_ms).sum() for one in comparisons])
    draws = np.random.default_rng(0).integers(len(totals), size=(10_000, len(totals)))
    return totals[draws].sum(1) / counts[draws].sum(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--variants", type=Path)
    args = parser.parse_args()
    print_machine()
    timit = recordings(args.data / "timit")
    speakers = [path.name.split("-")[1] for path in timit]
    rows = {
        "default": aligner.Aligner,
        "Whisper's method": lambda: aligner.Aligner(timing="whisper"),
        "read-out alone": lambda: without(refine=False),
        "no median": lambda: without(median_width=1),
    }
    for path in sorted(args.variants.glob("base-*.safetensors")) if args.variants else ():
        rows[f"positions: {path.stem.split('-')[-1]}"] = lambda path=path: aligner.Aligner(calibration=path)
    rows |= {name: lambda name=name: aligner.Aligner(name) for name in ("tiny", "small")}
    default = None
    for name, make in rows.items():
        comparisons = run(make(), timit)
        means, row = resampled_means(comparisons, speakers), figures(comparisons)
        default = means if default is None else default
        (low, high), (less, more) = (np.percentile(x, [2.5, 97.5]) for x in (means, means - default))
        within = " / ".join(f"{row[f'within_{ms}_pct']:.1f}" for ms in (20, 50, 100))
        cells = (
            name,
            f"{row['mean_ms']} ({low:.1f} to {high:.1f})",
            within,
            row["timed_pct"],
            f"{less:+.1f} to {more:+.1f}",
        )
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    model = aligner.Aligner()
    print("timit, white noise at 10 dB:", scored(run(model, timit, snr_db=10)), flush=True)
    print("french:", scored(run(model, recordings(args.data / "french"))))


if __name__ == "__main__":
    main()
