"""Match a transcript's words with the words that were heard."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aligner.text.letters import align_letters

INSIDE, CLAUSE, SENTENCE, LINE = range(4)  # what kind of break comes before a word
_EDGE_COSTS = np.array([4.0, 3.0, 0.5, 0.0])
_MID_WORD = 50.0
_ALIKE = 0.66


@dataclass(frozen=True)
class Match:
    """`anchors` are the transcript's words that were heard, in order; each spans heard words `first` to `last`."""

    anchors: np.ndarray
    first: np.ndarray
    last: np.ndarray
    exact: np.ndarray  # whether each anchor was heard letter for letter


def match(keys: Sequence[str], breaks: np.ndarray, heard_keys: Sequence[str], heard_breaks: np.ndarray) -> Match:
    """Letters are compared, not words, so it does not matter how either side divides its words."""
    text, owners, edges = _letters(keys, breaks)
    heard, heard_owners, heard_edges = _letters(heard_keys, heard_breaks)
    partners = align_letters(text, heard, edges, heard_edges)
    same = np.flatnonzero(partners >= 0)
    same = same[text[same] == heard[partners[same]]]
    words, starts, n_same = np.unique(owners[same], return_index=True, return_counts=True)
    low, high = partners[same[starts]], partners[same[starts + n_same - 1]]

    # A letter or two found inside a longer word that is otherwise unmatched is no evidence.
    n_heard = max(1, len(heard_keys))
    used = np.bincount(heard_owners[partners[same]], minlength=n_heard) / np.bincount(
        heard_owners, minlength=n_heard
    ).clip(1)
    first, last = heard_owners[low], heard_owners[high]
    alike = n_same / np.maximum(np.bincount(owners)[words], high - low + 1)
    fits = np.maximum(used[first], used[last])
    kept = (alike >= _ALIKE) & (fits >= 0.5)
    return Match(words[kept], first[kept], last[kept], ((alike == 1) & (fits == 1))[kept])


def _letters(keys: Sequence[str], breaks: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    letters = np.frombuffer("".join(keys).encode("ascii"), np.uint8).copy()
    lengths = np.fromiter(map(len, keys), int)
    edges = np.full(len(letters) + 1, _MID_WORD)
    edges[lengths.cumsum() - lengths] = _EDGE_COSTS[breaks]
    edges[[0, -1]] = 0
    return letters, np.repeat(np.arange(len(keys)), lengths), edges


def break_after(mark: str) -> int:
    return INSIDE if not mark else SENTENCE if mark in ".?!。？！" else CLAUSE
