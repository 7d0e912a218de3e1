"""How loud a recording is in each short step, for finding its quiet points."""

from collections.abc import Iterable

import numpy as np

STEP_MS = 10
_STEPS_PER_S = 1000 // STEP_MS
_SILENCE = 1e-10  # a power below that of 16-bit samples


def measure_levels(blocks: Iterable[np.ndarray], rate: int) -> np.ndarray:
    """Whole decibels below full scale for each step, from blocks of one second. Only the last may be shorter."""
    edges, levels = np.arange(_STEPS_PER_S) * rate // _STEPS_PER_S, bytearray()
    for block in blocks:
        starts = edges[edges < len(block)]
        sizes = np.diff(starts, append=len(block))
        mean, square = (np.add.reduceat(x, starts, dtype=np.float64) / sizes for x in (block, block * block))
        levels += (10 * np.log10((square - mean**2).clip(_SILENCE, 1e3))).round().astype(np.int8).tobytes()
    return np.frombuffer(levels, np.int8)
