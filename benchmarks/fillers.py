"""Hesitations that are found: `python benchmarks/fillers.py PATH... [--no-text]`.

A path is a recording with a .txt beside it, or a folder of them. Its "uh", "um" and "euh" are cut from the text, or
with --no-text Whisper writes its own. Each that lasts 0.18 s or more when the whole text is aligned should be reported
there, or written by Whisper. Other reports are hesitations that nobody typed, or false: in read speech all are false.
One that covers over 50 ms of a word of the whole text would cut into it.
"""

import re
from pathlib import Path

import numpy as np
from common import load, model_parser, print_machine, recordings

import aligner

FILLER = re.compile(r"(?<![\w-])(uh|um|euh)(?![\w-])", re.IGNORECASE)
SHORTEST_S, HARMFUL_S = 0.18, 0.05


def spans(items: list[aligner.Word] | tuple[aligner.Filler, ...]) -> np.ndarray:
    return np.array([(one.start, one.end) for one in items if one.start is not None]).reshape(-1, 2)


def overlaps_s(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.minimum(first[:, 1:], second[:, 1]) - np.maximum(first[:, :1], second[:, 0])


def measure(model: aligner.Aligner, path: Path, has_text: bool) -> tuple[np.ndarray, np.ndarray]:
    """Count a recording's hesitations, those found, other reports, harmful ones and minutes. Give the edges' errors."""
    text = path.with_suffix(".txt").read_text("utf-8-sig")
    result = whole = model.align(path, text)
    typed = [word for word in whole.words if FILLER.match(word.text) and whole.language in ("en", "fr")]
    if typed or not has_text:
        result = model.align(path, FILLER.sub("", text) if has_text else None)
    said, reported = spans(typed), spans(result.fillers)
    written = spans([word for word in result.words if FILLER.match(word.text)])
    long = said[np.diff(said)[:, 0].round(3) >= SHORTEST_S]
    n_found = (overlaps_s(long, np.vstack([reported, written])) > 0).any(1).sum()
    n_others = (overlaps_s(reported, said) <= 0).all(1).sum()
    n_harmful = (overlaps_s(reported, spans([word for word in whole.words if word not in typed])) > HARMFUL_S).any(1)
    rows, columns = np.nonzero(overlaps_s(long, reported) > 0)
    counts = np.array([len(long), n_found, n_others, n_harmful.sum(), result.duration / 60])
    return counts, abs(long[rows] - reported[columns]).ravel()


def main() -> None:
    parser = model_parser(__doc__)
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--no-text", action="store_true")
    args = parser.parse_args()
    print_machine()
    model = load(args)
    for path in args.paths:
        found = [measure(model, one, not args.no_text) for one in (recordings(path) if path.is_dir() else [path])]
        n_said, n_found, n_others, n_harmful, minutes = sum(counts for counts, _ in found)
        errors_ms = 1000 * np.concatenate([errors for _, errors in found])
        print(
            f"{path.name}: {n_found:.0f} of {n_said:.0f} found; {n_others:.0f} others in {minutes:.1f} minutes;",
            f"{n_harmful:.0f} on a word" + (f"; median edge {np.median(errors_ms):.0f} ms" if len(errors_ms) else ""),
            flush=True,
        )


if __name__ == "__main__":
    main()
