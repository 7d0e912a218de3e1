"""The narrow floats as integer codes, which any device can read and write.

A positive normal number's code is its float32 bits, shifted right by `dropped`, less `offset`. Codes count the
format's values in order, so adding random bits below the shift and then shifting rounds stochastically, and the
carry crosses a power of two by itself. Subnormals have the spacing of the lowest normal numbers, so they are
lifted among those by adding the least normal number, and brought back afterwards.
"""

from typing import NamedTuple

import torch


class Format(NamedTuple):
    codes: torch.dtype  # signed, so that a negative weight has a negative code
    sign: int  # the sign bit
    dropped: int  # mantissa bits that float32 has and this format lacks
    offset: int
    largest: int  # the code of the largest finite value
    least_normal: float


def _format(codes: torch.dtype, mantissa: int, bias: int, largest: int) -> Format:
    return Format(codes, 1 << 8 * codes.itemsize - 1, 23 - mantissa, 127 - bias << mantissa, largest, 2.0 ** (1 - bias))


FORMATS = {
    torch.float8_e4m3fn: _format(torch.int8, 3, 7, 0x7E),
    torch.float16: _format(torch.int16, 10, 15, 0x7BFF),
    torch.bfloat16: _format(torch.int16, 7, 127, 0x7F7F),
}
