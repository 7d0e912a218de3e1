"""Who said what, with no number of speakers given: `python benchmarks/speakers.py real|made-up|cost DATA`.

real     Each folder of DATA that --folders names has recordings with an RTTM. They are transcribed and diarized.
made-up  Conversations of 1 to 8 voices from DATA/train, which no voice head has heard, with their text. No clip is used
         twice in one. --minutes is the length of each voice's share, if it has that much.
cost     The time with and without speakers, on ten minutes of eight voices, repeated to last --minutes.

A word counts if exactly one person speaks at its middle. The diarization error rate (DER) is missed speech, false
alarms and confusion over the reference's speech, with overlaps, and with a collar of 0.25 s. Ours is that of the RTTM
that the result gives. --senko names a Python that has senko, which then diarizes the same files.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from common import load, model_parser, print_machine, recordings, samples_of, timed

import aligner
from aligner.audio.windows import RATE
from aligner.formats.tables.rttm_reader import Turn, read_turns
from aligner.result import words_by_line

STEPS_PER_S, COLLAR = 100, 25
SENKO = """
import json, sys, senko
diarizer = senko.Diarizer(device="auto", warmup=False, quiet=True)
for path in sys.argv[1:]:
    found = (diarizer.diarize(path, generate_colors=False) or {}).get("merged_segments", [])
    json.dump([(float(x["start"]), float(x["end"]), x["speaker"]) for x in found], open(path + ".json", "w"))
"""


@dataclass(frozen=True)
class Case:
    name: str
    samples: np.ndarray
    text: str | None
    turns: list[Turn]


def real(folder: Path) -> Iterator[Case]:
    for path in recordings(folder):
        yield Case(path.stem, samples_of(path), None, list(read_turns(path.with_suffix(".rttm"), path.name).turns))


def made_up(folder: Path, n_voices: int, share_s: float, rng: np.random.Generator) -> Case:
    """Each clip is a turn and a sentence, but the text is one line, and does not say where a turn ends."""
    clips, chosen = defaultdict(list), []
    for path in recordings(folder):
        clips[path.name.split("-")[1]].append(path)
    for who in rng.choice(sorted(clips), n_voices, replace=False):
        own = [clips[who][i] for i in rng.permutation(len(clips[who]))]
        n_clips = np.searchsorted(np.cumsum([soundfile.info(path).duration for path in own]), share_s) + 1
        chosen += [(path, str(who)) for path in own[:n_clips]]
    parts, sentences, turns, clock_s = [], [], [], 0.0
    for path, who in (chosen[i] for i in rng.permutation(len(chosen))):
        rows = [row.split("\t") for row in path.with_suffix(".words.tsv").read_text("utf-8").splitlines()]
        start, end = max(0.0, float(rows[0][0]) - 0.1), float(rows[-1][1]) + rng.uniform(0.1, 0.4)
        parts.append(samples_of(path)[round(start * RATE) : round(end * RATE)])
        sentences.append(" ".join(row[2] for row in rows).rstrip(".") + ".")
        turns.append(Turn(clock_s + float(rows[0][0]) - start, clock_s + float(rows[-1][1]) - start, who))
        clock_s += len(parts[-1]) / RATE
    return Case(f"voices-{n_voices}", np.concatenate(parts), " ".join(sentences), turns)


def talking(turns: list[Turn], n_steps: int) -> np.ndarray:
    """[speakers, steps]"""
    names = list(dict.fromkeys(turn.speaker for turn in turns))
    talks = np.zeros((max(len(names), 1), n_steps), bool)
    for start, end, who in turns:
        talks[names.index(who), round(start * STEPS_PER_S) : round(end * STEPS_PER_S)] = True
    return talks


def best_pairing(shared: np.ndarray) -> float:
    """The largest sum of cells [true speakers, found speakers] of which no two share a row or a column."""
    best = {0: 0.0}  # by the set of rows that are used
    for column in shared.T:
        for used, total in list(best.items()):
            for row in (row for row in range(len(column)) if not used >> row & 1):
                best[used | 1 << row] = max(best.get(used | 1 << row, 0.0), total + column[row])
    return max(best.values())


def score(case: Case, turns: list[Turn], words: list[Turn]) -> np.ndarray:
    """Wrong words and all words, wrong steps and all steps, whether the number of speakers is right, and 1."""
    n_steps = len(case.samples) * STEPS_PER_S // RATE + 1
    true, found = talking(case.turns, n_steps), talking(turns, n_steps)
    edges = np.diff(true, prepend=False).any(0)
    kept = np.convolve(edges, np.ones(2 * COLLAR + 1), "same") == 0
    wrong_steps = np.maximum(true.sum(0), found.sum(0))[kept].sum() - best_pairing(
        true[:, kept] * 1.0 @ found[:, kept].T
    )
    names = list(dict.fromkeys(word.speaker for word in words))
    table = np.zeros((len(true), len(names)))
    for start, end, who in words:
        if (speaks := true[:, int((start + end) / 2 * STEPS_PER_S)]).sum() == 1:
            table[speaks.argmax(), names.index(who)] += 1
    is_counted = len(found) == len(true)
    return np.array([table.sum() - best_pairing(table), table.sum(), wrong_steps, true[:, kept].sum(), is_counted, 1])


def by_us(result: aligner.Alignment) -> tuple[list[Turn], list[Turn]]:
    """The result's turns, and its timed words."""
    rows = [row.split() for row in result.render("rttm").splitlines()]
    words = [
        Turn(word.start, word.end, line.speaker or "")
        for line, own in zip(result.lines, words_by_line(result), strict=True)
        for word in result.words[own.start : own.stop]
        if word.start is not None and word.end is not None
    ]
    return [Turn(float(row[3]), float(row[3]) + float(row[4]), row[7]) for row in rows], words


