"""Align two long strings of letters that may each hold much that the other lacks.

Shared runs of letters are chained first. That cuts the problem into small pieces, each solved exactly, so the work
stays near linear.
"""

import numba
import numpy as np

_SEED = 12  # letters
_STRIDE = 4
_MOST_HITS = 64
_LOOK_BACK = 600
_MOST_CELLS = 4_000_000
_CORNER = 1000  # letters kept at each end of a piece that is too large
_MATCH, _MISS = 2.0, -2.0
_DIAGONAL, _TEXT_ONLY, _HEARD_ONLY, _LAND = range(4)
_LEAP_TEXT, _LEAP_HEARD, _TAKE_OFF = 0, 4, 8


def align_letters(text: np.ndarray, heard: np.ndarray, text_edges: np.ndarray, heard_edges: np.ndarray) -> np.ndarray:
    """For each letter of `text`, the letter of `heard` that stands for it, or -1.

    The edges give the cost of starting or ending a leap before each letter, and after the last.
    """
    partners = np.full(len(text), -1, np.int64)
    if not (len(text) and len(heard)):
        return partners
    cuts = np.concatenate([[[0, 0]], _sure_hits(text, heard), [[len(text), len(heard)]]])
    _pair_pieces(text, heard, text_edges, heard_edges, cuts, partners)
    return partners


@numba.njit(cache=True, nogil=True)
def _pair_pieces(
    text: np.ndarray,
    heard: np.ndarray,
    text_edges: np.ndarray,
    heard_edges: np.ndarray,
    cuts: np.ndarray,
    partners: np.ndarray,
) -> None:
    for piece in range(len(cuts) - 1):
        top, left, bottom, right = cuts[piece, 0], cuts[piece, 1], cuts[piece + 1, 0], cuts[piece + 1, 1]
        if bottom - top == right - left == _STRIDE and 0 < piece < len(cuts) - 2:  # inside a seed, letters are equal
            for shift in range(_STRIDE):
                partners[top + shift] = left + shift
            continue
        large = (bottom - top) * (right - left) > _MOST_CELLS
        rows, columns = _places(top, bottom, large), _places(left, right, large)
        paired = _pairs(_moves(text[rows[:-1]], heard[columns[:-1]], text_edges[rows], heard_edges[columns]))
        for row, column in enumerate(paired):
            if column >= 0:
                partners[rows[row]] = columns[column]


def _sure_hits(text: np.ndarray, heard: np.ndarray) -> np.ndarray:
    """Find places to cut both strings at: hits of the best chain that have both neighbours on their diagonal."""
    at_text, at_heard = _hits(text, heard)
    if not len(at_text):
        return np.zeros((0, 2), int)
    scores, before = _chains(at_text, at_heard)
    if scores.max() < 1.5 * np.log(len(text) * len(heard)):  # no better than chance
        return np.zeros((0, 2), int)
    links, earlier = [int(scores.argmax())], before.tolist()
    while (link := earlier[links[-1]]) >= 0:
        links.append(link)
    chain = np.array(links)[::-1]
    rows, columns = at_text[chain], at_heard[chain]
    straight = np.diff(rows - columns) == 0
    sure = np.flatnonzero(straight[:-1] & straight[1:]) + 1
    return np.stack([rows[sure], columns[sure]], axis=1)


