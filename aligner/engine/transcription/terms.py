"""Find where a vocabulary's terms may be said: in place of words that sound like them, if the letter head agrees."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numba
import numpy as np
import regex

from aligner.engine.matching.emissions import without_doubles
from aligner.engine.transcription.letters import entries, letters_of, misfit
from aligner.text.words import Spelling, TextWord, plain_words

_FARTHEST = 0.5  # edits for each letter
_SHORTEST = 3  # letters; a shorter term only respells a word that has the same ones
_MOST_WORDS = 12  # that a term may replace
_NEAREST = 400  # matches in a window that the letter head is asked about
_ALIKE = ("aeiouy", "ckq", "csz", "xz", "bp", "dt", "fvw", "bv", "gj", "gk", "jy", "mn", "lr", "uw", "fp")
_FAINT = "aeiouyhw"
_CORE = regex.compile(r"[^\p{P}\s](?:.*[^\p{P}\s])?[#%]?")
_ENDING = regex.compile(r"(?<=\p{L})(?:['’]|(?<!s))s$")


class Proposal(NamedTuple):
    """To write `written` in place of some characters of a window's text."""

    start: int
    end: int
    term: str
    written: str  # the term, with any ending that the replaced word had
    distance: float  # edits for each letter, of which one between like sounds counts half
    gain: float  # nats by which the letter head prefers it


class Terms(NamedTuple):
    """A vocabulary, ready for searching. `keys` are the terms' letters end to end, which `bounds` divide."""

    typed: tuple[str, ...]
    words: list[list[Spelling]]
    keys: np.ndarray
    bounds: np.ndarray


@lru_cache(maxsize=8)
def index_terms(typed: tuple[str, ...]) -> Terms:
    words = [[word for *_, word in plain_words(term)] for term in typed]
    return Terms(typed, words, *_packed(["".join(word.key for word in own) for own in words]))


def propose(terms: Terms, text: str, costs: np.ndarray | None) -> Iterator[Proposal]:
    """Yield the terms that resemble some words of the text. `costs` are the letter head's for its window, if any."""
    words = plain_words(text)
    spellings = [word for *_, word in words]
    found = _resembling(terms.keys, terms.bounds, *_packed([word.key for word in spellings]), _SWAPS, _GAPS)
    letters, spans = letters_of(spellings)
    if costs is not None and found and len(letters) <= len(costs):
        starts = np.concatenate([[0], entries(costs, letters)[spans[1:, 0]], [len(costs)] * 2])
    else:
        costs = None
    for distance, number, first, after in _tightest(sorted(found)[:_NEAREST]):
        start, end = _core_of(text, words[first:after])
        if any(word.mark not in ("", ",") and len(word.key) > 3 for word in spellings[first : after - 1]):
            continue  # a term does not run on into the next sentence
        term, ending = terms.typed[number], _ENDING.search(text[start:end])
        for written in (term, term + ending[0]) if ending and not term.endswith("s") else (term,):
            gain = 0.0
            if costs is not None:
                before, following = spellings[max(first - 1, 0) : first], spellings[after : after + 1]
                around = costs[starts[first - len(before)] : starts[after + 1]]
                old, new = spellings[first:after], [word for *_, word in plain_words(written)]
                if not any(word.abbreviated for word in old + new):  # any sound fits those
                    by_old, by_new = (misfit(around, letters_of(before + own + following)[0], 0) for own in (old, new))
                    gain = by_old - by_new
            yield Proposal(start, end, term, written, distance, gain)


def _tightest(matches: list[tuple[float, int, int, int]]) -> Iterator[tuple[float, int, int, int]]:
    """Leave out each run of words that holds a nearer match of its term, which would swallow a neighbour."""
    spans: dict[int, list[tuple[int, int]]] = {}
    for distance, number, first, after in matches:
        if not any(first <= a and b <= after for a, b in spans.setdefault(number, [])):
            spans[number].append((first, after))
            yield distance, number, first, after


def _core_of(text: str, words: list[TextWord]) -> tuple[int, int]:
    """Give the span of some words without the punctuation around them."""
    start, end = words[0][0], words[-1][1]
    return core.span() if (core := _CORE.search(text, start, end)) else (start, end)


def _packed(keys: list[str]) -> tuple[np.ndarray, np.ndarray]:
    own = [without_doubles(key).encode("ascii", "replace") for key in keys]
    return np.frombuffer(b"".join(own), np.uint8), np.cumsum([0, *map(len, own)])


def _edit_costs() -> tuple[np.ndarray, np.ndarray]:
    """Give the cost of swapping one ASCII letter for another, and of leaving one out."""
    swaps, gaps = np.ones((128, 128)), np.ones(128)
    for group in _ALIKE:
        swaps[np.ix_(list(group.encode()), list(group.encode()))] = 0.5
    np.fill_diagonal(swaps, 0)
    gaps[list(_FAINT.encode())] = 0.5
    return swaps, gaps


_SWAPS, _GAPS = _edit_costs()


@numba.njit(cache=True, nogil=True)
def _resembling(
    terms: np.ndarray,
    term_bounds: np.ndarray,
    text: np.ndarray,
    bounds: np.ndarray,
    swaps: np.ndarray,
    gaps: np.ndarray,
) -> list[tuple[float, int, int, int]]:
    """List each term with each run of words that is near it: their distance, the term, and the run's span."""
    found = []
    for number in range(len(term_bounds) - 1):
        term = terms[term_bounds[number] : term_bounds[number + 1]]
        n, farthest = len(term), _FARTHEST * (len(term) >= _SHORTEST)
        unmatched, edits = np.zeros(n + 1), np.empty(n + 1)  # from each start of the term to the run so far
        for i in range(n):
            unmatched[i + 1] = unmatched[i] + gaps[term[i]]
        for first in range(len(bounds) - 1):
            edits[:] = unmatched
            for last in range(first, min(first + _MOST_WORDS, len(bounds) - 1)):
                size = bounds[last + 1] - bounds[first]
                if size > 1.5 * n + 2:
                    break
                for letter in text[bounds[last] : bounds[last + 1]]:
                    diagonal = edits[0]
                    edits[0] += gaps[letter]
                    for i in range(n):
                        swapped, diagonal = diagonal + swaps[term[i], letter], edits[i + 1]
                        edits[i + 1] = min(swapped, edits[i + 1] + gaps[letter], edits[i] + gaps[term[i]])
                if edits[n] <= farthest * max(n, size):
                    found.append((edits[n] / max(n, size), number, first, last + 1))
    return found
