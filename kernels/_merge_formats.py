"""The narrow floats as integer codes, which any device can read and write.

A positive code, shifted left by `dropped`, is the float32 bits of its value over `growth`, subnormals included. Codes
count the format's values in order, so adding random bits below the shift and then shifting back rounds
stochastically, and the carry crosses a power of two by itself.
"""

from typing import NamedTuple

import torch


class Format(NamedTuple):
    codes: torch.dtype  # signed, so that a negative weight has a negative code
    sign: int  # the sign bit
    dropped: int  # mantissa bits that float32 has and this format lacks
    largest: int  # the code of the largest finite value
    growth: float  # the least normal number, over float32's


FORMATS = {
    torch.float8_e4m3fn: Format(torch.int8, 0x80, 20, 0x7E, 2.0**120),
    torch.float16: Format(torch.int16, 0x8000, 13, 0x7BFF, 2.0**112),
    torch.bfloat16: Format(torch.int16, 0x8000, 16, 0x7F7F, 1.0),
}
