"""What every decoder offers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 16_000  # what the model takes
Samples = NDArray[np.float32]


@dataclass(eq=False, slots=True)
class Held:
    """Mono samples in the caller's own array, and their greatest magnitude once it is known. That may be NaN."""

    samples: Samples
    peak: float | None = None


class Source(NamedTuple):
    """Audio at its own rate. `read(offset_s)` yields blocks of [frames, channels] from that time to the end.

    `duration_s` may be an estimate. `held` is all of it, if it may need no converting.
    `is_unscaled` is for floats as a file stores them, which may be on the scale of integers.
    `is_finite` says that no sample can be NaN or infinite.
    """

    rate: int
    n_channels: int
    duration_s: float | None
    read: Callable[[float], Iterator[Samples]]
    held: Held | None = None
    is_unscaled: bool = False
    is_finite: bool = False
