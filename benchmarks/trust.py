"""Whether `aligned` means right, in hard sound and under small faults: `python benchmarks/trust.py PART FOLDER...`.

rooms     folders with right/ and wrong/: the same recordings with their own text and times, and with another's text
misread   folders of clips with one word changed; .changed.json has its `place` in each, and what is `said`
repeats   folders of timed clips; one word of each is spliced in a second time
"""

import json
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from common import against, load, model_parser, read_clips

import aligner
from aligner.audio.windows import RATE

NEAR_MS = 250


def rooms(model: aligner.Aligner, folders: list[Path]) -> None:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for path in (path for folder in folders for path in sorted(folder.glob("right/*.flac"))):
        own, result = counts[path.stem], model.align(path, path.with_suffix(".txt"))
        is_near = against(path, result).errors_ms.reshape(-1, 2).max(1) <= NEAR_MS
        is_aligned = np.array([word.status == "aligned" for word in result.words])
        own.update(words=len(is_near), near=is_near.sum(), aligned=is_aligned.sum(), off=(is_aligned & ~is_near).sum())
        wrong = model.align(path, path.parents[1] / "wrong" / f"{path.stem}.txt")
        own.update(cases=1, refused=result.verdict == "mismatch", wrong_refused=wrong.verdict == "mismatch")
    for kind, own in counts.items():
        print(
            f"{kind:6} mismatch: {own['wrong_refused']:d} of {own['cases']} wrong texts, {own['refused']:d} right ones;"
            f" {100 * own['near'] / own['words']:.1f}% of {own['words']} words within {NEAR_MS} ms;"
            f" {own['off']} of {own['aligned']} aligned are further off"
        )


def misread(model: aligner.Aligner, folders: list[Path]) -> None:
    counts: Counter[str] = Counter()
    for folder in folders:
        for name, change in json.loads((folder / ".changed.json").read_text()).items():
            audio = next(path for path in folder.glob(f"{name}.*") if path.suffix != ".txt")
            result = model.align(audio, folder / f"{name}.txt")
            for word in result.words:
                kind = "changed" if result.text.count(" ", 0, word.char_start) == change["place"] else "right"
                counts.update({kind: 1, f"{kind} and doubted": int(word.status != "aligned")})
                counts["named"] += kind == "changed" and (word.heard or "").lower() == change["said"].lower()
    print(dict(counts))


def repeats(model: aligner.Aligner, folders: list[Path]) -> None:
    counts, rng = Counter[str](), np.random.default_rng(0)
    for clip in (clip for folder in folders for clip in read_clips(folder)):
        text, place = " ".join(clip.words), rng.integers(len(clip.words))
        start, end = (RATE * clip.times[place]).astype(int)
        pause = rng.normal(0, np.percentile(np.abs(clip.samples), 5), int(RATE * rng.uniform(0.05, 0.35)))
        result = model.align(np.concatenate([clip.samples[:end], pause, clip.samples[start:]], dtype="float32"), text)
        counts["clips"] += 1
        counts["reported"] += any(start < RATE * part.end and part.text for part in result.untranscribed)
        counts["false in the clip as it was"] += len(model.align(clip.samples, text).untranscribed)
    print(dict(counts))


def main() -> None:
    parts = {"rooms": rooms, "misread": misread, "repeats": repeats}
    parser = model_parser(__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folders", type=Path, nargs="+")
    args = parser.parse_args()
    parts[args.part](load(args), args.folders)


if __name__ == "__main__":
    main()
