"""Holds `patch_whisper` and `retime` against plain Whisper: `python benchmarks/interop.py FOLDER [--model tiny]`.

Each recording in FOLDER needs a `.words.tsv`. Whisper runs at temperature 0. The timing error is the mean over the
starts and ends of the words that were transcribed right; case and punctuation count for nothing.
"""

import argparse
import time
from collections import defaultdict
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import numpy as np
import whisper
from common import samples_of, stock_model

import aligner
from aligner.corpus.folder import read_folder
from aligner.jobs.evaluation.references import read_timed_words
from aligner.text.words import plain_words


def key_of(word: str) -> str:
    return "".join(spelling.key for *_, spelling in plain_words(word))


def edit_distance(wanted: list[str], found: list[str]) -> int:
    row = list(range(len(found) + 1))
    for i, word in enumerate(wanted, 1):
        above, row = row, [i]
        for j, other in enumerate(found):
            row.append(min(above[j] + (word != other), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def judge(result: dict[str, Any], reference: list[Any]) -> tuple[int, list[float]]:
    """The number of word errors, and the timing errors in seconds."""
    words = [word for segment in result["segments"] for word in segment["words"] if key_of(word["word"])]
    wanted, found = [key_of(word[2]) for word in reference], [key_of(word["word"]) for word in words]
    errors = []
    for a, b, n in SequenceMatcher(None, wanted, found, autojunk=False).get_matching_blocks():
        for (start, end, _), word in zip(reference[a : a + n], words[b : b + n], strict=True):
            errors += [abs(word["start"] - start), abs(word["end"] - end)]
    return edit_distance(wanted, found), errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--model", default="tiny")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--language", default="en")
    args = parser.parse_args()
    live, ours = stock_model(args.model, args.device), aligner.Aligner(args.model, device=args.device)
    options = {"language": args.language, "temperature": 0.0, "fp16": args.device != "cpu", "word_timestamps": True}

    n_files, n_words, n_same, started = 0, 0, 0, time.perf_counter()
    n_wrong, errors = defaultdict(int), defaultdict(list)
    for item in read_folder(args.folder):
        reference = read_timed_words(Path(item.audio).with_suffix(".words.tsv"))
        reference = [word for word in reference if word[0] is not None and key_of(word[2])]
        sound = samples_of(item.audio)
        plain = whisper.transcribe(live, sound, **options)
        with aligner.patch_whisper():
            patched = whisper.transcribe(live, sound, **options)
        for name, result in {"Whisper": plain, "patched": patched, "retimed": ours.retime(sound, plain)}.items():
            wrong, own = judge(result, reference)
            n_wrong[name] += wrong
            errors[name] += own
        n_files, n_words, n_same = n_files + 1, n_words + len(reference), n_same + (patched["text"] == plain["text"])
        if patched["text"] != plain["text"] and len(plain["text"]) < 300:
            print(f"{item.name}:\n  Whisper:{plain['text']}\n  patched:{patched['text']}", flush=True)

    took_s = time.perf_counter() - started
    print(f"{n_files} recordings, {n_words:,} words, {took_s:.0f} s; patched text is the same in {n_same}")
    for name, own in errors.items():
        wer, mean_ms, near = 100 * n_wrong[name] / n_words, 1000 * np.mean(own), 100 * np.mean(np.array(own) <= 0.05)
        print(f"{name:<8} word error rate {wer:5.1f}%, timing error {mean_ms:6.1f} ms, {near:.1f}% within 50 ms")


if __name__ == "__main__":
    main()
