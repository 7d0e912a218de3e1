"""Pronunciations from spelling, for those who bring no dictionary. They need the extra `phones`."""

from collections.abc import Sequence
from importlib.util import find_spec

from aligner.engine.phones.g2p import japanese, mandarin, spelt
from aligner.engine.phones.lexicon import Variants
from aligner.errors import ModelError, installing, option


def is_installed() -> bool:
    return all(map(find_spec, ("espeakng_loader", "pypinyin", "janome")))


class FromSpelling:
    name = "spelling"

    def __init__(self) -> None:
        if not is_installed():
            raise ModelError(f"phones need pronunciations: give {option('dictionary')}, or {installing('phones')}")

    def pronounce(self, words: Sequence[str], language: str) -> list[Variants]:
        own = {"zh": mandarin.pronounce, "ja": japanese.pronounce}.get(language)
        return own(words) if own else spelt.pronounce(words, language)
