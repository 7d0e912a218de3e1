"""Hold a result's phones against reference times.

A dictionary and a phonetician seldom write the same symbols. So all vowels count as one, marks are ignored, and the two
sequences are paired off by their symbols, word by word and without regard to time.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from aligner.engine.networks.phone_features import manners_of
from aligner.formats.tiers.intervals import Interval
from aligner.text.alphabets import as_ipa, letters_of

TOLERANCES_MS = (10, 20, 50)
_ALIKE = str.maketrans("ɡɹʁʀɻɫχçɦʋʂʐɕʑ", "grrrrlxxhvʃʒʃʒ")
_BLOCK = 400  # phones that are paired at a time, where the words do not divide them

ByWord = Sequence[Sequence[Interval]]


@dataclass(frozen=True)
class PhoneComparison:
    wanted: list[str]  # the reference's symbols
    paired: list[str]  # those of them that the result has
    offsets_ms: np.ndarray  # [paired phones, 2]: by how much the result's start and end are late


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
    pairs = [pair for both in zip(wanted, found, strict=True) for pair in _paired(*both)]
    offsets = np.array([np.subtract(ours[:2], theirs[:2]) for theirs, ours in pairs]).reshape(-1, 2)
    return PhoneComparison([x[2] for word in wanted for x in word], [theirs[2] for theirs, _ in pairs], 1000 * offsets)


def figures_by_phone(comparisons: Sequence[PhoneComparison]) -> dict[str, dict[str, float]]:
    """The figures for each of the references' symbols, without stress or tone, the commonest first.

    They include the median offsets of its start and end, which are positive where the results are late.
    """
    counts = Counter(_unmarked(symbol) for one in comparisons for symbol in one.wanted)
    offsets = defaultdict(list)
    for one in comparisons:
        for symbol, own in zip(one.paired, one.offsets_ms, strict=True):
            offsets[_unmarked(symbol)].append(own)
    rows = {}
    for symbol, n in counts.most_common():
        rows[symbol] = _figures(n, np.array(offsets[symbol]))
        if offsets[symbol]:
            start, end = (np.median(offsets[symbol], 0).round(1) + 0.0).tolist()  # the sum turns -0 into 0
            rows[symbol] |= {"start_offset_ms": start, "end_offset_ms": end}
    return rows


def phone_figures(comparisons: Sequence[PhoneComparison]) -> dict[str, float]:
    return _figures(
        sum(len(one.wanted) for one in comparisons), np.concatenate([one.offsets_ms for one in comparisons])
    )


def _unmarked(symbol: str) -> str:
    return re.sub(r"[ˈˌ˥-˩\d¹²³⁴⁵⁶]", "", symbol) or symbol


def _figures(n: int, offsets_ms: np.ndarray) -> dict[str, float]:
    errors = np.abs(offsets_ms)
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
    letters = letters_of(as_ipa(phone).translate(_ALIKE))
    return "V" if letters and manners_of(letters[0])[0] == "vowel" else letters
