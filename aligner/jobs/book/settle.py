"""Give each sentence to one recording, and say from when to when it plays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from aligner.jobs.book.claims import Aside, Claim, as_aside
from aligner.jobs.book.follow import Narration
from aligner.jobs.book.script import Script
from aligner.jobs.book.takes import choose_claims

_LEAD_S = 0.05  # before a sentence's first word, since a player seeks only to about that
_LONGEST_PAUSE_S, _TAIL_S = 3.0, 0.5  # that plays after a sentence: before the next, and before anything else
_RUNS_ON_S, _LONGEST_SLIP_S = 0.2, 3.0  # speech this close to a sentence's end and this short is part of it


class Spoken(NamedTuple):
    """A sentence with the pause after it."""

    claim: Claim
    recording: int
    start: float
    end: float


@dataclass(frozen=True)
class Settled:
    sentences: dict[int, Spoken]
    passed_over: list[list[Aside]]  # for each recording

    def recordings(self) -> list[int]:
        """Those that are used, in the book's order."""
        return list(dict.fromkeys(self.sentences[sentence].recording for sentence in sorted(self.sentences)))


def settle(narrations: Sequence[Narration], script: Script) -> Settled:
    """Time the chosen take of each sentence, and pass over all other speech."""
    winners = choose_claims([narration.claims for narration in narrations], script)
    settled = Settled({}, [[] for _ in narrations])
    for number, narration in enumerate(narrations):
        own = [claim if winners.get(claim.sentence) is claim else as_aside(claim, script) for claim in narration.claims]
        for part in _played(sorted([*own, *narration.asides], key=lambda part: part.start), number, narration):
            if isinstance(part, Spoken):
                settled.sentences[part.claim.sentence] = part
            else:
                settled.passed_over[number].append(part)
    return settled


def _played(parts: list[Claim | Aside], recording: int, narration: Narration) -> Iterator[Spoken | Aside]:
    """Speech inside a sentence, or that runs on from it, plays with it."""
    at, reached = 0, 0.0
    while at < len(parts):
        part, at = parts[at], at + 1
        start, end = max(reached, part.start - _LEAD_S), part.end
        if isinstance(part, Aside):
            reached = max(reached, end)
            yield part
            continue
        while at < len(parts) and isinstance(slip := parts[at], Aside):
            if slip.start > end + _RUNS_ON_S or slip.end > part.end + _LONGEST_SLIP_S:
                break
            end, at = max(end, slip.end), at + 1
        following = parts[at] if at < len(parts) else None
        limit = following.start - _LEAD_S if following else narration.duration_s
        reached = max(end, min(limit, end + (_LONGEST_PAUSE_S if isinstance(following, Claim) else _TAIL_S)))
        yield Spoken(part, recording, min(start, part.start), reached)