def by_senko(python: str, cases: list[Case]) -> list[list[Turn]]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{number}.wav" for number in range(len(cases))]
        for path, case in zip(paths, cases, strict=True):
            soundfile.write(path, case.samples, RATE, "PCM_16")
        subprocess.run([python, "-I", "-c", SENKO, *paths], check=True)
        return [[Turn(*turn) for turn in json.loads(Path(f"{path}.json").read_text())] for path in paths]


def nearest(word: Turn, turns: list[Turn]) -> Turn:
    """The word with the speaker of the turn that is nearest to its middle."""
    middle = (word.start + word.end) / 2
    turn = min(turns, key=lambda turn: max(turn.start - middle, middle - turn.end), default=word._replace(speaker=""))
    return word._replace(speaker=turn.speaker)


def show(title: str, scores: list[np.ndarray]) -> None:
    wrong, words, wrong_steps, steps, counted, n = np.sum(scores, 0)
    shares = f"wrong speaker {wrong / max(words, 1):.1%} of {words:.0f} words, DER {wrong_steps / max(steps, 1):.1%}"
    print(f"{title}: {shares}, right count in {counted:.0f} of {n:.0f}", flush=True)


def compare(model: aligner.Aligner, sets: dict[str, list[Case]], args: argparse.Namespace) -> None:
    words = []
    for title, cases in sets.items():
        scores = []
        for case in cases:
            result = model.align(case.samples, case.text, diarize=True)
            if args.save:
                result.save(args.save / f"{case.name}.json")
            turns, own = by_us(result)
            words.append(own)
            scores.append(score(case, turns, own))
            show(f"  {case.name}, {result.duration:.0f} s", scores[-1:])
        show(f"{title}, ours", scores)
    if args.senko:
        found = zip(by_senko(args.senko, [case for cases in sets.values() for case in cases]), words, strict=True)
        for title, cases in sets.items():
            pairs = zip(cases, found, strict=False)
            show(
                f"{title}, senko",
                [score(case, turns, [nearest(x, turns) for x in own]) for case, (turns, own) in pairs],
            )


def cost(model: aligner.Aligner, case: Case, minutes: float) -> None:
    repeats = max(1, round(60 * minutes * RATE / len(case.samples)))
    samples, text = np.tile(case.samples, repeats), "\n".join([case.text or ""] * repeats)
    is_gpu = model.device.type == "cuda"
    model.align(samples if is_gpu else samples[: 10 * RATE], diarize=True)
    for title, transcript in (("with its text", text), ("with no text", None)):
        seconds = []
        for diarize in (False, True):
            began = time.process_time()
            clock_s, _ = timed(lambda: model.align(samples, transcript, diarize=diarize), 3 if is_gpu else 1)  # noqa: B023
            seconds.append(clock_s if is_gpu else time.process_time() - began)
        unit = "s" if is_gpu else "s of CPU time"
        length = f"{len(samples) / RATE / 60:.1f} minutes"
        print(f"{length} {title}: {seconds[0]:.2f} {unit}, and {seconds[1]:.2f} with speakers")


def main() -> None:
    parser = model_parser(__doc__)
    parser.add_argument("kind", choices=("real", "made-up", "cost"))
    parser.add_argument("data", type=Path)
    parser.add_argument("--folders", nargs="+", default=["calls", "meetings"])
    parser.add_argument("--conversations", type=int, default=24)
    parser.add_argument("--minutes", type=float, default=1)
    parser.add_argument("--senko", metavar="PYTHON")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="for the results")
    args = parser.parse_args()
    print_machine()
    model, rng, train = load(args), np.random.default_rng(1), args.data / "train"
    if args.kind == "real":
        compare(model, {name: list(real(args.data / name)) for name in args.folders}, args)
    elif args.kind == "made-up":
        cases = [made_up(train, 1 + number % 8, 60 * args.minutes, rng) for number in range(args.conversations)]
        compare(model, {"made-up": cases}, args)
    else:
        cost(model, made_up(train, 8, 60 * min(args.minutes, 10) / 8, rng), args.minutes)


if __name__ == "__main__":
    main()
