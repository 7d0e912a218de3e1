"""From kept results to what plays, with a word about every correction that does not."""

import logging
from collections.abc import Sequence
from itertools import groupby

from aligner.base.strings import count, excerpt
from aligner.errors import AudioError
from aligner.formats.results.ownership import has_edits
from aligner.jobs.book.kept import Kept
from aligner.jobs.book.script import Script
from aligner.jobs.book.settle import Settled, play, with_only
from aligner.jobs.book.takes import PASSAGE, latest_claims

_log = logging.getLogger("aligner")


def settle_kept(kept: Sequence[Kept], script: Script) -> tuple[Settled, list[str]]:
    """Settle the results whose recordings are there, and list those recordings."""
    present = sorted((one for one in kept if one.file), key=lambda one: (one.run, one.path))
    runs = (own for _, own in groupby(present, lambda one: one.run))
    winners = latest_claims([[claim for one in own for claim in one.reading.narration.claims] for own in runs], script)
    for one in kept:
        claims = one.reading.narration.claims
        if not one.file:
            _leave_out(one, sum(claim.sentence not in winners for claim in claims))
            continue
        if (n_lost := sum(winners.get(claim.sentence) is not claim for claim in claims)) and has_edits(one.result):
            lost = count(n_lost, "sentence")
            _log.warning("%s: it has edits and is kept, but a later recording replaces it for %s", one.path, lost)
        if reworded := one.reading.reworded:
            first, others = excerpt(script.text(reworded[0])), count(len(reworded), "sentence")
            _log.warning("%s: the book keeps its own wording in %s, such as %s", one.path, others, first)
    narrations = [with_only(one.reading.narration, winners, script) for one in present]
    return play(narrations, script), [str(one.file) for one in present]


def _leave_out(kept: Kept, n_unread: int) -> None:
    """Go on without a result whose recording has gone, if others read nearly all that it did."""
    gone = f"{kept.path}: its recording {kept.result.audio} is not there, or is another now"
    if n_unread >= PASSAGE or 2 * n_unread > len(kept.reading.narration.claims):
        raise AudioError(f"{gone}; give that as AUDIO, or move the result away to do without it")
    _log.warning("%s, so it is left out", gone)
