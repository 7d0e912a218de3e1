"""The recordings that the benchmarks of transcription share, and how their word errors are counted."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import recordings, samples_of
from whisper.normalizers import BasicTextNormalizer, EnglishTextNormalizer

RATE = 16_000
HELD_OUT = ("mfa-8226-", "sphinx-1462-", "sphinx-2277-", "sphinx-777-")
_HELD_OUT_S = 600
_ENGLISH, _OTHER = EnglishTextNormalizer(), BasicTextNormalizer()


class Case(NamedTuple):
    name: str
    samples: np.ndarray
    text: str
    language: str


def joined(name: str, paths: list[Path], language: str, most_s: float = np.inf) -> Case:
    """Join clips, with 0.3 s between them, until they last `most_s`."""
    sounds: list[np.ndarray] = []
    texts = []
    for path in paths:
        if sum(map(len, sounds)) < most_s * RATE:
            sounds.append(np.pad(samples_of(path), (0, round(0.3 * RATE))))
            texts.append(path.with_suffix(".txt").read_text("utf-8").strip())
    return Case(name, np.concatenate(sounds), "\n".join(texts), language)


def cases_of(data: Path, name: str) -> list[Case]:
    """Make a set: `held-out`, `meetings`, `calls`, `languages`, or the clips of `train` that start with `name`."""
    if name in ("meetings", "calls"):
        return [joined(path.stem, [path], "en") for path in recordings(data / name)]
    if name == "languages":
        paths = recordings(data / name)
        codes = sorted({path.name[:2] for path in paths})
        return [joined(code, [path for path in paths if path.name.startswith(code)], code) for code in codes]
    paths = [
        path for path in recordings(data / "train") if path.name.startswith(HELD_OUT if name == "held-out" else name)
    ]
    return [joined(name, paths[::-1] if name == "held-out" else paths, "en", _HELD_OUT_S)]


def normalised(text: str, language: str) -> list[str]:
    """Split a text into words as Whisper's paper does, without case, punctuation or hesitations."""
    return (_ENGLISH if language == "en" else _OTHER)(text).split()


def compared(said: list[str], heard: list[str]) -> tuple[int, list[tuple[int, int]]]:
    """Count the edits from one list of words to the other, and pair the places of the words that they share."""
    steps, words = np.arange(len(heard) + 1), np.array(heard, str)
    costs = np.tile(steps, (len(said) + 1, 1))
    for i, word in enumerate(said, 1):
        best = np.append(i, np.minimum(costs[i - 1, 1:] + 1, costs[i - 1, :-1] + (words != word)))
        costs[i] = np.minimum.accumulate(best - steps) + steps
    pairs, i, j = [], len(said), len(heard)
    while i and j:
        if said[i - 1] == heard[j - 1]:
            pairs.append((i - 1, j - 1))
            i, j = i - 1, j - 1
        else:
            i, j = min((i - 1, j - 1), (i - 1, j), (i, j - 1), key=costs.__getitem__)
    return int(costs[-1, -1]), pairs[::-1]


def word_error(cases: list[Case], texts: list[str]) -> float:
    """Give the edits for each hundred words said."""
    said = [normalised(case.text, case.language) for case in cases]
    heard = [normalised(text, case.language) for case, text in zip(cases, texts, strict=True)]
    return 100 * sum(compared(*pair)[0] for pair in zip(said, heard, strict=True)) / sum(map(len, said))
