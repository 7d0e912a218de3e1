"""Long readings for the benchmarks of clips and books, joined from a folder of clips with timed words."""

import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import soundfile

from aligner.formats.results.columns import with_times
from aligner.result import Alignment, Word
from aligner.text.transcript import Transcript
from aligner.text.words import split_words

RATE = 16_000
_ADDED_S = (0.15, 0.6)  # of pause before each sentence
_PAUSE_S, _FEWEST_WORDS = 0.25, 6  # a long clip is cut into sentences at such a pause


@dataclass(frozen=True)
class Sentence:
    samples: np.ndarray
    words: list[str]
    times: np.ndarray  # [words, 2], in seconds


def read_sentences(folder: Path, prefix: str = "") -> list[Sentence]:
    """Each text once, with a capital and a full stop."""
    found: dict[str, Sentence] = {}
    for table in sorted(folder.glob(f"{prefix}*.words.tsv")):
        stem = table.name.removesuffix(".words.tsv")
        audio = next(path for suffix in ("flac", "opus", "wav") if (path := folder / f"{stem}.{suffix}").exists())
        samples, _ = soundfile.read(audio, dtype="float32")
        rows = [row.split("\t") for row in table.read_text("utf-8").splitlines()]
        times, firsts = np.array([row[:2] for row in rows], float), [0]
        for i in range(1, len(rows) - _FEWEST_WORDS):
            if times[i, 0] - times[i - 1, 1] >= _PAUSE_S and i - firsts[-1] >= _FEWEST_WORDS:
                firsts.append(i)
        cuts = [0, *(round(RATE * (times[i - 1, 1] + times[i, 0]) / 2) for i in firsts[1:]), len(samples)]
        for (first, after), (start, end) in zip(pairwise([*firsts, len(rows)]), pairwise(cuts), strict=True):
            words = [row[2].strip('"()') for row in rows[first:after]]
            words = [word.replace(".", ",").replace("?", ",") for word in words]
            words[0] = words[0][0].upper() + words[0][1:]
            words[-1] = words[-1].rstrip(',;:-"') + "."
            found.setdefault(" ".join(words), Sentence(samples[start:end], words, times[first:after] - start / RATE))
    return list(found.values())


def write_reading(path: Path, sentences: list[Sentence], rng: np.random.Generator) -> list[np.ndarray]:
    """Gives the times of each sentence's words."""
    times, at = [], 0
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        for sentence in sentences:
            pause = rng.normal(0, 3e-4, int(RATE * rng.uniform(*_ADDED_S)))
            file.write(np.concatenate([pause, sentence.samples]))
            times.append(sentence.times + (at + len(pause)) / RATE)
            at += len(pause) + len(sentence.samples)
        file.write(rng.normal(0, 3e-4, RATE // 2))
    return times


def plant_faults(sentences: list[Sentence], rng: np.random.Generator) -> tuple[list[str], list[str]]:
    """The texts, of which one in five has a wrong, missing or extra word; and the kind of each one's fault, or ""."""
    supply = [word.lower().strip(',;:."') for sentence in sentences for word in sentence.words]
    texts, kinds = [], [""] * len(sentences)
    for n, place in enumerate(rng.permutation(len(sentences))[: len(sentences) // 5]):
        kinds[place] = ("wrong", "missing", "extra")[n % 3]
    for sentence, kind in zip(sentences, kinds, strict=True):
        words = [*sentence.words[:-1], sentence.words[-1].rstrip(".")]
        at = rng.integers(len(words))
        other = str(rng.choice([word for word in rng.choice(supply, 20) if word != words[at].lower().strip(',;:"')]))
        if kind:
            words[0] = words[0].lower()
            words[at : at + (kind != "extra")] = [] if kind == "missing" else [other]
        text = " ".join(words).rstrip(",;:")
        texts.append(f"{text[0].upper()}{text[1:]}.")
    return texts, kinds


def shuffled(sentences: list[Sentence], seconds: float, rng: np.random.Generator) -> list[Sentence]:
    """As many as take that long with `write_reading`'s pauses. None comes again before all have come."""
    taken: list[Sentence] = []
    while seconds > 0:
        for index in rng.permutation(len(sentences)):
            if seconds > 0:
                taken.append(sentences[index])
                seconds -= len(taken[-1].samples) / RATE + sum(_ADDED_S) / 2
    return taken


def reference_result(audio: Path, sentences: list[Sentence], hours: float) -> Alignment:
    """Writes a reading of that length, and gives a result with the reference's times."""
    rng = np.random.default_rng(0)
    some = shuffled(sentences, 3600 * hours, rng)
    times = np.vstack(write_reading(audio, some, rng)).round(3).tolist()
    typed = Transcript.plain("\n".join(" ".join(one.words) for one in some))
    spans = [word[:2] for word in split_words(typed.text)[0]]
    words = tuple(Word(typed.text[a:b], *t, 1.0, "aligned", a, b) for (a, b), t in zip(spans, times, strict=True))
    lines = tuple(with_times(typed.lines, words))
    return Alignment(str(audio), "en", soundfile.info(audio).duration, "match", {}, typed.text, words, lines)


def measure(*arguments: str | Path, setup: str = "") -> str:
    """The time and peak memory of an `align` command. A child's `ru_maxrss` would count this process too."""
    program = f"{setup}\nfrom aligner.cli.main import main\n"
    program += "try: main()\nfinally: print(open('/proc/self/status').read())"
    start, before = time.perf_counter(), os.times()
    done = subprocess.run([sys.executable, "-c", program, *arguments], stdout=subprocess.PIPE, text=True, check=True)
    cpu_s, peak_kb = sum(os.times()[2:4]) - sum(before[2:4]), int(re.findall(r"VmHWM:\s*(\d+)", done.stdout)[-1])
    return f"{time.perf_counter() - start:.1f} s ({cpu_s:.1f} s of CPU), {peak_kb / 1024:.0f} MB at the peak"
