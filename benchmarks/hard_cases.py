"""Make recordings on which a transcription pass fails: `python benchmarks/hard_cases.py OUT CLIPS OTHER OTHER`.

CLIPS holds timed clips, and each OTHER holds timed clips in another language. OUT gets <case>.flac, .txt and
.words.tsv, for `transcripts.py cases`.

speakers   one sentence by eight speakers in turn; if CLIPS has none, one take at eight speeds
take       one take 25 times
word       one word 16 times, at uneven intervals
thump      speech that peaks at -60 dBFS, with a thump at full scale before every fourth sentence
languages  sentences that alternate among the three folders
retake     every other sentence is broken off, and said again
"""

import argparse
from collections import Counter
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import soundfile
import soxr
from common import read_clips

from aligner.jobs.training.clips import Clip

RATE = 16_000


def sound(samples: np.ndarray) -> Clip:
    return Clip(samples.astype(np.float32), (), np.zeros((0, 2)), "")


def build(clips: list[Clip], others: list[list[Clip]], rng: np.random.Generator) -> dict[str, list[Clip]]:
    def hush(seconds: float, level: float = 3e-4) -> Clip:
        return sound(rng.normal(0, level, int(seconds * RATE)))

    def sentences(source: list[Clip], n: int) -> list[Clip]:
        pieces = {piece.words: piece for clip in source for piece in clip.pieces(6) if len(piece.words) >= 6}
        return [list(pieces.values())[i] for i in rng.permutation(len(pieces))[:n]]

    (take,), ((commonest, count),) = sentences(clips, 1), Counter(clip.words for clip in clips).most_common(1)
    speakers = [clip for clip in clips if clip.words == commonest]
    if count < 8:
        (one,), speeds = sentences(clips, 1), rng.permutation(np.linspace(0.8, 1.25, 8))
        speakers = [replace(one, samples=soxr.resample(one.samples, 1, x), times=one.times * x) for x in speeds]
    longest = int(np.diff(take.times)[:, 0].argmax())
    word = take.part(longest, longest + 1, margin_s=0.0)
    t = np.arange(RATE // 3) / RATE
    thump = sound(np.tanh(3 * (np.sin(2 * np.pi * 70 * t) + rng.normal(0, 0.3, len(t))) * np.exp(-15 * t)))
    quiet = [replace(one, samples=1e-3 * one.samples / np.abs(one.samples).max()) for one in sentences(clips, 12)]
    broken = [(sound(one.part(0, 2 * len(one.words) // 3).samples), one) for one in sentences(clips, 8)]
    turns = zip(*(sentences(source, 8) for source in (clips, *others)), strict=False)
    return {
        "speakers": speakers,
        "take": [take] * 25,
        "word": [part for _ in range(16) for part in (word, hush(rng.uniform(0.1, 0.9)))],
        "thump": [x for i, one in enumerate(quiet) for x in ([one] if i % 4 else [thump, hush(0.3, 1e-6), one])],
        "languages": [part for one in chain.from_iterable(turns) for part in (one, hush(0.3))],
        "retake": [x for i, (cut, one) in enumerate(broken) for x in ([cut, hush(0.6), one] if i % 2 else [one])],
    }


def write(stem: Path, parts: list[Clip]) -> None:
    offsets = np.cumsum([0, *(part.duration_s for part in parts)])
    rows = [
        f"{start:.3f}\t{end:.3f}\t{word}\n"
        for part, offset in zip(parts, offsets, strict=False)
        for word, (start, end) in zip(part.words, part.times + offset, strict=True)
    ]
    soundfile.write(f"{stem}.flac", np.concatenate([part.samples for part in parts]).clip(-1, 1), RATE, "PCM_24")
    Path(f"{stem}.txt").write_text("".join(" ".join(part.words) + "\n" for part in parts if part.words), "utf-8")
    Path(f"{stem}.words.tsv").write_text("".join(rows), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("folders", type=Path, nargs=3, metavar="CLIPS")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    clips, *others = map(read_clips, args.folders)
    for name, parts in build(clips, others, np.random.default_rng(args.seed)).items():
        write(args.out / name, parts)


if __name__ == "__main__":
    main()
