"""`align sync` beside ffsubsync: `python benchmarks/sync.py FILM... [--hard CLIPS] [--hour CLIPS]`.

A FILM is a folder with film.flac, right.srt, and other .srt files that hold the same cues at wrong times. Each is also
given the other films' subtitles, which must be refused.

--hard   makes a film for each seed from the timed CLIPS, with music 3 dB under all the speech. The subtitles are timed
         loosely, for 25 frames a second against 23.976, and for another cut that differs in six places: two breaks,
         two scenes that the film lacks, and two that the subtitles lack.
--hour   times syncing and aligning an hour of the CLIPS.

ffsubsync is run both plain and with --split-penalty, and the better of its two results counts.
"""

import random
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, permutations
from pathlib import Path

import numpy as np
import soundfile
from common import model_parser, pipeline_of, print_machine, read_clips

import aligner
from aligner.base.timestamps import format_time
from aligner.engine.request import open_request
from aligner.jobs.training.clips import Clip
from aligner.pipeline import Pipeline
from aligner.tasks.sync.file import open_subtitles
from aligner.tasks.sync.run import sync
from aligner.tasks.sync.soundtrack import read_soundtrack

RATE = 16_000
Cue = tuple[float, float, str]


def music(n_samples: int, rng: np.random.Generator) -> np.ndarray:
    """Held chords, a tune with vibrato and a drum, at unit loudness."""
    t, beats = np.arange(RATE // 2) / RATE, []
    for root in rng.choice([0, 2, 5, 7, 9], n_samples // (2 * RATE) + 1).repeat(4):
        pitches = 131 * 2 ** ((root + np.array([0, 4, 7, 12 + rng.choice([0, 2, 4, 7, 9])])) / 12)
        phases = 2 * np.pi * pitches[:, None] * t + np.outer([0, 0, 0, 0.6], np.sin(2 * np.pi * 6 * t))
        notes = sum(np.sin(k * phases) / k for k in range(1, 7)).T @ [1, 1, 1, 2]
        beats.append(notes * np.minimum(1, 40 * t) * np.exp(-t) + rng.normal(0, 3, len(t)) * np.exp(-30 * t))
    sound = np.concatenate(beats)[:n_samples]
    return sound / sound.std()


def cues_of(clip: Clip, at_s: float, pick: random.Random) -> list[Cue]:
    """Of up to about 12 words. They start within 0.1 s of their speech, and stay for up to 0.6 s after it."""
    parts = np.array_split(np.arange(len(clip.words)), max(1, round(len(clip.words) / 9)))
    starts = [max(0, at_s + clip.times[part[0], 0] + pick.uniform(-0.1, 0.1)) for part in parts]
    ends = [*(start - 0.08 for start in starts[1:]), at_s + clip.times[-1, 1] + pick.uniform(0, 0.6)]
    return [(a, b, " ".join(clip.words[k] for k in part)) for a, b, part in zip(starts, ends, parts, strict=True)]


def write_srt(path: Path, cues: list[Cue]) -> None:
    ends = np.minimum([end for _, end, _ in cues], [start - 0.04 for start, *_ in cues[1:]] + [np.inf])
    blocks = (
        f"{format_time(a, point=',')} --> {format_time(b, point=',')}\n{text}\n\n"
        for (a, _, text), b in zip(cues, ends, strict=True)
    )
    path.write_text("".join(f"{number}\n{block}" for number, block in enumerate(blocks, 1)), "utf-8")


def make_hard(clips: list[Clip], out: Path, seed: int, seconds: float = 300) -> Path:
    """right.srt lacks the cues of the scenes that the film lacks. In the other files, those start with "-"."""
    pick, rng = random.Random(seed), np.random.default_rng(seed)
    unique = list({clip.words: clip for clip in clips}.values())
    stream = cycle(pick.sample(unique, len(unique)))
    sound, right, wrong, film_s, other_s = [], [], [], 0.0, 12.0

    def add(in_film: bool, in_subtitles: bool) -> None:
        nonlocal film_s, other_s
        clip, gap_s = next(stream), pick.choice([0.1, 0.1, 0.1, 0.5, 0.5, 1.5, 4, 8]) * pick.uniform(0.7, 1.3)
        samples = np.append(np.zeros(round(gap_s * RATE)), clip.samples * 0.05 / clip.samples.std())
        if in_subtitles:
            cues = cues_of(clip, gap_s, pick)
            wrong.extend((a + other_s, b + other_s, "-" * (not in_film) + text) for a, b, text in cues)
            right.extend((a + film_s, b + film_s, text) for a, b, text in cues if in_film)
            other_s += len(samples) / RATE
        if in_film:
            sound.append(samples)
            film_s += len(samples) / RATE

    for part, cut in enumerate([*pick.sample(["break", "removed", "added"] * 2, 6), None], 1):
        while film_s < part * seconds / 7:
            add(True, True)
        if cut == "break":
            other_s += pick.uniform(3, 40)
        elif cut:
            for _ in range(2):
                add(cut == "added", cut == "removed")
    speech = np.concatenate(sound)
    out.mkdir(parents=True, exist_ok=True)
    soundfile.write(out / "film.flac", (speech + 0.05 * 10 ** (-3 / 20) * music(len(speech), rng)).clip(-1, 1), RATE)
    write_srt(out / "right.srt", right)
    wordings: dict[str, Callable[[str], str]] = {
        "verbatim": lambda word: word,
        "condensed": lambda word: word * (pick.random() > 1 / 3),
        "translated": lambda word: "".join(pick.choices(["ka", "lo", "mi", "ru", "te", "vo"], k=pick.randint(1, 3))),
    }
    for name, reword in wordings.items():
        texts = [
            "-" * (text[0] == "-") + (" ".join(map(reword, text.split())).strip("- ") or "So") for *_, text in wrong
        ]
        times = np.array([cue[:2] for cue in wrong]) * 23.976 / 25
        write_srt(out / f"{name}-cuts.srt", [(a, b, text) for (a, b), text in zip(times, texts, strict=True)])
    return out


def starts_of(text: str) -> np.ndarray:
    stamps = re.findall(r"(\d+):(\d\d):(\d\d),(\d{3}) -->", text)
    return np.array(stamps, float).reshape(-1, 4) @ (3600, 60, 1, 0.001)


def errors_of(synced: str, wrong: Path) -> np.ndarray:
    """In seconds, for each cue that the film has. If any cue is lost, all count as wrong."""
    right, found = starts_of((wrong.parent / "right.srt").read_text("utf-8")), starts_of(synced)
    in_film = np.array([first != "-" for first in re.findall(r"-->.*\n(.)", wrong.read_text("utf-8"))])
    return abs(found[in_film] - right) if len(found) == len(in_film) else np.full(len(right), np.inf)


def ffsubsync(program: str, subtitles: Path, scratch: Path, *options: str) -> np.ndarray:
    (out := scratch / "peer.srt").unlink(missing_ok=True)
    command = [program, subtitles.parent / "film.flac", "-i", subtitles, "-o", out, "--max-offset-seconds", "120"]
    subprocess.run([*command, *options], capture_output=True, check=False)
    return errors_of(out.read_text("utf-8") if out.exists() else "", subtitles)


def compare(model: Pipeline, films: list[Path], program: str, scratch: Path) -> None:
    """A row for each kind of file, over all films. Each film is encoded once, as in a batch."""
    requests = {film: open_request(film / "film.flac") for film in films}
    sounds = {film: read_soundtrack(model, request) for film, request in requests.items()}

    def synced(film: Path, file: Path) -> aligner.Synced:
        return sync(model, requests[film], open_subtitles(file), sounds[film])

    print(f"{'':24}within 250 ms, % (worst film)  median, largest ms  ffsubsync: plain, split, better", flush=True)
    for name in sorted(path.name for path in films[0].glob("*.srt")):
        files = [film / name for film in films]
        ours = [errors_of(synced(file.parent, file).render(), file) for file in files]
        plain, split = ([ffsubsync(program, f, scratch, *flags) for f in files] for flags in ([], ["--split-penalty"]))
        own, *peer = (100 * np.array([(each <= 0.25).mean() for each in errors]) for errors in (ours, plain, split))
        median_ms, largest_ms = 1000 * np.quantile(np.concatenate(ours), [0.5, 1])
        figures = f"{own.mean():6.1f} ({own.min():5.1f}) {median_ms:22.0f} {largest_ms:8.0f}"
        theirs = " ".join(f"{shares.mean():6.1f}" for shares in (*peer, np.max(peer, 0)))
        print(f"{name:24}{figures} {theirs:>34}", flush=True)
    others = [(film, file) for film, other in permutations(films, 2) for file in other.glob("*.srt")]
    verdicts = [synced(film, file).verdict for film, file in others]
    print(f"another film's subtitles: {verdicts.count('mismatch')} of {len(verdicts)} refused", flush=True)


def time_an_hour(model: aligner.Aligner, clips: list[Clip], scratch: Path) -> None:
    film = make_hard(clips, scratch / "hour", 0, 3600)
    for name, work in (("sync", model.sync), ("align", partial(model.align, language="en"))):
        start, wall = time.process_time(), time.perf_counter()
        work(film / "film.flac", film / "verbatim-cuts.srt")
        print(
            f"an hour, {name}: {time.process_time() - start:.1f} CPU s, {time.perf_counter() - wall:.1f} s", flush=True
        )


def main() -> None:
    parser = model_parser(__doc__)
    parser.add_argument("films", nargs="*", type=Path, metavar="FILM")
    parser.add_argument("--hard", type=Path, metavar="CLIPS")
    parser.add_argument("--hour", type=Path, metavar="CLIPS")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--ffsubsync", default="ffsubsync", metavar="PROGRAM")
    args = parser.parse_args()
    print_machine()
    model = pipeline_of(args)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if args.films:
            compare(model, args.films, args.ffsubsync, scratch)
        if args.hard:
            clips = read_clips(args.hard)
            films = [make_hard(clips, scratch / f"hard-{seed}", seed) for seed in range(args.seeds)]
            compare(model, films, args.ffsubsync, scratch)
        if args.hour:
            time_an_hour(aligner.Aligner.of(model), read_clips(args.hour), scratch)


if __name__ == "__main__":
    main()
