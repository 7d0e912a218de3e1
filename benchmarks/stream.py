"""A stream beside the offline call: `python benchmarks/stream.py sentences|scenes|memory FOLDER [--only PREFIX...]`.

FOLDER holds recordings of one sentence each, with .txt and .words.tsv. `sentences` streams each alone. `scenes` joins
them into readings with pauses, skipped lines and ad-libs. `memory` streams them over and over.

Sound is fed in pieces of 250 ms. A word's delay runs from its true end until the call that gives it returns, on a clock
that waits for each piece to be spoken and is charged the processor time of each call. Run it on one thread.
"""

import ast
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import psutil
from common import model_parser, pipeline_of, print_machine, recordings, samples_of, scored

import aligner
from aligner.jobs.evaluation.references import TimedWord, read_timed_words
from aligner.jobs.evaluation.score import compare
from aligner.pipeline import Pipeline
from aligner.tasks.stream.policy import StreamPolicy
from aligner.tasks.stream.stream import Stream

RATE, PIECE = 16_000, 4_000


@dataclass(frozen=True)
class Reading:
    """`words` are those of the text, with NaN times for the ones that nobody says."""

    samples: np.ndarray
    text: str
    words: list[TimedWord]

    def __add__(self, other: "Reading") -> "Reading":
        shift = len(self.samples) / RATE
        words = self.words + [(start + shift, end + shift, word) for start, end, word in other.words]
        return Reading(np.concatenate([self.samples, other.samples]), self.text + other.text, words)

    def skipped(self) -> "Reading":
        return Reading(self.samples[:0], self.text, [(np.nan, np.nan, word) for *_, word in self.words])

    def ad_libbed(self) -> "Reading":
        return Reading(self.samples, "", [])

    def halves(self) -> tuple["Reading", "Reading"]:
        n = len(self.words) // 2
        cut_s, texts = self.words[n][0], [word for *_, word in self.words]
        rest = [(start - cut_s, end - cut_s, word) for start, end, word in self.words[n:]]
        first, second = np.split(self.samples, [round(cut_s * RATE)])
        return Reading(first, " ".join(texts[:n]) + " ", self.words[:n]), Reading(
            second, " ".join(texts[n:]) + "\n", rest
        )


def pause(seconds: float) -> Reading:
    return Reading(np.random.default_rng(0).normal(0, 1e-3, round(seconds * RATE)).astype(np.float32), "", [])


def scenes(lines: list[Reading]) -> Iterator[tuple[str, list[Reading]]]:
    """The first lines are read. The others serve as ad-libs, and as text that is passed over."""
    read, others = lines[:6], lines[6:]
    halves = [line.halves() for line in read]
    yield "read through", read
    yield "pauses of 8 s inside lines", [part for a, b in halves for part in (a, pause(8), b)]
    yield "every other line skipped", [part for a, b in zip(read, others, strict=False) for part in (b.skipped(), a)]
    yield "half of each line skipped", [part for a, b in halves for part in (a, b.skipped())]
    yield "ad-libs between lines", [part for a, b in zip(read, others, strict=False) for part in (a, b.ad_libbed())]
    inside = zip(halves, others, strict=False)
    yield "ad-libs inside lines", [part for (a, b), other in inside for part in (a, other.halves()[0].ad_libbed(), b)]
    yield "each line said twice", [part for line in read for part in (line, line.ad_libbed())]
    yield "a leap over all other lines", [*read[:2], *(other.skipped() for other in others), *read[2:]]


def pieces(samples: np.ndarray) -> list[np.ndarray]:
    return np.split(samples, range(PIECE, len(samples), PIECE))


def follow(model: Pipeline, reading: Reading, pace: StreamPolicy) -> tuple[aligner.Alignment, np.ndarray, float]:
    """The result; for each word, the sound fed and the clock when it became final; and the processor seconds."""
    stream, given = Stream(model, reading.text, "en", RATE, pace), []
    fed_s = clock_s = busy_s = 0.0
    for piece in [*pieces(reading.samples), None]:
        start = time.process_time()
        words = stream.finish().words[len(given) :] if piece is None else stream.feed(piece)
        spent_s, fed_s = time.process_time() - start, fed_s + (0 if piece is None else len(piece) / RATE)
        clock_s, busy_s = max(clock_s, fed_s) + spent_s, busy_s + spent_s
        given += [(fed_s, clock_s)] * len(words)
    return stream.finish(), np.array(given), busy_s


