"""Move each number of the policy both ways on development data: `python benchmarks/sweep.py DATA [NAME...]`.

The cases are built from the speakers held out of DATA/train, from DATA/french and from DATA/songs. For each value it
prints the faults: spoken words with no time or in the wrong place, and unspoken words with a time. Numbers of the
coarse path are judged by that path alone, which is quick. The others are judged by the final result, with the mean
error, the right words that are `uncertain`, and the wrong ones that are `aligned`.

`--descend` keeps each change that gives fewer faults.
"""

import hashlib
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from common import model_parser, read_clips
from hard_cases import RATE, build, sound

import aligner
from aligner import pipeline
from aligner.api import load_pipeline
from aligner.engine.model import windows
from aligner.engine.policy import Policy
from aligner.engine.timing import timer
from aligner.engine.timing.tables import PlacedWords, TimedWords
from aligner.engine.transcription import transcriber
from aligner.jobs.training import sounds
from aligner.jobs.training.clips import Clip

HELD_OUT = ("mfa-8226-", "sphinx-1462-", "sphinx-2277-", "sphinx-777-")
COARSE = "temperature misread unsounded unwritten untranscribed bonus onset leap_inside leap_sentence "
COARSE += "doubt_gain unclear leniency strictness"
FINE = "plain_gain lead reach firm_slack loose_slack gain_weight most_for most_against hopeless"
Case = tuple[str, str, list[Clip]]  # its kind, its language and its parts; words that nobody says have NaN times


def cases(data: Path) -> list[Case]:
    rng, english, french = np.random.default_rng(0), read_clips(data / "train", HELD_OUT), read_clips(data / "french")

    def some(source: list[Clip], n: int, longest_s: float = 7) -> list[Clip]:
        pieces = [piece for clip in source for piece in clip.pieces(longest_s) if len(piece.words) > 3]
        return [pieces[i] for i in rng.permutation(len(pieces))[:n]]

    def unspoken(clips: list[Clip]) -> list[Clip]:
        return [replace(clip, samples=clip.samples[:0], times=clip.times * np.nan) for clip in clips]

    def degraded(clip: Clip, slower: float) -> Clip:
        samples = sounds.reverberant(sounds.drawn_out(clip.samples, slower) if slower > 1 else clip.samples, rng)
        other = 0.6 * sounds.music(len(samples), rng) if slower > 1 else sounds.noise(len(samples), rng)
        return replace(clip, samples=samples + other * samples.std(), times=clip.times * slower)

    def word(clip: Clip) -> Clip:
        i = int(np.abs(np.diff(clip.times)[:, 0] - rng.uniform(0.25, 0.5)).argmin())
        return clip.part(i, i + 1, margin_s=0.0)

    def misworded(clip: Clip) -> Clip:
        """One word is swapped for another, which is marked by a capital."""
        words = [text.lower() for text in clip.words]
        words[rng.integers(len(words))] = word(some(english, 1)[0]).words[0].capitalize()
        return replace(clip, words=tuple(words))

    def hush() -> Clip:
        return sound(rng.normal(0, 1e-3, int(RATE * rng.uniform(0.15, 0.9))))

    hard = build(english, [french, some(french, 99)], rng)
    made = [(name, "en", hard[name][:12]) for name in ("languages", "retake", "speakers")]
    made += [("french", "fr", [clip]) for clip in french] + [("song", "es", read_clips(data / "songs"))]
    made += [("swapped", "en", [misworded(clip) for clip in some(english, 12, 5)])]
    for language, source in (("en", english), ("fr", french)):
        a = some(source, 16, 5)
        made += [
            (
                "imperfect",
                language,
                [
                    a[0],
                    sound(a[1].samples),
                    a[2],
                    *unspoken(a[3:6]),
                    a[6],
                    *unspoken(a[7:8]),
                    sound(a[8].samples),
                    a[9],
                ],
            )
        ]
        made += [("wrong text", language, [sound(clip.samples) for clip in a[:5]] + unspoken(a[5:]))]
        made += [("wrong text", language, [sound(a[i].samples), *unspoken([a[i + 1]])]) for i in range(0, 8, 2)]
        made += [("noisy", language, [degraded(clip, [1, 2.4][i % 2])]) for i, clip in enumerate(some(source, 12, 9))]
        made += [("one word", language, [hush(), word(clip), hush()]) for clip in some(source, 6)]
        made += [
            ("repeats", language, [x for _ in range(10) for x in (one, hush())]) for one in map(word, some(source, 5))
        ]
    return made


