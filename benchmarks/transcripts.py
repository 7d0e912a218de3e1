"""Long recordings and imperfect transcripts: `python benchmarks/transcripts.py PART FOLDER...`.

cases     every recording in the folders against its .words.tsv, as a whole and in its first and last tenths
replaced  each folder's clean.flac, with one word in twenty swapped for another word of its text
songs     as cases, and again without the sung vowels
real      the share of words timed, where there are no reference times
book      the folder's clean.flac against its own text, and against that text inside 200,000 words
"""

from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from common import against, load, model_parser, print_machine, recordings, scored, timed

import aligner
from aligner.engine.matching import match
from aligner.engine.transcription.transcriber import Transcriber
from aligner.jobs.evaluation.references import read_timed_words
from aligner.jobs.evaluation.score import Comparison


def rows_of(one: Comparison, rows: np.ndarray | slice) -> Comparison:
    return Comparison(one.wanted[rows], one.found[rows])


def overlap_s(spans: np.ndarray, result: aligner.Alignment) -> float:
    reported = np.array([(part.start, part.end) for part in result.untranscribed]).reshape(-1, 1, 2)
    return float(
        np.nansum((np.minimum(spans[:, 1], reported[..., 1]) - np.maximum(spans[:, 0], reported[..., 0])).clip(0))
    )


def align_counting(model: aligner.Aligner, path: Path) -> tuple[aligner.Alignment, int, int]:
    """The result, the number of windows that were sent to be transcribed, and the number of all windows."""
    with (
        patch.object(match, "compute_emissions", wraps=match.compute_emissions) as reading,
        patch.object(Transcriber, "transcribe", autospec=True, side_effect=Transcriber.transcribe) as transcribing,
    ):
        result = model.align(path, path.with_suffix(".txt"))
    return result, sum(len(call.args[1]) for call in transcribing.call_args_list), len(reading.call_args.args[0])


def words_off_ms(one: Comparison) -> np.ndarray:
    """For each spoken word, the error of its worse end; NaN where the result has no time."""
    return one.errors_ms.reshape(-1, 2).max(1)


def only_aligned(result: aligner.Alignment) -> aligner.Alignment:
    """With no times for the words of any other status."""
    words = [word if word.status == "aligned" else replace(word, start=None, end=None) for word in result.words]
    return replace(result, words=tuple(words))


def cases(model: aligner.Aligner, folders: list[Path]) -> None:
    for path in (path for folder in folders for path in recordings(folder)):
        result, n_transcribed, n_windows = align_counting(model, path)
        one, listed = against(path, result), path.with_suffix(".untranscribed.tsv")
        left_out = np.array(listed.read_text().split() if listed.exists() else [], float)
        line = f"{path.parent.name}/{path.stem}: {result.verdict} {scored([one])}"
        if len(off_ms := words_off_ms(one)):
            line += f" words_within_200_pct={100 * (off_ms <= 200.01).mean():.1f}"
        line += f" aligned_over_500={(words_off_ms(against(path, only_aligned(result))) > 500.01).sum()}"
        line += f" windows_transcribed={n_transcribed}/{n_windows}"
        if len(spans := left_out.reshape(-1, 2)):
            line += f" untranscribed_found_pct={100 * overlap_s(spans, result) / np.diff(spans).sum():.1f}"
        print(
            line, f"untranscribed={len(result.untranscribed)} false_s={overlap_s(one.wanted, result):.1f}", flush=True
        )
        if (tenth := len(one.wanted) // 10) > 100:
            print("  first tenth:", scored([rows_of(one, slice(tenth))]))
            print("  last tenth:", scored([rows_of(one, slice(-tenth, None))]), flush=True)


def replaced(model: aligner.Aligner, folders: list[Path]) -> None:
    wrong, flagged = [], []
    for seed, folder in enumerate(folders):
        rng, lines = (
            np.random.default_rng(seed),
            [line.split() for line in (folder / "clean.txt").read_text().splitlines()],
        )
        words = [word for line in lines for word in line]
        bare = [word.lower().strip('.,;:?!"') for word in words]
        chosen = set(rng.choice(len(words), len(words) // 20, replace=False).tolist())
        for i in chosen:
            words[i] = str(rng.choice([other for other in bare if other != bare[i]]))
        supply = iter(words)
        result = model.align(folder / "clean.flac", "\n".join(" ".join(next(supply) for _ in line) for line in lines))
        wrong += [len(result.text[: word.char_start + 1].split()) - 1 in chosen for word in result.words]
        flagged += [word.status != "aligned" for word in result.words]
    is_wrong, marks = np.array(wrong), np.array(flagged)
    caught, false = 100 * marks[is_wrong].mean(), 100 * marks[~is_wrong].mean()
    print(f"status not aligned: {caught:.1f}% of {is_wrong.sum()} replaced words,", end=" ")
    print(f"{false:.1f}% of {(~is_wrong).sum()} right ones")


def songs(model: aligner.Aligner, folders: list[Path]) -> None:
    for path in (path for folder in folders for path in recordings(folder)):
        one = against(path, model.align(path, path.with_suffix(".txt")))
        worded = np.array(
            [row[2] not in ("ah", "oh", "ooh") for row in read_timed_words(path.with_suffix(".words.tsv"))]
        )
        print(f"{path.stem}, all words: {scored([one])}\n{path.stem}, no sung vowels: {scored([rows_of(one, worded)])}")


def real(model: aligner.Aligner, folders: list[Path]) -> None:
    for path in (path for folder in folders for path in recordings(folder)):
        result = model.align(path, path.with_suffix(".txt"))
        n_timed, first = sum(word.start is not None for word in result.words), result.words[0]
        print(
            f"{path.name}: {result.language} {result.verdict}, {n_timed} of {len(result.words)} timed; {first}",
            flush=True,
        )


def book(model: aligner.Aligner, folders: list[Path]) -> None:
    """The rest of the book is drawn from the chapter's own pairs of words, so it is full of near matches."""
    audio, chapter = folders[0] / "clean.flac", (folders[0] / "clean.txt").read_text()
    words, rng = chapter.split(), np.random.default_rng(0)
    starts = rng.integers(len(words) - 1, size=((200_000 - len(words)) // 12 + 1, 6))
    lines = [" ".join(f"{words[i]} {words[i + 1]}" for i in line) + "\n" for line in starts]
    before, after = "".join(lines[: len(lines) // 2]), "".join(lines[len(lines) // 2 :])
    model.align(Path(__file__).parents[1] / "samples/orchard.opus", "the orchard")  # compiles
    own_s, own = timed(lambda: model.align(audio, chapter))
    book_s, whole = timed(lambda: model.align(audio, before + chapter + after))
    inside = [word for word in whole.words if 0 <= word.char_start - len(before) < len(chapter)]
    same = sum((a.start, a.end) == (b.start, b.end) for a, b in zip(own.words, inside, strict=True))
    stray = sum(word.start is not None for word in whole.words) - sum(word.start is not None for word in inside)
    print(
        f"{own.duration / 60:.1f} min: {own_s:.1f} s alone,",
        f"{book_s:.1f} s in {len(whole.words):,} words ({book_s / own_s:.2f}x)",
    )
    print(f"{whole.verdict}; {same} of {len(inside)} words have the same times; {stray} other words are timed")


def main() -> None:
    parts = {part.__name__: part for part in (cases, replaced, songs, real, book)}
    parser = model_parser(__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--timing", default="calibrated")
    args = parser.parse_args()
    print_machine()
    parts[args.part](load(args, timing=args.timing), args.folders)


if __name__ == "__main__":
    main()
