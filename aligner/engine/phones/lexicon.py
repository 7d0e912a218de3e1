"""What a source of pronunciations is."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class Variant(NamedTuple):
    """One way to say a word. It is chosen only if the sound favours it by more than its `cost`, in nats."""

    symbols: tuple[str, ...]  # as a result shows them
    sounds: tuple[str, ...]  # the same in IPA or upper-case ARPAbet
    cost: float = 0.0

    @classmethod
    def of(cls, phones: Sequence[str], cost: float = 0.0) -> "Variant":
        return cls(tuple(phones), tuple(phones), cost)


Variants = tuple[Variant, ...]


class Lexicon(Protocol):
    @property
    def name(self) -> str: ...

    def pronounce(self, words: Sequence[str], language: str) -> list[Variants]:
        """For consecutive words as typed, the likeliest variant first. A word that is not known has none."""
        ...
