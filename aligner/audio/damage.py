"""Where a recording's sound is missing, and the warnings that say so."""

import logging
from enum import Enum

log = logging.getLogger("aligner")

_SAME_PLACE_S = 1.0
_MOST_LISTED = 5


class Loss(Enum):
    """Each value is its warning."""

    HOLE = "%s is damaged %s; words there may be missed"
    SHIFT = "%s is damaged %s; words there may be missed, and later times may be early"
    END = "%s is damaged %s, and cannot be read beyond that"
    SHORT = "%s ends %s, before its stated length; it is cut off, or is damaged and some times are early"
    UNPLACED = "%s is damaged, and what can be read of it ends %s; words may be missed"
    GAP = "%s has no sound %s; it was paused there, or is damaged"
    JUMP = "%s has a jump in its clock %s; it was joined there, or is damaged and later times are early"


class Damage:
    """The places in one recording, in seconds on its clock. Each is reported once, however often it is read.

    `is_unplaced` says that there is known to be damage, and that no place has been noted yet.
    """

    def __init__(self, name: str, is_unplaced: bool = False) -> None:
        self._name, self.is_unplaced = name, is_unplaced
        self._found: dict[Loss, list[tuple[float, float]]] = {}
        self._reported: set[tuple[Loss, int]] = set()

    def note(self, loss: Loss, start_s: float, end_s: float | None = None) -> None:
        self.is_unplaced, start_s = False, max(start_s, 0.0)
        end_s = max(start_s, end_s or 0.0)
        self._found.setdefault(loss, []).append((start_s, end_s))

    def report(self, offset_s: float) -> None:
        """Warns of what bears on a reading that began at `offset_s`."""
        found, self._found = self._found, {}
        for loss, each in found.items():
            places = _joined(each)
            if loss in (Loss.HOLE, Loss.GAP):
                places = [place for place in places if place[1] >= offset_s]
            if fresh := [place for place in places if (loss, round(place[0])) not in self._reported]:
                self._reported.update((loss, round(start_s)) for start_s, _ in fresh)
                log.warning(loss.value, self._name, _listing(fresh))


def _joined(places: list[tuple[float, float]]) -> list[tuple[float, float]]:
    joined: list[tuple[float, float]] = []
    for start_s, end_s in sorted(places):
        if joined and start_s <= joined[-1][1] + _SAME_PLACE_S:
            joined[-1] = joined[-1][0], max(end_s, joined[-1][1])
        else:
            joined.append((start_s, end_s))
    return joined


def _listing(places: list[tuple[float, float]]) -> str:
    listed = [f"at {a:.1f} s" if b - a < 0.15 else f"from {a:.1f} s to {b:.1f} s" for a, b in places[:_MOST_LISTED]]
    n_more = len(places) - len(listed)
    return ", ".join(listed) + (f" and in {n_more:,} more place{'s' * (n_more > 1)}" if n_more else "")
