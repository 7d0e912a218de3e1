"""What a vocabulary mends, and what terms that nobody says cost.

    python benchmarks/vocabulary.py DATA [--sets held-out languages]

A word is rare if it has five letters or more and Whisper has no single token for it, in either case. Each recording is
transcribed with no vocabulary, with its own rare words and 200 others, and with those 200 alone. They are rare words
of the other training texts, drawn with a fixed seed.
"""

import random
from pathlib import Path

import regex
from common import load, model_parser, print_machine
from word_errors import Case, cases_of, compared, normalised, word_error

from aligner.engine.model.vocabulary import vocabulary_of

N_UNSAID = 200


def rare_words(text: str) -> list[str]:
    encode, words = vocabulary_of(51_865).encode, dict.fromkeys(regex.findall(r"(?<![\w'])\p{L}{5,}(?![\w'])", text))
    rare = [word for word in words if min(len(encode(f" {form}")) for form in (word.lower(), word.title())) > 1]
    return [word.lower() if word.isupper() else word for word in rare]


def unsaid_terms(data: Path, case: Case) -> list[str]:
    paths = sorted(path for folder in ("train", "languages") for path in (data / folder).glob("*.txt"))
    others = rare_words(" ".join(path.read_text("utf-8") for path in paths))
    return random.Random(0).sample([word for word in others if word.lower() not in case.text.lower()], N_UNSAID)


def missed(case: Case, text: str) -> set[tuple[int, str]]:
    """Give the rare words of the case that the text lacks, with their places."""
    said, rare = normalised(case.text, case.language), set(normalised(" ".join(rare_words(case.text)), case.language))
    found = {place for place, _ in compared(said, normalised(text, case.language))[1]}
    return {(place, word) for place, word in enumerate(said) if word in rare and place not in found}


def main() -> None:
    parser = model_parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=["held-out", "languages"])
    args = parser.parse_args()
    print_machine()
    model = load(args)
    for name in args.sets:
        cases, plain, helped, misled = cases_of(args.data, name), [], [], []
        for case in cases:
            unsaid = unsaid_terms(args.data, case)
            plain.append(model.align(case.samples).text)
            helped.append(model.align(case.samples, vocabulary=rare_words(case.text) + unsaid).text)
            misled.append(model.align(case.samples, vocabulary=unsaid).text)
        before, after = (list(map(missed, cases, texts)) for texts in (plain, helped))
        n_mended = sum(len(old - new) for old, new in zip(before, after, strict=True))
        print(f"{name}: {n_mended} of {sum(map(len, before))} missed rare words are mended")
        print("  still missed:", *(word for own in after for _, word in sorted(own)))
        for title, texts in (("no vocabulary", plain), ("rare and unsaid terms", helped), ("unsaid terms", misled)):
            print(f"  word error with {title}: {word_error(cases, texts):.2f}%", flush=True)


if __name__ == "__main__":
    main()
