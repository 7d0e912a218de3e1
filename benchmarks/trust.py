"""Whether `aligned` means right, in hard sound and under small faults: `python benchmarks/trust.py PART FOLDER...`.

rooms     folders with right/ and wrong/: the same recordings with their own text and times, and with another's text
misread   folders of clips with one word changed; .changed.json has its `place` in each, and what is `said`
repeats   folders of timed clips; one word of each is spliced in a second time
numerals  folders of recordings with texts; each numeral, or English number word, is given a wrong digit twice over
meetings  folders of recordings with plain texts and times, in which people speak over each other
"""

import json
import re
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from common import against, load, model_parser, read_clips, recordings, samples_of

import aligner
from aligner.audio.windows import RATE

NEAR_MS = 250
NUMBERS = dict(enumerate("two three four five six seven eight nine ten eleven twelve".split(), 2))  # noqa: SIM905
NUMBERS |= dict(zip(range(20, 60, 10), ("twenty", "thirty", "forty", "fifty"), strict=True))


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


def numerals(model: aligner.Aligner, folders: list[Path]) -> None:
    for folder in folders:
        counts, rng = Counter[str](), np.random.default_rng(0)
        for path in recordings(folder):
            text = path.with_suffix(".txt").read_text("utf-8-sig")
            for number, word in NUMBERS.items():
                text = re.sub(rf"(?i)(?<![\w-]){word}(?![\w'-])", str(number), text)
            if not (found := list(re.finditer(r"\d+(?:[.,:]\d+)*", text))):
                continue
            cases = [("right", text, [one.start() for one in found])]
            for one in 2 * found:
                at = rng.choice([one.start() + digit.start() for digit in re.finditer(r"\d", one[0])])
                other = rng.choice([digit for digit in "123456789" if digit != text[at]])
                cases.append(("wrong", text[:at] + other + text[at + 1 :], [at]))
            samples = samples_of(path)
            results = model.align_many((samples, typed) for _, typed, _ in cases)
            for (kind, _, places), result in zip(cases, results, strict=True):
                words = [word for word in result.words if any(word.char_start <= at < word.char_end for at in places)]
                counts.update({kind: len(words), f"{kind} and doubted": sum(one.status != "aligned" for one in words)})
        print(folder.name, dict(counts), flush=True)


def meetings(model: aligner.Aligner, folders: list[Path]) -> None:
    rows = []
    for path in (path for folder in folders for path in recordings(folder)):
        result = model.align(path, path.with_suffix(".txt"))
        wanted = np.loadtxt(path.with_suffix(".words.tsv"), usecols=(0, 1), ndmin=2, comments=None, encoding="utf-8")
        for word, (start, end) in zip(result.words, wanted, strict=True):
            errors = np.abs(np.array([word.start, word.end], float) - (start, end))
            rows.append((*errors, word.status == "aligned"))
            if word.status == "aligned" and errors.max() > 0.5:
                print(f"{path.stem} {word.text}: {word.start} to {word.end} s, against {start} to {end}")
    errors, is_aligned = np.array(rows)[:, :2], np.array(rows)[:, 2] > 0
    print(
        f"{100 * np.isfinite(errors[:, 0]).mean():.1f}% of {len(rows)} words timed;"
        f" {100 * (errors <= 0.1001).mean():.1f}% of boundaries within 100 ms;"
        f" {(errors[is_aligned].max(1) > 0.5).sum()} of {is_aligned.sum()} aligned are over 0.5 s off"
    )


def main() -> None:
    parts = {part.__name__: part for part in (rooms, misread, repeats, numerals, meetings)}
    parser = model_parser(__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folders", type=Path, nargs="+")
    args = parser.parse_args()
    parts[args.part](load(args), args.folders)


if __name__ == "__main__":
    main()