def measure(model: Pipeline, title: str, readings: list[Reading], pace: StreamPolicy, offline: bool) -> None:
    comparisons, delays, busy_s = [], [], 0.0
    for reading in readings:
        result, given, spent_s = follow(model, reading, pace)
        comparisons.append(one := compare(reading.words, result))
        at = [replace(w, start=w.start and a, end=w.end and b) for w, (a, b) in zip(result.words, given, strict=True)]
        late = compare(reading.words, replace(result, words=tuple(at))).found - one.wanted[:, 1:]
        delays.append(np.nan_to_num(late[~np.isnan(one.wanted[:, 1])], nan=np.inf))
        busy_s += spent_s
    print(f"{title}\n  stream : {scored(comparisons)}")
    if offline:
        whole = [
            compare(each.words, aligner.Aligner.of(model).align(each.samples, each.text, language="en"))
            for each in readings
        ]
        print(f"  offline: {scored(whole)}")
    for name, own in zip(("of sound alone", "with processing"), np.concatenate(delays).T, strict=True):
        median, most = np.percentile(own, [50, 95], method="nearest")
        print(f"  delay {name}: median {median:.2f} s, 95% {most:.2f} s; {np.mean(own <= 1.5):.1%} within 1.5 s")
    print(
        f"  processor seconds for each of sound: {busy_s * RATE / sum(len(each.samples) for each in readings):.2f}",
        flush=True,
    )


def watch_memory(model: Pipeline, lines: list[Reading], minutes: int) -> None:
    whole = sum(lines[1:], lines[0])
    n_rounds = -(-minutes * 60 * RATE // len(whole.samples))
    stream, fed = Stream(model, whole.text * n_rounds, "en", RATE), (pieces(whole.samples) * n_rounds)
    n_words = 0
    for number, piece in enumerate(fed[: minutes * 240], 1):
        n_words += sum(word.start is not None for word in stream.feed(piece))
        if number % 240 == 0:
            print(
                f"{number // 240} min: {n_words} words, {psutil.Process().memory_info().rss / 1e6:.0f} MB", flush=True
            )


def main() -> None:
    parser = model_parser(__doc__)
    parser.add_argument("kind", choices=["sentences", "scenes", "memory"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], metavar="PREFIX", help="of the recordings' names")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth recording")
    parser.add_argument("--scene", default="", help="a part of the titles of the scenes to run")
    parser.add_argument("--minutes", type=int, default=20)
    parser.add_argument("--set", nargs="+", default=[], metavar="NAME=VALUE", help="fields of StreamPolicy")
    parser.add_argument("--no-offline", dest="offline", action="store_false")
    args = parser.parse_args()
    pace = StreamPolicy(**{name: ast.literal_eval(value) for name, value in (each.split("=") for each in args.set)})
    paths = [path for path in recordings(args.folder) if path.name.startswith(tuple(args.only))][:: args.every]
    lines = [
        Reading(
            samples_of(path),
            path.with_suffix(".txt").read_text().strip() + "\n",
            list(read_timed_words(path.with_suffix(".words.tsv"))),
        )
        for path in paths
    ]
    print_machine()
    model = pipeline_of(args)
    follow(model, lines[0], pace)  # to warm up
    if args.kind == "sentences":
        measure(model, f"{len(lines)} sentences", lines, pace, args.offline)
    elif args.kind == "memory":
        watch_memory(model, lines, args.minutes)
    else:
        distinct = list({line.text: line for line in lines}.values())
        shuffled = [distinct[i] for i in np.random.default_rng(0).permutation(len(distinct))]
        for title, parts in scenes(shuffled):
            if args.scene in title:
                measure(model, title, [sum(parts[1:], parts[0])], pace, args.offline)


if __name__ == "__main__":
    main()
