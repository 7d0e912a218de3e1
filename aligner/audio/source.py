"""What every decoder offers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aligner.audio.damage import Damage

SAMPLE_RATE = 16_000  # what the model takes
Samples = NDArray[np.float32]


@dataclass(eq=False, slots=True)
class Held:
    """Mono samples in the caller's own array, and their greatest magnitude once it is known. That may be NaN.

    `power` is that of each frame, once that is known, for one that has to be cut into windows.
    """

    samples: Samples
    peak: float | None = None
    power: np.ndarray | None = None


class Tracks(NamedTuple):
    """The audio streams of a file that has several. They count from 1, and a player starts with the `default`."""

    languages: tuple[str | None, ...]
    default: int

    def __str__(self) -> str:
        return ", ".join(f"{n} ({language or 'no language'})" for n, language in enumerate(self.languages, 1))


class Source(NamedTuple):
    """Audio at its own rate. `read(offset_s)` yields blocks of [frames, channels] from that time to the end.

    `duration_s` may be an estimate. `held` is all of it, if it may need no converting.
    `is_unscaled` is for floats as a file stores them, which may be on the scale of integers.
    `is_finite` says that no sample can be NaN or infinite.
    `damage` fills as the sound is read. `skim` is a faster `read` that may miss its time, and notes no damage.
    `has_centre` says that the file states a surround layout, whose third channel is the centre.
    """

    rate: int
    n_channels: int
    duration_s: float | None
    read: Callable[[float], Iterator[Samples]]
    held: Held | None = None
    is_unscaled: bool = False
    is_finite: bool = False
    damage: Damage | None = None
    skim: Callable[[float], Iterator[Samples]] | None = None
    has_centre: bool = False
    tracks: Tracks | None = None
