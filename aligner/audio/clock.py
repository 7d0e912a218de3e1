"""Put decoded sound at the time that its stamps give, and note where some is missing."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from aligner.audio.damage import Damage, Loss
from aligner.audio.packets import Piece
from aligner.audio.source import Samples

# Stamps are rounded, and live recorders jitter.
_SLACK_S, _EXACT_SLACK_S = 0.05, 0.005
# Opus in a call sends nothing for 0.4 s at a time while nobody speaks. Only a longer gap is worth a warning.
_PAUSE_S = 0.5
# Where a clock may restart, a jump this long is a new clock and not a silence.
_NEW_CLOCK_S = 10.0


@dataclass(frozen=True)
class Stamps:
    """What a format's time stamps can show."""

    are_counted: bool = False  # FFmpeg makes them up by counting packets, so lost sound leaves no gap
    are_exact: bool = False  # so even one lost frame shows
    is_packed: bool = False  # nothing belongs between packets
    may_pause: bool = True  # a whole file may have gaps
    may_restart: bool = False  # as in broadcasts and chained Ogg
    lag_s: float = 0.1  # how long after lost bytes the gap may show


class Clock:
    """One reading from `offset_s`. `zero_s` is the stamp at which a player shows 0:00.

    `longest_pass` is the most bytes that were passed over in one place, and the time of that place.
    """

    def __init__(self, rate: int, zero_s: float, offset_s: float, stamps: Stamps, damage: Damage) -> None:
        self._rate, self._offset_s, self._stamps, self._damage = rate, offset_s, stamps, damage
        self._origin_s = zero_s + offset_s
        self._at = round(-self._origin_s * rate)  # Where the next sample belongs, in frames from the origin.
        self._recent_pass: tuple[int, float] | None = None
        self.longest_pass: tuple[int, float] | None = None

    @property
    def now_s(self) -> float:
        return self._offset_s + self._at / self._rate

    def place(self, pieces: Iterable[Piece]) -> Iterator[Samples]:
        """Fill a late start and gaps with silence, and drop what lies before the origin or is stamped twice."""
        n_given = 0
        for i, piece in enumerate(pieces):
            if i == 0 and piece.time_s is not None:
                self._at = round((piece.time_s - self._origin_s) * self._rate)
            self._follow(piece)
            while n_given < self._at:
                n_silent = min(self._at - n_given, self._rate)
                yield np.zeros((n_silent, piece.samples.shape[1]), np.float32)
                n_given += n_silent
            fresh = piece.samples[n_given - self._at :]
            self._at += len(piece.samples)
            n_given += len(fresh)
            if len(fresh):
                yield fresh

    def _follow(self, piece: Piece) -> None:
        stamped = self._at if piece.time_s is None else round((piece.time_s - self._origin_s) * self._rate)
        jump_s = (stamped - self._at) / self._rate
        slack_s = _EXACT_SLACK_S if self._stamps.are_exact else _SLACK_S
        if abs(jump_s) <= slack_s and not (piece.after_failure or piece.n_passed):
            return
        stamps, before_s = self._stamps, self.now_s
        if self._recent_pass and before_s - self._recent_pass[1] > stamps.lag_s:
            self._recent_pass = None
        if piece.n_passed:
            self._recent_pass = max(self._recent_pass or (0, 0.0), (piece.n_passed, before_s))
            self.longest_pass = max(self.longest_pass or (0, 0.0), self._recent_pass)
        n_passed, passed_s = self._recent_pass or (0, before_s)
        # A new clock comes with no bytes, and a hole with about as many as its sound took.
        restarts = stamps.may_restart and jump_s > _NEW_CLOCK_S and 4 * n_passed < jump_s * piece.bytes_per_s
        if jump_s < -1 or restarts:
            self._origin_s += jump_s
        elif abs(jump_s) > slack_s:
            self._at = stamped

        if restarts:
            self._damage.note(Loss.JUMP, before_s)
        elif piece.after_failure or (n_passed and stamps.is_packed):
            self._damage.note(Loss.SHIFT if stamps.are_counted else Loss.HOLE, passed_s, self.now_s)
        elif jump_s > _SLACK_S and (n_passed or not stamps.may_pause):
            self._damage.note(Loss.HOLE, passed_s, self.now_s)
        elif jump_s > _PAUSE_S:
            self._damage.note(Loss.GAP, before_s, self.now_s)
