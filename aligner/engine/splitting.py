"""Split many texts into words at once, with Python's work done once for each distinct token and not for each word."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count

import numpy as np

from aligner.engine.table import indices, objects, runs
from aligner.text.words import LONGEST_ACRONYM, Spelling, known_pieces

_LAST_SPACE = 0x3000
_IS_SPACE = np.array([chr(code).isspace() for code in range(_LAST_SPACE + 2)])  # the last stands for all later ones


def split_plain(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find the `plain_words` of all the texts. Give each one's text, its span there [words, 2] and its spelling."""
    joined, offsets = "\n".join(texts), np.cumsum([0, *(len(text) + 1 for text in texts)])
    codes = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32)
    spans = runs(~_IS_SPACE.take(codes, mode="clip"))
    owner = np.searchsorted(offsets, spans[:, 0], "right") - 1

    numbers: dict[str, int] = defaultdict(count().__next__)
    token = np.fromiter(map(numbers.__getitem__, joined.split()), int, len(spans))
    is_upper = np.fromiter(map(str.isupper, numbers), bool, len(numbers))[token]
    is_pair = is_upper[:-1] & is_upper[1:] & (np.diff(owner) == 0)
    is_shouted = is_upper & (np.diff(spans)[:, 0] > LONGEST_ACRONYM)
    is_shouted[:-1] |= is_pair
    is_shouted[1:] |= is_pair
    # A shouted token is spelt otherwise, so it is numbered anew.
    tokens = list(numbers)
    shouted, among_them = np.unique(token[is_shouted], return_inverse=True)
    token[is_shouted] = len(tokens) + among_them
    pieces = [*map(known_pieces[False].__getitem__, tokens), *(known_pieces[True][tokens[i]] for i in shouted)]

    rows, chars, spelling = _table_of(pieces)
    counts, rows = np.diff(rows)[token, 0], indices(rows[token])
    starts = (spans[:, 0] - offsets[owner]).repeat(counts)
    return owner.repeat(counts), starts[:, None] + chars[rows], spelling[rows]


def _table_of(pieces: list[tuple[tuple[int, int, Spelling], ...]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give each token's span of the rows [tokens, 2], and each row's span of its token [rows, 2] and spelling."""
    edges, cells = np.cumsum([0, *map(len, pieces)]), list(chain.from_iterable(chain.from_iterable(pieces)))
    chars = np.column_stack([np.array(cells[side::3], int) for side in (0, 1)])
    return np.column_stack([edges[:-1], edges[1:]]), chars, objects(cells[2::3])
