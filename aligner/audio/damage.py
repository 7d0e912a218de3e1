"""Where a recording's sound is missing, which times that leaves in doubt, and the warnings that say so."""

import logging
import math
from enum import Enum
from typing import NamedTuple

log = logging.getLogger("aligner")

UNNAMED = "the recording"  # in a stored warning, which must not give a path away
_SAME_PLACE_S = 1.0
_MOST_LISTED = 5


class Loss(Enum):
    """Each value is its warning, after the recording's name."""

    HOLE = "is damaged {}; words there may be missed"
    SHIFT = "is damaged {}; words there may be missed, and later times may be early or late"
    END = "is damaged {}, and cannot be read beyond that"
    CUT = "ends in the middle of a frame, so it may be cut off"
    SHORT = "ends {}, before its stated length; it is cut off, or is damaged and some times are early"
    UNPLACED = "is damaged, and what can be read of it ends {}; words may be missed"
    GAP = "has no sound {}; it was paused there, or is damaged"
    JUMP = "has a jump in its clock {}; it was joined there, or is damaged and later times are early"


_LOCAL = (Loss.HOLE, Loss.GAP)  # these have no bearing on later sound
Span = tuple[float, float]  # in seconds


class Place(NamedTuple):
    """`unsure` is the stretch whose times cannot be vouched for because of it."""

    loss: Loss
    start_s: float
    end_s: float
    unsure: Span | None = None

    @property
    def bears_from_s(self) -> float:
        return self.unsure[0] if self.unsure else self.start_s


class Damage:
    """The places in one recording, in seconds on its clock. Each is logged once, however often it is read.

    `is_unplaced` says that there is known to be damage, and that no place has been noted yet.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._places: set[Place] = set()
        self._reported: set[tuple[Loss, int]] = set()
        self.is_unplaced = False

    def note(self, loss: Loss, start_s: float, end_s: float | None = None) -> None:
        start_s = max(start_s, 0.0)
        unsure = (start_s, math.inf) if loss is Loss.SHIFT else None
        self.add(Place(loss, start_s, max(start_s, end_s or 0.0), unsure))

    def add(self, place: Place) -> None:
        self.is_unplaced = False
        self._places = self._places | {place}  # a new set, since another thread may be reading

    def report(self, offset_s: float) -> None:
        """Log what is new and bears on a reading that began at `offset_s`."""
        for loss, spans in self._by_loss(offset_s).items():
            if fresh := [span for span in spans if (loss, round(span[0])) not in self._reported]:
                self._reported.update((loss, round(start_s)) for start_s, _ in fresh)
                log.warning("%s %s", self._name, loss.value.format(_listing(fresh)))

    def warnings(self, offset_s: float) -> list[str]:
        """Say all that has been found and bears on the sound from `offset_s` on, without naming the file."""
        return [f"{UNNAMED} {loss.value.format(_listing(spans))}" for loss, spans in self._by_loss(offset_s).items()]

    def unsure(self) -> list[Span]:
        """The stretches in which a word's times cannot be vouched for: the holes, and what may have shifted."""
        holes = [(place.start_s, place.end_s) for place in self._places if place.loss is Loss.HOLE]
        return holes + [place.unsure for place in self._places if place.unsure]

    def _by_loss(self, offset_s: float) -> dict[Loss, list[Span]]:
        places = sorted(self._places, key=lambda place: (place.start_s, place.loss.name))
        worse = [place for place in places if place.loss in (Loss.SHIFT, Loss.END)]
        found: dict[Loss, list[Span]] = {}
        for place in places:
            if place.loss not in _LOCAL or not any(_is_within(place, other) for other in worse):
                found.setdefault(place.loss, []).append((place.start_s, place.end_s))
        for loss, spans in found.items():
            found[loss] = [span for span in _joined(spans) if loss not in _LOCAL or span[1] >= offset_s]
        return {loss: spans for loss, spans in found.items() if spans}


def _is_within(place: Place, other: Place) -> bool:
    return other.start_s - _SAME_PLACE_S <= place.start_s and place.end_s <= other.end_s + _SAME_PLACE_S


def _joined(places: list[Span]) -> list[Span]:
    joined: list[Span] = []
    for start_s, end_s in sorted(places):
        if joined and start_s <= joined[-1][1] + _SAME_PLACE_S:
            joined[-1] = joined[-1][0], max(end_s, joined[-1][1])
        else:
            joined.append((start_s, end_s))
    return joined


def _listing(places: list[Span]) -> str:
    listed = [f"at {a:.1f} s" if b - a < 0.15 else f"from {a:.1f} s to {b:.1f} s" for a, b in places[:_MOST_LISTED]]
    n_more = len(places) - len(listed)
    return ", ".join(listed) + (f" and in {n_more:,} more {'places' if n_more > 1 else 'place'}" if n_more else "")
