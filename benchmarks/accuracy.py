"""Word times against people's: `python benchmarks/accuracy.py DATA [--only ROW...]`.

DATA holds timit/, french/, german/, fieldwork/ and singing/. The table is of timit. Its intervals are 95%, from
resampling speakers; the last column is the paired difference from the default, if that row is run.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import against, print_machine, recordings, samples_of, scored

import aligner
from aligner.api import load_pipeline
from aligner.jobs.evaluation.score import Comparison, figures

NOISY = "noise"
SETS = (NOISY, "french", "german", "fieldwork", "singing")


def run(model: aligner.Aligner, paths: list[Path], snr_db: float | None = None) -> list[Comparison]:
    rng = np.random.default_rng(0)

    def sound(path: Path) -> np.ndarray:
        samples = samples_of(path)
        return samples if snr_db is None else samples + rng.normal(0, samples.std() / 10 ** (snr_db / 20), len(samples))

    results = model.align_many((sound(path), path.with_suffix(".txt")) for path in paths)
    return [against(path, result) for path, result in zip(paths, results, strict=True)]


def without(**stages: int) -> aligner.Aligner:
    pipeline = load_pipeline()
    return aligner.Aligner.of(replace(pipeline, timer=replace(pipeline.timer, **stages)))


def resampled_means(comparisons: list[Comparison], speakers: list[str]) -> np.ndarray:
    _, speaker = np.unique(speakers, return_inverse=True)
    totals = np.bincount(speaker, [np.nansum(one.errors_ms) for one in comparisons])
    counts = np.bincount(speaker, [np.isfinite(one.errors_ms).sum() for one in comparisons])
    draws = np.random.default_rng(0).integers(len(totals), size=(10_000, len(totals)))
    return totals[draws].sum(1) / counts[draws].sum(1)


def print_table(rows: dict[str, Callable[[], aligner.Aligner]], timit: list[Path]) -> None:
    speakers = [path.name.split("-")[1] for path in timit]
    default = None
    for name, make in rows.items():
        comparisons = run(make(), timit)
        means, row = resampled_means(comparisons, speakers), figures(comparisons)
        default = means if name == "default" else default
        low, high = np.percentile(means, [2.5, 97.5])
        within = " / ".join(f"{row[f'within_{ms}_pct']:.1f}" for ms in (20, 50, 100))
        cells = (
            name,
            f"{row['mean_ms']} ({low:.1f} to {high:.1f})",
            within,
            row["timed_pct"],
            "" if default is None else "{:+.1f} to {:+.1f}".format(*np.percentile(means - default, [2.5, 97.5])),
        )
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", metavar="ROW", help=f"rows of the table by name, or {', '.join(SETS)}")
    args = parser.parse_args()
    rows: dict[str, Callable[[], aligner.Aligner]] = {
        "default": aligner.Aligner,
        "Whisper's method": lambda: aligner.Aligner(timing="whisper"),
        "read-out alone": lambda: without(refine=False),
        "no median": lambda: without(median_width=1),
    }
    rows |= {name: lambda name=name: aligner.Aligner(name) for name in ("tiny", "small", "turbo")}
    known = [*rows, *SETS]
    if not set(wanted := args.only or known) <= set(known):
        parser.error(f"the rows are: {', '.join(known)}")
    print_machine()
    if table := {name: make for name, make in rows.items() if name in wanted}:
        print_table(table, recordings(args.data / "timit"))
    if sets := [name for name in SETS if name in wanted]:
        model = aligner.Aligner()
        for name in sets:
            title, folder, snr_db = (
                ("timit, white noise at 10 dB", "timit", 10) if name == NOISY else (name, name, None)
            )
            print(f"{title}:", scored(run(model, recordings(args.data / folder), snr_db)), flush=True)


if __name__ == "__main__":
    main()
