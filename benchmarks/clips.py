"""`align clips` on long readings, joined from a folder of clips with timed words.

    python benchmarks/clips.py faults FOLDER [--seeds N] [--minutes M]
    python benchmarks/clips.py scaling FOLDER [--hours 1 10]

faults   one sentence in five has a wrong, missing or extra word: how many of each are kept, and how clips are cut
scaling  the whole command's time and peak memory on one result of each length, which is made from the reference times
"""

import csv
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from common import load, model_parser, print_machine
from readings import RATE, Sentence, measure, plant_faults, read_sentences, reference_result, write_reading

import aligner
from aligner.jobs.clips.layouts import LAYOUTS
from aligner.jobs.clips.plan import Limits
from aligner.jobs.clips.run import Settings, cut_dataset
from aligner.jobs.clips.store import Store


def kept_spans(result: Path, folder: Path) -> np.ndarray:
    cut_dataset([result], Store(folder, LAYOUTS["nemo"]), Settings(Limits()))
    with open(folder / "report.tsv", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["kept"] == "yes"]
    return np.array([(row["start"], row["end"]) for row in rows], float).reshape(-1, 2)


def judge(
    spans: np.ndarray, times: list[np.ndarray], kinds: list[str]
) -> tuple[Counter[str], Counter[str], np.ndarray]:
    """The sentences of each kind; those that fared rightly; and how far each cut lies inside a word, in ms.

    A clean sentence is kept if all its words are, and a spoiled one is left out if none is.
    """
    right = Counter[str]()
    for own, kind in zip(times, kinds, strict=True):
        middles = own.mean(1)[:, None]
        inside = ((spans[:, 0] < middles) & (middles < spans[:, 1])).any(1)
        right[kind] += not inside.any() if kind else inside.all()
    words, cuts = np.vstack(times), spans.reshape(-1, 1)
    return Counter(kinds), right, 1000 * np.minimum(cuts - words[:, 0], words[:, 1] - cuts).max(1).clip(0)


def faults(model: aligner.Aligner, sentences: list[Sentence], seeds: int, minutes: float, folder: Path) -> None:
    total, right, depths_ms = Counter[str](), Counter[str](), np.zeros(0)
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        some = [sentences[i] for i in rng.permutation(len(sentences))]
        some = some[: np.searchsorted(np.cumsum([len(one.samples) for one in some]), minutes * 60 * RATE)]
        times, (texts, kinds) = write_reading(folder / f"{seed}.flac", some, rng), plant_faults(some, rng)
        model.align(folder / f"{seed}.flac", " ".join(texts), lines="sentences").save(folder / f"{seed}.json")
        own = judge(kept_spans(folder / f"{seed}.json", folder / f"clips-{seed}"), times, kinds)
        total, right, depths_ms = total + own[0], right + own[1], np.append(depths_ms, own[2])
    spoiled = [kind for kind in total if kind]
    n_left_out, n_spoiled = (sum(counts[kind] for kind in spoiled) for counts in (right, total))
    print(f"clean sentences kept: {right['']} of {total['']} ({right[''] / total['']:.1%})")
    print(f"spoiled ones left out: {n_left_out} of {n_spoiled} ({n_left_out / n_spoiled:.1%});", end=" ")
    print(*(f"{kind} {right[kind]} of {total[kind]}" for kind in sorted(spoiled)), sep=", ")
    print(
        f"cuts over 30 ms into a word: {(depths_ms > 30).sum()} of {len(depths_ms)}; deepest {depths_ms.max():.0f} ms"
    )


def scaling(sentences: list[Sentence], hours: list[float], folder: Path) -> None:
    for length in hours:
        reference_result(folder / "long.flac", sentences, length).save(saved := folder / "long.json")
        with tempfile.TemporaryDirectory() as output:
            print(f"{length:g} h:", measure("clips", saved, "-o", output), flush=True)


def main() -> None:
    parser = model_parser(__doc__)
    parser.add_argument("part", choices=("faults", "scaling"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--hours", type=float, nargs="+", default=[1, 10])
    args = parser.parse_args()
    print_machine()
    sentences = read_sentences(args.folder)
    with tempfile.TemporaryDirectory() as folder:
        if args.part == "faults":
            faults(load(args), sentences, args.seeds, args.minutes, Path(folder))
        else:
            scaling(sentences, args.hours, Path(folder))


if __name__ == "__main__":
    main()