def judge(model: aligner.Aligner, made: list[Case], slack_s: float) -> tuple[Counter[str], str]:
    faults, flags, errors = Counter[str](), Counter[str](), []
    for kind, language, parts in made:
        offsets = np.cumsum([0, *(part.duration_s for part in parts)])
        wanted = np.concatenate([part.times + offset for part, offset in zip(parts, offsets, strict=False)])
        text = "\n".join(" ".join(part.words) for part in parts if part.words)
        result = model.align(
            np.concatenate([part.samples for part in parts]).astype(np.float32), text, language=language
        )
        for word, (start, end) in zip(result.words, wanted, strict=True):
            if word.start is None or np.isnan(start):
                right = word.start is None and np.isnan(start)
            elif slack_s:
                right = start - slack_s <= (word.start + word.end) / 2 <= end + slack_s
            else:
                right = (off_s := np.abs([word.start - start, word.end - end])).max() <= 0.2
                errors += off_s.clip(max=0.5).tolist()
            faults[kind] += not right
            right = right and not (kind == "swapped" and word.text.istitle())
            flags[f"{'right' if right else 'wrong'} {word.status}"] += 1
    if slack_s:
        return faults, ""
    statuses = ", ".join(f"{flags[name]} {name}" for name in ("right uncertain", "wrong aligned"))
    return faults, f"{1000 * np.mean(errors):.1f} ms, {statuses}"


def remembered(owner: Any, name: str, key: Callable[..., list[Any]]) -> Any:
    """A patch after which the function runs once for each key."""
    function, known = getattr(owner, name), {}

    def call(*args: Any) -> Any:
        digest = hashlib.md5(b"".join(np.asarray(part).tobytes() for part in key(*args))).digest()
        return known[digest] if digest in known else known.setdefault(digest, function(*args))

    return patch.object(owner, name, call)


def on_the_coarse_path(_: Any, __: Any, ___: Any, placed: PlacedWords, *rest: Any) -> TimedWords:
    times = (placed.letters + np.array([0, 1])) * windows.FRAME_S
    sure = np.ones(len(placed))
    return TimedWords(
        **vars(placed), times=times, confidence=sure, by_decoder=sure, heard=np.full(len(placed), None), scores={}
    )


def main() -> None:
    parser = model_parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=f"{COARSE} {FINE}".split())
    parser.add_argument("--descend", action="store_true")
    args = parser.parse_args()
    loaded = load_pipeline(args.model, "cpu", calibration=args.calibration)
    made, policy, seen = cases(args.data), Policy(), {}
    head = loaded.timer.calibration.letters

    def sample(tensor: Any) -> np.ndarray:
        return tensor.flatten()[::97].numpy()

    def report(policy: Policy, coarse: bool, title: str) -> int:
        if (policy, coarse) not in seen:
            model = aligner.Aligner.of(replace(loaded, policy=policy))
            with patch.object(pipeline, "time_words", on_the_coarse_path if coarse else timer.time_words):
                faults, rest = judge(model, made, 0.1 * coarse)
            print(f"{title:24} {faults.total():4} faults", dict(+faults), rest, flush=True)
            seen[policy, coarse] = faults.total()
        return seen[policy, coarse]

    with ExitStack() as patches:
        for one in (
            remembered(windows, "log_mels", lambda parts, *_: [part[::97] for part in parts]),
            remembered(windows, "encode", lambda _, mels, padding: [sample(mels.values), padding]),
            remembered(head, "forward", lambda encoded, _: [sample(encoded)]),
            remembered(transcriber.Transcriber, "_once", lambda self, some, *_: [some.frames, self.emissions.speech]),
        ):
            patches.enter_context(one)
        for name in args.names:
            coarse, value = name in COARSE.split(), getattr(policy, name)
            fewest = report(policy, coarse, "the policy")
            for other in (
                (value - 1, value + 1) if isinstance(value, int) else (round(0.7 * value, 2), round(1.4 * value, 2))
            ):
                n_faults = report(tried := replace(policy, **{name: other}), coarse, f"{name}={other}")
                if args.descend and n_faults < fewest:
                    policy, fewest = tried, n_faults
    print(policy)


if __name__ == "__main__":
    main()
