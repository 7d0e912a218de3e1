"""Give each sentence to one recording, and say from when to when it plays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from aligner.jobs.book.claims import Aside, Claim, as_aside, unread_parts
from aligner.jobs.book.follow import Narration
from aligner.jobs.book.script import Script
from aligner.jobs.book.takes import Take, choose_claims

_LEAD_S = 0.05  # before a sentence's first word, since a player seeks only to about that
_LONGEST_PAUSE_S, _TAIL_S = 3.0, 0.5  # that plays after a sentence: before the next, and before anything else
_RUNS_ON_S, _LONGEST_SLIP_S = 0.2, 3.0  # speech this close to a sentence's end and this short is part of it


class Spoken(NamedTuple):
    """A sentence with the pause after it. `unread` are its `unread_parts`."""

    claim: Claim
    recording: int
    start: float
    end: float
    unread: list[tuple[int, int]]


@dataclass(frozen=True)
class Settled:
    sentences: dict[int, Spoken]
    passed_over: list[list[Aside]]  # for each recording

    def recordings(self) -> list[int]:
        """Those that are used, in the book's order."""
        return list(dict.fromkeys(self.sentences[sentence].recording for sentence in sorted(self.sentences)))


def settle(narrations: Sequence[Narration], script: Script) -> Settled:
    """Time the chosen take of each sentence, and pass over all other speech."""
    return play(with_best_takes(narrations, script), script)


def with_best_takes(narrations: Sequence[Narration], script: Script) -> list[Narration]:
    """Leave each sentence in one place of one narration."""
    winners = choose_claims([narration.claims for narration in narrations], script)
    return [with_only(narration, winners, script) for narration in narrations]


def with_only(narration: Narration, winners: Take, script: Script) -> Narration:
    """Make asides of the claims that have not won."""
    won = [claim for claim in narration.claims if winners.get(claim.sentence) is claim]
    lost = [as_aside(claim, script) for claim in narration.claims if winners.get(claim.sentence) is not claim]
    return replace(narration, claims=won, asides=sorted([*lost, *narration.asides]))


def play(narrations: Sequence[Narration], script: Script) -> Settled:
    """Time the sentences of narrations that have none in common."""
    settled = Settled({}, [[] for _ in narrations])
    for number, narration in enumerate(narrations):
        parts: list[Claim | Aside] = [*narration.claims, *narration.asides]
        for part in _played(sorted(parts, key=lambda part: part.start), number, narration, script):
            if isinstance(part, Spoken):
                settled.sentences[part.claim.sentence] = part
            else:
                settled.passed_over[number].append(part)
    return settled


def _played(
    parts: list[Claim | Aside], recording: int, narration: Narration, script: Script
) -> Iterator[Spoken | Aside]:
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
        yield Spoken(part, recording, min(start, part.start), reached, unread_parts(part, script))