def _hits(text: np.ndarray, heard: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the middles of equal seeds lie in the text and in what was heard, in the order heard."""
    in_text, in_heard = _hashes(text), _hashes(heard)[::_STRIDE]
    order = np.argsort(in_text, kind="stable")
    first, last = (np.searchsorted(in_text[order], in_heard, side) for side in ("left", "right"))  # type: ignore[call-overload]
    counts = np.where(last - first <= _MOST_HITS, last - first, 0)
    within = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    at_heard = np.repeat(np.arange(len(in_heard)) * _STRIDE, counts)
    return order[np.repeat(first, counts) + within] + _SEED // 2, at_heard + _SEED // 2


def _hashes(letters: np.ndarray) -> np.ndarray:
    n = max(0, len(letters) - _SEED + 1)
    hashes = np.zeros(n, np.uint64)
    for shift in range(_SEED):
        hashes = hashes * np.uint64(131) + letters[shift : shift + n]
    return hashes


@numba.njit(cache=True, nogil=True)
def _chains(at_text: np.ndarray, at_heard: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The letters covered by the best rising chain that ends at each hit, and the hit before it in that chain.

    Leaving a diagonal costs more the further it goes.
    """
    n = len(at_text)
    scores, before = np.full(n, float(_SEED)), np.full(n, -1)
    best = 0
    for b in range(n):
        for step in range(min(b, _LOOK_BACK) + 1):
            a = b - step if step else best
            if scores[b] >= scores[best] + _STRIDE and step > _MOST_HITS:
                break  # it already carries on from the best chain, at no cost
            down, across = at_text[b] - at_text[a], at_heard[b] - at_heard[a]
            if down > 0 and across > 0:
                score = scores[a] + min(down, across, _SEED)
                if score > scores[b]:
                    score -= 2 * np.log2(1 + abs(down - across))
                    if score > scores[b]:
                        scores[b], before[b] = score, a
        if scores[b] > scores[best]:
            best = b
    return scores, before


@numba.njit(cache=True, nogil=True)
def _places(first: int, end: int, corners_only: bool) -> np.ndarray:
    """List `first` to `end`, both included. With `corners_only`, the middle of a long range is left out."""
    left_out = max(0, end - first - 2 * _CORNER) if corners_only else 0
    places = np.empty(end - first + 1 - left_out, np.int64)
    for i in range(len(places)):
        places[i] = first + i + (left_out if i >= _CORNER else 0)
    return places


@numba.njit(cache=True, nogil=True)
def _moves(text: np.ndarray, heard: np.ndarray, text_edges: np.ndarray, heard_edges: np.ndarray) -> np.ndarray:
    """Fill in the moves of an edit distance that may leap over both strings, at a price that no chance match pays."""
    n, m = len(text), len(heard)
    leap = 2 + 1.5 * np.log(1 + n * m)
    moves = np.zeros((n + 1, m + 1), np.uint8)
    walked, leapt = np.full(m + 1, -np.inf), np.full(m + 1, -np.inf)
    for i in range(n + 1):
        corner = -np.inf
        for j in range(m + 1):
            walk, move = (0.0 if i == j == 0 else walked[j] + _MISS), _TEXT_ONLY
            if i and j:
                score = corner + (_MATCH if text[i - 1] == heard[j - 1] else _MISS)
                if score >= walk:
                    walk, move = score, _DIAGONAL
            if j and walked[j - 1] + _MISS > walk:
                walk, move = walked[j - 1] + _MISS, _HEARD_ONLY
            edge = text_edges[i] + heard_edges[j]
            air, flight = leapt[j], _LEAP_TEXT
            if j and leapt[j - 1] > air:
                air, flight = leapt[j - 1], _LEAP_HEARD
            if walk - leap - edge > air:
                air, flight = walk - leap - edge, _TAKE_OFF
            elif air - edge > walk:
                walk, move = air - edge, _LAND
            corner, walked[j], leapt[j], moves[i, j] = walked[j], walk, air, move | flight
    return moves


@numba.njit(cache=True, nogil=True)
def _pairs(moves: np.ndarray) -> np.ndarray:
    """Walk the moves back, and give each row's column or -1."""
    i, j, leaping = moves.shape[0] - 1, moves.shape[1] - 1, False
    paired = np.full(i, -1)
    while i or j:
        move = moves[i, j] & (12 if leaping else 3)
        if move == (_TAKE_OFF if leaping else _LAND):
            leaping = not leaping
        elif not leaping and move == _DIAGONAL:
            i, j = i - 1, j - 1
            paired[i] = j
        elif move == (_LEAP_TEXT if leaping else _TEXT_ONLY):
            i -= 1
        else:
            j -= 1
    return paired
