"""Choose between readings of the same text, so that a listener hears one take and no patchwork of two."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from aligner.jobs.book.claims import Claim
from aligner.jobs.book.script import Script

Take = dict[int, Claim]  # by sentence

_AS_GOOD = 0.9  # of the best take's weight on a page, which lets the rest of the book decide
_SAME_TEXT = 0.75  # of a chosen take's sentences, which makes another a second reading and no continuation
PASSAGE = 8  # sentences in a row, which are too many to lose for the sake of one take


def choose_claims(recordings: Sequence[list[Claim]], script: Script) -> Take:
    """Pick one claim for each sentence that is played, from each recording's claims in order of time."""
    pages = defaultdict[int, list[tuple[Take, float]]](list)
    for take in (take for claims in recordings for take in _takes(claims)):
        total = _weight(take)
        for page, sentences in groupby(sorted(take), script.chapter.__getitem__):
            pages[page].append(({sentence: take[sentence] for sentence in sentences}, total))
    chosen: Take = {}
    for takes in pages.values():
        used: list[Take] = []
        for take in _best_first(takes):
            used.append(_addition(take, used))
            chosen |= used[-1]
    return chosen


def latest_claims(runs: Sequence[list[Claim]], script: Script) -> Take:
    """Let the claims of each run replace earlier ones, which do not fill a short gap in a passage that is read anew."""
    chosen: Take = {}
    for claims in runs:
        own = {claim.sentence: claim for claim in claims}
        for before, after in pairwise(sorted(own)):
            is_inside = {before - 1, after + 1} <= own.keys() and script.chapter[before] == script.chapter[after]
            if is_inside and after - before <= PASSAGE:
                for sentence in range(before + 1, after):
                    chosen.pop(sentence, None)
        chosen |= own
    return chosen


def _takes(claims: list[Claim]) -> list[Take]:
    """Divide a recording where it goes back. A narrator who goes back a little and reads on has mended a take."""
    runs: list[Take] = []
    for claim in claims:
        if not runs or claim.sentence <= next(reversed(runs[-1])):
            runs.append({})
        runs[-1][claim.sentence] = claim
    takes: list[Take] = []
    for run in runs:
        first, last = min(run), max(run)
        mended = next(
            (take for take in reversed(takes) if first in take and min(take) < first and max(take) < last), None
        )
        if mended:
            mended.update(run)
        else:
            takes.append(run)
    return takes


def _best_first(takes: list[tuple[Take, float]]) -> Iterator[Take]:
    """Rank the takes of a page, each given with its weight on all pages. Of equals, the later one comes first."""
    left = [(_weight(take), total, number) for number, (take, total) in enumerate(takes)]
    while left:
        enough = _AS_GOOD * max(left)[0]
        best = max((row for row in left if row[0] >= enough), key=lambda row: row[1:])
        left.remove(best)
        yield takes[best[2]][0]


def _addition(take: Take, used: list[Take]) -> Take:
    """What a take adds to better ones: a long passage that they lack, or the text before or after theirs."""
    taken = {sentence for other in used for sentence in other.keys() & take.keys()}
    is_second_reading = any(len(taken & other.keys()) >= _SAME_TEXT * len(other) for other in used if other)
    ends, added = (min(take), max(take)), Take()
    for is_taken, own in groupby(take, taken.__contains__):
        run = list(own)
        is_at_end = run[0] in ends or run[-1] in ends
        if not is_taken and (len(run) >= PASSAGE or (is_at_end and not is_second_reading)):
            added |= {sentence: take[sentence] for sentence in run}
    return added


def _weight(take: Take) -> float:
    return sum(claim.weight for claim in take.values())
