"""How well a batch's `keep` tells wrong transcripts from right ones: `python benchmarks/keeping.py FOLDER [PREFIX...]`.

Each clip in FOLDER whose name starts with a PREFIX is aligned with its own text, and with one word replaced, added or
left out at a random place. New words are drawn from the folder's running text, so most are short and common.
"""

import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from common import load, model_parser, recordings, samples_of

from aligner.formats.results.training import is_fit_to_train_on

KINDS = ("clean", "replaced", "added", "left out")


def plain(word: str) -> str:
    return "".join(filter(str.isalnum, word)).lower()


def texts_of(words: list[str], others: list[str], rng: random.Random) -> Iterator[str]:
    """Yield a text for each of KINDS."""
    yield " ".join(words)
    at = rng.randrange(len(words))
    while plain(other := rng.choice(others)) == plain(words[at]):
        pass
    yield " ".join([*words[:at], other, *words[at + 1 :]])
    at = rng.randrange(len(words) + 1)
    yield " ".join([*words[:at], rng.choice(others), *words[at:]])
    at = rng.randrange(len(words))
    yield " ".join([*words[:at], *words[at + 1 :]])


def main() -> None:
    parser = model_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("prefixes", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    model, clips = load(args), {path: path.with_suffix(".txt").read_text().split() for path in recordings(args.folder)}
    others = [plain(word) for words in clips.values() for word in words if word.isalpha()]
    chosen = [path for path in clips if path.name.startswith(tuple(args.prefixes or [""])) and len(clips[path]) > 1]
    kept = Counter[str]()
    for path in chosen:
        texts, samples = texts_of(clips[path], others, random.Random(f"{args.seed} {path.name}")), samples_of(path)
        results = model.align_many((samples, text) for text in texts)
        kept.update(kind for kind, result in zip(KINDS, results, strict=True) if is_fit_to_train_on(result))
    n_words = sum(len(clips[path]) for path in chosen)
    print(f"{len(chosen)} clips, {n_words:,} words; clean and kept: {kept['clean'] / len(chosen):.1%}")
    for kind in KINDS[1:]:
        print(f"a word {kind}, and rejected: {1 - kept[kind] / len(chosen):.1%}")
    print(f"all three: {1 - (kept.total() - kept['clean']) / (3 * len(chosen)):.1%}")


if __name__ == "__main__":
    main()
