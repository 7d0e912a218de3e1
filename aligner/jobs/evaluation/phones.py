"""Hold a result's phones against reference times.

A dictionary and a phonetician seldom write the same symbols. So all vowels count as one, marks are ignored, and the two
sequences are paired off by their symbols, word by word and without regard to time.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from aligner.engine.networks.phone_features import as_ipa, manners_of
from aligner.formats.tiers.intervals import Interval

TOLERANCES_MS = (10, 20, 50)
_ALIKE = str.maketrans("ɡɹʁʀɻɫχçɦʋʂʐɕʑ", "grrrrlxxhvʃʒʃʒ")
_BLOCK = 400  # phones that are paired at a time, where the words do not divide them

ByWord = Sequence[Sequence[Interval]]


@dataclass(frozen=True)
class PhoneComparison:
    n_wanted: int
    errors_ms: np.ndarray  # [paired phones, 2]


def by_word(phones: Sequence[Interval], words: Sequence[Interval]) -> ByWord:
    """Give each phone to the word that is nearest to its middle."""
    groups: list[list[Interval]] = [[] for _ in words]
    borders = [(left[1] + right[0]) / 2 for left, right in pairwise(words)]
    for phone, owner in zip(phones, np.searchsorted(borders, [(a + b) / 2 for a, b, _ in phones]), strict=True):
        groups[owner].append(phone)
    return groups


def compare_phones(wanted: ByWord, found: ByWord) -> PhoneComparison:
    """Measure the phones' errors word by word or, if the numbers of words differ, as one sequence."""
    if len(wanted) != len(found):
        wanted, found = ([[phone for word in words for phone in word]] for words in (wanted, found))
    errors = [np.subtract(a[:2], b[:2]) for both in zip(wanted, found, strict=True) for a, b in _paired(*both)]
    return PhoneComparison(sum(map(len, wanted)), 1000 * np.abs(errors).reshape(-1, 2))


def phone_figures(comparisons: Sequence[PhoneComparison]) -> dict[str, float]:
    errors, n = np.concatenate([one.errors_ms for one in comparisons]), sum(one.n_wanted for one in comparisons)
    row = {"phones": n, "paired_pct": 100 * len(errors) / max(n, 1)}
    if len(errors):
        row |= {"mean_ms": errors.mean()} | {
            f"within_{t}_pct": 100 * (errors <= t + 0.01).mean() for t in TOLERANCES_MS
        }
    return {name: round(float(value), 1) for name, value in row.items()}


def _paired(theirs: Sequence[Interval], ours: Sequence[Interval]) -> Iterator[tuple[Interval, Interval]]:
    """Pair equal phones. In a long sequence, the first half of each block is settled before the next is looked at."""
    i = j = 0
    while i < len(theirs) and j < len(ours):
        is_last = max(len(theirs) - i, len(ours) - j) <= _BLOCK
        pairs = _edit_path(
            *([_folded(phone[2]) for phone in x] for x in (theirs[i : i + _BLOCK], ours[j : j + _BLOCK]))
        )
        pairs = pairs if is_last else pairs[: (len(pairs) + 1) // 2]
        yield from ((theirs[i + a], ours[j + b]) for a, b in pairs)
        if is_last or not pairs:
            return
        i, j = i + pairs[-1][0] + 1, j + pairs[-1][1] + 1


def _edit_path(a: list[str], b: list[str]) -> list[tuple[int, int]]:
    """Return the pairs of equal symbols along the cheapest edit path."""
    unequal, steps = np.array(a)[:, None] != np.array(b), np.arange(len(b) + 1)
    cost = np.add.outer(np.arange(len(a) + 1), steps)
    for i in range(len(a)):
        cost[i + 1, 1:] = np.minimum(cost[i, :-1] + unequal[i], cost[i, 1:] + 1)
        cost[i + 1] = np.minimum.accumulate(cost[i + 1] - steps) + steps
    i, j, pairs = len(a), len(b), []
    while i and j:
        if cost[i, j] == cost[i - 1, j - 1] + unequal[i - 1, j - 1]:
            i, j = i - 1, j - 1
            pairs += [] if unequal[i, j] else [(i, j)]
        elif cost[i, j] == cost[i - 1, j] + 1:
            i -= 1
        else:
            j -= 1
    return pairs[::-1]


def _folded(phone: str) -> str:
    letters = [
        x
        for x in unicodedata.normalize("NFD", as_ipa(phone).translate(_ALIKE))
        if unicodedata.category(x) in ("Ll", "Lo")
    ]
    return "V" if letters and manners_of(letters[0])[0] == "vowel" else "".join(letters)
