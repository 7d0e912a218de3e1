"""The merge on the CPU, a row at a time.

It gives the codes that `_merge_formats` describes, but avoids float32's subnormals, which processors are slow at or
are told to flush. The format's subnormals have the spacing of its lowest normal numbers, so they are lifted among
those by adding the least normal number, and brought back afterwards.
"""

import math

import numpy as np
from numba import njit
from torch import Tensor

from aligner.kernels._merge_formats import Format


def merge(
    codes: Tensor,
    b: Tensor,
    a: Tensor,
    scale: float,
    row_scales: Tensor | None,
    row_key: int,
    column_key: int,
    form: Format,
) -> None:
    host, b, a = (x.detach().cpu() for x in (codes, b, a))
    gains = np.full(len(b), scale, np.float32) / (1 if row_scales is None else row_scales.numpy(force=True))
    offset, least_normal = round(math.log2(form.growth)) << 23 - form.dropped, np.float32(form.growth * 2.0**-126)
    layout = (*map(np.int32, (form.sign, form.dropped, offset, form.largest)), least_normal)
    _merge(host.numpy(), b.numpy(), a.numpy(), gains, row_key, column_key, layout)
    codes.copy_(host)


@njit(cache=True, nogil=True)
def _merge(
    codes: np.ndarray, b: np.ndarray, a: np.ndarray, gains: np.ndarray, row_key: int, column_key: int, layout: tuple
) -> None:
    rows, columns = codes.shape
    product, column_noise = np.empty(columns, np.float32), np.empty(columns, np.uint32)
    for column in range(columns):
        column_noise[column] = _scramble(column ^ column_key)
    for row in range(rows):
        product[:] = 0
        for k in range(len(a)):
            factor, direction = b[row, k], a[k]
            for column in range(columns):
                product[column] += factor * direction[column]
        own, gain, row_noise = codes[row], gains[row], _scramble(row ^ row_key)
        for column in range(columns):
            own[column] = _add(own[column], product[column] * gain, _scramble(row_noise + column_noise[column]), layout)


@njit(cache=True, nogil=True, inline="always")
def _scramble(x: int) -> np.uint32:
    """MurmurHash3's finaliser. The casts undo numba's widening to 64 bits."""
    h = np.uint32(x)
    h = np.uint32((h ^ h >> 16) * 0x85EBCA6B)
    h = np.uint32((h ^ h >> 13) * 0xC2B2AE35)
    return np.uint32(h ^ h >> 16)


@njit(cache=True, nogil=True, inline="always")
def _add(code: int, update: np.float32, noise: np.uint32, layout: tuple) -> int:
    sign, dropped, offset, largest, least_normal = layout
    lift, zero = np.int32(1 << 23 - dropped), np.float32(0)
    old = np.int32(code & sign - 1)
    size = np.int32(old + offset + (lift if old < lift else 0) << dropped).view(np.float32)
    size -= least_normal if old < lift else zero
    total = (-size if code < 0 else size) + update

    small = abs(total) < least_normal
    bits = np.float32(abs(total) + (least_normal if small else zero)).view(np.int32)
    new = np.int32(np.int32(bits + (noise >> 32 - dropped)) >> dropped) - offset - (lift if small else 0)
    new = min(new, largest) - (sign if total < 0 else 0) if total == total else sign - 1
    return code if (update == 0) | (old > largest) else new
