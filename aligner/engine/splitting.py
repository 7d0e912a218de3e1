"""Split many texts into words at once, with Python's work done once for each distinct token and not for each word."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count

import numpy as np

from aligner.engine.table import indices, objects, runs
from aligner.text.words import LONGEST_ACRONYM, TextWord, known_pieces

_LAST_SPACE = 0x3000
_IS_SPACE = np.array([chr(code).isspace() for code in range(_LAST_SPACE + 2)])  # the last stands for all later ones


def split_plain(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find the `plain_words` of all the texts. Give each word's text number, its span [words, 2] and its spelling."""
    joined = "\n".join(texts)
    offsets = np.cumsum([0, *(len(text) + 1 for text in texts)])
    codes = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32)
    spans = runs(~_IS_SPACE.take(codes, mode="clip"))  # of the tokens
    owners = np.searchsorted(offsets, spans[:, 0], "right") - 1

    number_of: dict[str, int] = defaultdict(count().__next__)
    numbers = np.fromiter(map(number_of.__getitem__, joined.split()), int, len(spans))
    distinct = list(number_of)
    is_shouted = _are_shouted(np.fromiter(map(str.isupper, distinct), bool)[numbers], spans, owners)
    shouted, among_them = np.unique(numbers[is_shouted], return_inverse=True)
    numbers[is_shouted] = len(distinct) + among_them  # they are spelt otherwise
    pieces = [*map(known_pieces[False].__getitem__, distinct), *(known_pieces[True][distinct[i]] for i in shouted)]

    chars, spelling = columns_of(chain.from_iterable(pieces))
    edges = np.cumsum([0, *map(len, pieces)])
    row_spans = np.column_stack([edges[:-1], edges[1:]])  # of each distinct token, in those columns
    n_words = np.diff(row_spans)[numbers, 0]
    rows = indices(row_spans[numbers])
    starts = (spans[:, 0] - offsets[owners]).repeat(n_words)
    return owners.repeat(n_words), starts[:, None] + chars[rows], spelling[rows]


def _are_shouted(is_upper: np.ndarray, spans: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Mark the tokens in capitals that are long, or stand beside another in their text, as `plain_words` does."""
    is_pair = is_upper[:-1] & is_upper[1:] & (np.diff(owners) == 0)
    is_shouted = is_upper & (np.diff(spans)[:, 0] > LONGEST_ACRONYM)
    is_shouted[:-1] |= is_pair
    is_shouted[1:] |= is_pair
    return is_shouted


def columns_of(words: Iterable[TextWord]) -> tuple[np.ndarray, np.ndarray]:
    """Give the words' spans [words, 2] and their spellings."""
    cells = list(chain.from_iterable(words))  # three for each word
    return np.column_stack([np.array(cells[side::3], int) for side in (0, 1)]), objects(cells[2::3])
