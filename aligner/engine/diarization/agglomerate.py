"""Join groups of words two at a time, the most alike first."""

from typing import NamedTuple

import numba
import numpy as np

from aligner.engine.diarization import policy


class Likeness(NamedTuple):
    """How two groups are compared: by the cosine of their voices with these allowances, or by Ward's criterion."""

    short: float
    ample_s: float
    lopsided: float
    most_lopsided: float
    by_ward: bool = False

    @classmethod
    def of_speakers(cls) -> "Likeness":
        return cls(policy.SHORT_ALLOWANCE, policy.AMPLE_S, policy.LOPSIDED_ALLOWANCE, policy.MOST_LOPSIDED)


COSINE = Likeness(0.0, np.inf, 0.0, 1.0)
WARD = Likeness(0.0, np.inf, 0.0, 1.0, by_ward=True)


def agglomerate(
    sums: np.ndarray,
    seconds: np.ndarray,
    is_named: np.ndarray,
    likeness: Likeness,
    least: float,
    fewest: int,
    most: int,
) -> np.ndarray:
    """Number the groups that are left when no two are as alike as `least`, but leave from `fewest` to `most`.

    `sums` [groups, width] has each one's voice. Two that are named are never joined.
    """
    joined = _agglomerate(_products(sums), seconds.astype(float), is_named.copy(), likeness, float(least), fewest, most)
    return np.unique(joined, return_inverse=True)[1]


def compare(sums: np.ndarray, seconds: np.ndarray, likeness: Likeness) -> np.ndarray:
    """[groups, groups]: how alike each two are."""
    n, products = len(sums), _products(sums)
    alike = np.empty((n, n))
    for row in range(n):
        _compare(row, row + 1, products, seconds, np.zeros(n, bool), np.arange(n), likeness, alike)
    return alike


def _products(sums: np.ndarray) -> np.ndarray:
    return (sums @ sums.T).astype(float) + 1e-9


@numba.njit(cache=True, nogil=True)
def _agglomerate(
    products: np.ndarray,
    seconds: np.ndarray,
    is_named: np.ndarray,
    likeness: Likeness,
    least: float,
    fewest: int,
    most: int,
) -> np.ndarray:
    n = len(seconds)
    owner, alike = np.arange(n), np.full((n, n), -np.inf)
    for row in range(n):
        _compare(row, row, products, seconds, is_named, owner, likeness, alike)
    nearest = alike.argmax(1)
    for n_left in range(n, max(fewest, 1), -1):
        kept = 0
        for row in range(n):
            if alike[row, nearest[row]] > alike[kept, nearest[kept]]:
                kept = row
        gone = nearest[kept]
        if alike[kept, gone] == -np.inf or (alike[kept, gone] < least and n_left <= most):
            break
        products[kept] += products[gone]
        products[:, kept] += products[:, gone]
        seconds[kept] += seconds[gone]
        is_named[kept] |= is_named[gone]
        owner[owner == gone] = kept
        alike[gone] = alike[:, gone] = -np.inf
        _compare(kept, n, products, seconds, is_named, owner, likeness, alike)
        for row in range(n):
            if owner[row] == row and (row == kept or nearest[row] == kept or nearest[row] == gone):
                nearest[row] = alike[row].argmax()
    return owner


@numba.njit(cache=True, nogil=True)
def _compare(
    row: int,
    n_others: int,
    products: np.ndarray,
    seconds: np.ndarray,
    is_named: np.ndarray,
    owner: np.ndarray,
    likeness: Likeness,
    alike: np.ndarray,
) -> None:
    """Fill in how alike a group is to each of the first `n_others` that is left."""
    for other in range(n_others):
        if other == row or owner[other] != other or (is_named[row] and is_named[other]):
            value = -np.inf
        else:
            cosine = products[row, other] / np.sqrt(products[row, row] * products[other, other])
            roughness = 1 / min(seconds[row], likeness.ample_s) + 1 / min(seconds[other], likeness.ample_s)
            if likeness.by_ward:
                value = (cosine - 1) / roughness
            else:
                ratio = min(abs(np.log(seconds[row] / seconds[other])), np.log(likeness.most_lopsided))
                value = cosine + likeness.short * np.sqrt(roughness) + likeness.lopsided * ratio
        alike[row, other] = alike[other, row] = value
