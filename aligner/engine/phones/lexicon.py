"""What a source of pronunciations is."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class Marks(NamedTuple):
    """What a result's `Phone` says besides its symbol."""

    stress: str | None = None
    tone: str | None = None
    opens_syllable: bool = False


class Variant(NamedTuple):
    """One way to say a word. It is chosen only if the sound favours it by more than its `cost`, in nats."""

    symbols: tuple[str, ...]  # as a result shows them
    sounds: tuple[str, ...]  # the same in IPA
    marks: tuple[Marks, ...]
    cost: float = 0.0
    guessed: bool = False  # for a word that a dictionary lacks

    @classmethod
    def of(cls, phones: Sequence[str], cost: float = 0.0, marks: Sequence[Marks] = ()) -> "Variant":
        """From phones in IPA."""
        return cls(tuple(phones), tuple(phones), tuple(marks) or (Marks(),) * len(phones), cost)

    @classmethod
    def joined(cls, parts: Sequence["Variant"]) -> "Variant":
        """The parts of a compound, one after the other."""
        if len(parts) == 1:
            return parts[0]
        symbols = tuple(symbol for part in parts for symbol in part.symbols)
        sounds = tuple(sound for part in parts for sound in part.sounds)
        marks = tuple(own for part in parts for own in part.marks)
        return cls(symbols, sounds, marks, sum(part.cost for part in parts), any(part.guessed for part in parts))


Variants = tuple[Variant, ...]


class Lexicon(Protocol):
    @property
    def name(self) -> str: ...

    def pronounce(self, words: Sequence[str], language: str) -> list[Variants]:
        """For consecutive words as typed, the likeliest variant first. A word that cannot be pronounced has none."""
        ...
