"""Hold results against reference word times."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aligner.jobs.evaluation.letters import align_letters
from aligner.jobs.evaluation.references import TimedWord
from aligner.result import Alignment
from aligner.text.words import plain_words

_log = logging.getLogger("aligner")
TOLERANCES_MS = (20, 50, 100, 500)
_SUFFIXES = (".words.tsv", ".textgrid")


@dataclass(frozen=True)
class Comparison:
    """[words, 2] in seconds, for each reference word. NaN is no time."""

    wanted: np.ndarray
    found: np.ndarray

    @property
    def errors_ms(self) -> np.ndarray:
        """The error at each boundary of a spoken word; NaN where the result has no time."""
        return 1000 * np.abs(self.found - self.wanted)[~np.isnan(self.wanted)]


def reference_stem(path: Path) -> str | None:
    return next((path.name[: -len(suffix)] for suffix in _SUFFIXES if path.name.lower().endswith(suffix)), None)


def compare(reference: Sequence[TimedWord], result: Alignment) -> Comparison:
    """Pair a result's words with the reference's by their letters, so case, punctuation and division may differ.

    A reference boundary inside one of the result's words is interpolated.
    """
    reference = [word for word in reference if _key(word[2])]
    ours = [(word.start, word.end, word.text) for word in result.words if _key(word.text)]
    (theirs_letters, theirs_owners, _), (our_letters, _, our_times) = _letters(reference), _letters(ours)
    partners = align_letters(
        theirs_letters, our_letters, np.zeros(len(theirs_letters) + 1), np.zeros(len(our_letters) + 1)
    )
    if (theirs_letters[partners >= 0] == our_letters[partners[partners >= 0]]).sum() < 0.9 * len(partners):
        _log.warning(f"{result.audio or 'a result'}: its words differ from the reference's, so fewer count as timed")
    found, paired = np.full((len(reference), 2), np.nan), partners >= 0
    np.fmin.at(found[:, 0], theirs_owners[paired], our_times[partners[paired], 0])
    np.fmax.at(found[:, 1], theirs_owners[paired], our_times[partners[paired], 1])
    return Comparison(np.array([word[:2] for word in reference], float).reshape(-1, 2), found)


def figures(comparisons: Sequence[Comparison]) -> dict[str, float]:
    """Compute the scores. A spoken word with no time misses every tolerance, and is left out of the mean."""
    errors = np.concatenate([one.errors_ms for one in comparisons])
    unspoken = np.concatenate([one.found[np.isnan(one.wanted[:, 0]), 0] for one in comparisons])
    timed, row = ~np.isnan(errors), {"spoken_words": float(len(errors) // 2)}
    if len(errors):
        row["timed_pct"] = 100 * timed.mean()
        row |= {"mean_ms": errors[timed].mean()} if timed.any() else {}
        row |= {f"within_{ms}_pct": 100 * (errors <= ms + 0.01).mean() for ms in TOLERANCES_MS}
    if len(unspoken):
        row["unspoken_flagged_pct"] = 100 * np.isnan(unspoken).mean()
    return {name: round(float(value), 1) for name, value in row.items()}


def _key(word: str) -> str:
    return "".join(spelling.key for *_, spelling in plain_words(word))


def _letters(words: Sequence[TimedWord]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every letter, its word, and its even share of that word's time."""
    keys = [_key(word[2]) for word in words]
    edges = [
        np.interp(range(len(key) + 1), [0, len(key)], np.array(word[:2], float))
        for word, key in zip(words, keys, strict=True)
    ]
    times = np.concatenate([np.zeros((0, 2)), *(np.stack([e[:-1], e[1:]], 1) for e in edges)])
    owners = np.repeat(np.arange(len(keys)), [len(key) for key in keys]) if keys else np.zeros(0, int)
    return np.frombuffer("".join(keys).encode(), np.uint8).copy(), owners, times
