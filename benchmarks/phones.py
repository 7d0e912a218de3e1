"""How near phones are to reference times, beside PocketSphinx, and what they add to the time.

    python benchmarks/phones.py accuracy DATA [--sets timit ...] [--save FOLDER]
    python benchmarks/phones.py speed AUDIO|FOLDER [--dictionary FILE|own] [--repeats N]
    python benchmarks/phones.py guesses DICTIONARY [--language CODE]

`accuracy` needs the extra `phones`, and the package pocketsphinx for the peer's row. `speed` takes a recording with its
.txt, or a folder whose clips it joins. With `--dictionary own`, the folder's .phones.tsv files make the dictionary.
`guesses` takes 500 words out of a dictionary with a word and its phones on each line, and has them guessed from the
rest and from parts of it, with the extra and without.
"""

import random
import re
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from common import against, load, model_parser, print_machine, recordings, samples_of, scored, timed
from word_errors import compared

import aligner
from aligner.engine.phones import g2p
from aligner.engine.phones.dictionary import read_dictionary
from aligner.jobs.evaluation.labels import phones_beside
from aligner.jobs.evaluation.phones import ByWord, by_word, compare_phones, phone_figures
from aligner.jobs.evaluation.references import read_timed_words

RATE = 16_000
SETS = {"timit": "en", "timit-noise": "en", "german": "de", "fieldwork": None}


def reference(audio: Path) -> ByWord:
    table = audio.with_suffix(".words.tsv")
    return by_word(phones_beside(table), read_timed_words(table))


def write_dictionary(clips: list[Path], path: Path) -> Path:
    """Each word with the phones that the references give it."""
    entries = {
        f"{word[2].strip('.,;:!?')}\t{' '.join(phone[2] for phone in phones)}\n"
        for audio in clips
        for word, phones in zip(read_timed_words(audio.with_suffix(".words.tsv")), reference(audio), strict=True)
    }
    path.write_text("".join(sorted(entries)), "utf-8")
    return path


def sounds(clips: list[Path], noisy: bool) -> list[np.ndarray]:
    """The noise is white, and 10 dB under the clip's mean power."""
    rng, clean = np.random.default_rng(0), [samples_of(audio) for audio in clips]
    return [x + noisy * 10**-0.5 * x.std() * rng.standard_normal(len(x), np.float32) for x in clean]


def pocketsphinx(clips: list[Path], audio: list[np.ndarray]) -> Iterator[ByWord]:
    """A sentence that it cannot align, as for a word that its dictionary lacks, has no phones."""
    from pocketsphinx import Decoder

    decoder = Decoder(samprate=RATE, bestpath=False, lm=None, loglevel="FATAL")
    for path, samples in zip(clips, audio, strict=True):
        data = (samples.clip(-1, 1) * 32767).astype("<i2").tobytes()
        text = " ".join(word.strip('.,;:!?"').lower() for word in path.with_suffix(".txt").read_text().split())
        try:
            for prepare in (lambda text=text: decoder.set_align_text(text), decoder.set_alignment):
                prepare()
                decoder.start_utt()
                decoder.process_raw(data, full_utt=True)
                decoder.end_utt()
            yield [
                [(phone.start / 100, (phone.start + phone.duration) / 100, phone.name) for phone in word]
                for word in decoder.get_alignment()
                if word.name[0] not in "<["
            ]
        except RuntimeError:
            yield []


def print_row(title: str, clips: list[Path], found: Any) -> None:
    figures = phone_figures([compare_phones(reference(audio), own) for audio, own in zip(clips, found, strict=True)])
    print(f"{title}:", *(f"{name}={value:g}" for name, value in figures.items()), flush=True)


def accuracy(model: aligner.Aligner, data: Path, sets: list[str], save: Path | None, scratch: Path) -> None:
    for name in sets:
        clips, options = recordings(data / name.removesuffix("-noise")), {"language": SETS[name], "phones": True}
        if name == "fieldwork":
            options["dictionary"] = write_dictionary(clips, scratch / "own.dict")
        audio = sounds(clips, name.endswith("-noise"))
        items = zip(audio, (path.with_suffix(".txt") for path in clips), strict=True)
        results = list(model.align_many(items, sample_rate=RATE, **options))
        print_row(name, clips, [[[(x.start, x.end, x.text) for x in w.phones] for w in one.words] for one in results])
        print("  words:", scored(list(map(against, clips, results))), flush=True)
        for path, result in zip(clips, results, strict=True) if save else ():
            (save / name).mkdir(parents=True, exist_ok=True)
            result.save(save / name / f"{path.stem}.json")
        if SETS[name] == "en":
            print_row("  PocketSphinx", clips, pocketsphinx(clips, audio))


