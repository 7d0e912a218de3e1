"""A result's words and phones as the `alignment` of lhotse's supervisions."""

from collections.abc import Iterable
from typing import Any

from aligner.result import Word


def alignment_of(words: Iterable[Word], offset_s: float) -> dict[str, list[list[Any]]]:
    """Give the tiers, with rows of symbol, start, duration and score. lhotse counts from the recording's start."""
    tiers: dict[str, list[list[Any]]] = {"word": [], "phone": []}

    def row(text: str, start_s: float, end_s: float, score: float | None) -> list[Any]:
        return [text, round(offset_s + start_s, 8), round(end_s - start_s, 8), score]

    for word in words:
        if word.start is not None and word.end is not None:
            tiers["word"].append(row(word.text, word.start, word.end, word.confidence))
            tiers["phone"] += [row(phone.text, phone.start, phone.end, None) for phone in word.phones]
    return tiers if tiers["phone"] else {"word": tiers["word"]}
