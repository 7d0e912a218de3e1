"""Whether `align clips --spell-numerals` writes what was said: `python benchmarks/numerals.py FOLDER...`.

In each English text, every run of number words that is one reading of a number becomes digits, and is spelt out again.
Only numbers that can be read in several ways count. The peer takes the plainest reading, as a text normaliser does.
"""

import re
from collections import Counter
from pathlib import Path

from common import model_parser, recordings, samples_of

from aligner.jobs.clips.numerals import NUMERAL, readings_of
from aligner.jobs.clips.speller import Speller


def plain(text: str) -> str:
    return " ".join(re.findall(r"[\w']+", text.lower()))


def main() -> None:
    parser = model_parser(__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    args = parser.parse_args()
    speller, counts = Speller({"model": args.model, "device": args.device}), Counter[str]()
    ways = {str(n): readings_of(NUMERAL.match(str(n)), "en") for n in range(2100, 2, -1)}
    numbers = {plain(way): digits for digits, own in ways.items() if len(own) > 1 for way in own}
    said = re.compile(rf"\b({'|'.join(sorted(numbers, key=len, reverse=True))})\b")
    for path in (path for folder in args.folders for path in recordings(folder)):
        text = plain(path.with_suffix(".txt").read_text())
        for found in said.finditer(text):
            digits = numbers[found[0]]
            typed = text[: found.start()] + digits + text[found.end() :]
            clip = speller.spelt({"text": typed, "language": "en", "words": []}, samples_of(path), 16_000)
            outcome = "left out" if "reason" in clip else "right" if plain(clip["text"]) == text else "wrong"
            counts.update([outcome, *["right by the plainest reading"] * (plain(ways[digits][0]) == found[0])])
            if outcome != "right":
                print(f"{path.stem}: {outcome}: {found[0]}: {clip['text']}", flush=True)
    print(dict(counts))


if __name__ == "__main__":
    main()
