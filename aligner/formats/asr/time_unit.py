"""Whether an engine's times are seconds or milliseconds. No result says which, but speech has its pace."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from aligner.errors import TranscriptError

_SLOWEST_S = 3  # for a character, even in a song
_PACE_MS = (12, 1000)
_WINDOW_S = 30  # Whisper's times may run to the end of its window, however short the recording


class TimeUnit(NamedTuple):
    per_second: int

    def to_seconds(self, time: float) -> float:
        return time / self.per_second

    def from_seconds(self, time_s: float) -> float:
        return time_s if self.per_second == 1 else round(time_s * self.per_second)


def time_unit(pieces: Sequence[tuple[float, float, int]], duration_s: float) -> TimeUnit:
    """Tell seconds from milliseconds by the pieces' (start, end, characters). Merely wrong times count as seconds."""
    paces = [(end - start) / n_chars for start, end, n_chars in pieces if end > start and n_chars]
    latest = max((end for _, end, _ in pieces), default=0.0)
    if not paces or latest <= 2 * duration_s + _WINDOW_S or median(paces) <= _SLOWEST_S:
        return TimeUnit(1)
    if _PACE_MS[0] <= median(paces) <= _PACE_MS[1] and latest <= 1000 * (2 * duration_s + _WINDOW_S):
        return TimeUnit(1000)
    raise TranscriptError(
        f"the result to retime: its times run to {latest:g} in a recording of {duration_s:.1f} s, "
        "so they are neither seconds nor milliseconds; convert them to one of those"
    )