def speed(model: aligner.Aligner, source: Path, dictionary: Any, repeats: int, scratch: Path) -> None:
    """The first run with phones also reads the dictionary, or works out each word's pronunciations."""
    clips = recordings(source) if source.is_dir() else [source]
    audio = np.concatenate([samples_of(path) for path in clips])
    text = "\n".join(path.with_suffix(".txt").read_text("utf-8").strip() for path in clips)
    dictionary = write_dictionary(clips, scratch / "own.dict") if dictionary == "own" else dictionary
    wanted = {"words": {}, "phones": {"phones": True, "dictionary": dictionary}}
    seconds: dict[str, list[tuple[float, float]]] = {name: [] for name in wanted}
    for _ in range(repeats + 1):
        for name, options in wanted.items():
            before = time.process_time()
            wall_s, result = timed(lambda options=options: model.align(audio, text, sample_rate=RATE, **options))
            seconds[name].append((wall_s, time.process_time() - before))
    print(f"{len(audio) / RATE / 60:.1f} min, {sum(len(word.phones) for word in result.words):,} phones")
    for kind, title in enumerate(("wall", "CPU")):
        words, phones = (statistics.median(run[kind] for run in seconds[name][1:]) for name in wanted)
        first = seconds["phones"][0][kind]
        print(
            f"{title}: words {words:.3f} s, with phones {phones:.3f} s ({phones / words - 1:+.0%}); first {first:.3f} s"
        )


def guesses(source: Path, language: str, scratch: Path) -> None:
    """A guess is right if it is one of the word's entries, stress aside. The likeliest counts, as no sound is heard."""
    lines: dict[str, list[str]] = {}
    for line in source.read_text("utf-8").splitlines():
        if (word := re.sub(r"\(\d+\)$", "", line.split()[0])).isalpha():
            lines.setdefault(word, []).append(line)
    words = random.Random(0).sample(sorted(lines), len(lines))
    asked, rest = words[:500], words[500:]
    wanted = read_dictionary(str(source)).pronounce(asked, language)
    for size in (100, 300, 3000, len(rest)):
        for has_extra in (True, False):
            path = scratch / f"{size}-{has_extra}.dict"
            path.write_text("\n".join(line for word in rest[:size] for line in lines[word]), "utf-8")
            dictionary, before = read_dictionary(str(path)), time.process_time()
            with mock.patch.object(g2p, "is_installed", return_value=has_extra):
                found = dictionary.pronounce(asked, language)
            seconds = time.process_time() - before
            errors = [
                min((edits(own[0].symbols, entry.symbols), len(entry.symbols)) for entry in entries)
                for own, entries in zip(found, wanted, strict=True)
                if own
            ]
            wrong, n_phones = np.array(errors).reshape(-1, 2).T
            print(f"{size} words, {'with' if has_extra else 'without'} the extra: {len(errors) / 5:g}% guessed", end="")
            if errors:
                print(
                    f", {(wrong == 0).mean():.0%} of those right, phone errors {wrong.sum() / n_phones.sum():.1%}",
                    end="",
                )
            print(f", CPU {seconds:.1f} s", flush=True)


def edits(ours: tuple[str, ...], theirs: tuple[str, ...]) -> int:
    return compared(*([phone.rstrip("012") for phone in phones] for phones in (ours, theirs)))[0]


def main() -> None:
    parser = model_parser(__doc__)
    parser.add_argument("mode", choices=("accuracy", "speed", "guesses"))
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--save", type=Path)
    parser.add_argument("--dictionary")
    parser.add_argument("--language", default="en")
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        if args.mode == "guesses":
            guesses(args.data, args.language, Path(scratch))
        elif args.mode == "speed":
            speed(load(args), args.data, args.dictionary, args.repeats, Path(scratch))
        else:
            accuracy(load(args), args.data, args.sets, args.save, Path(scratch))


if __name__ == "__main__":
    main()
