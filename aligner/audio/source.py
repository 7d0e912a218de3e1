"""What every decoder offers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Source:
    """Audio at its own rate. `read(offset_s)` yields blocks of [frames, channels] from that time to the end.

    `duration_s` may be an estimate. `ready` is all of it, if it is already in memory as checked mono samples.
    """

    rate: int
    n_channels: int
    duration_s: float | None
    read: Callable[[float], Iterator[Samples]]
    ready: Samples | None = None
