"""Find the runs of cues that move together: the best path through all cues and all places, at one rate."""

from typing import NamedTuple

import numpy as np

from aligner.tasks.sync.evidence import Evidence
from aligner.tasks.sync.settings import FEWEST_STEPS, LEAD_S, STEP_S, Settings


class Run(NamedTuple):
    """Cues `first` to `last` start at `rate * start + offset_s`."""

    first: int
    last: int
    offset_s: float


def find_runs(evidence: Evidence, rate: float, settings: Settings) -> tuple[list[Run], float]:
    """The runs in order, and their score. Cues between two runs have no place, as in a scene that was cut.

    A cue either keeps the offset of the one before it or pays for a break, which must keep the cues in order. Memory
    stays in proportion to the recording, because only runs that were the best up to some place are remembered.
    """
    n_steps, gaps = evidence.n_steps, evidence.cues.gaps[:-1].clip(max=30)
    starts = (evidence.cues.times[:, 0] * rate / STEP_S).round().astype(int)
    starts_at = np.log(max(n_steps, FEWEST_STEPS)) + settings.break_cost
    break_costs = starts_at - np.log((1 + gaps) / (1 + gaps.mean()))  # a longer gap is likelier to hold a break
    break_costs[0] = np.log(n_steps)

    # For the run that is going on, by offset: its score, its first cue, and the run before it.
    going_score = np.full(n_steps + starts[-1] - starts[0], -np.inf, np.float32)
    going_first, going_before = np.zeros((2, len(going_score)), np.int32)
    # For the best runs that are over by each step: their score, and the last one's row in `ended`.
    over_score, over_run = np.zeros(n_steps + 1, np.float32), np.full(n_steps + 1, -1, np.int32)
    ended, n_ended = [np.zeros((0, 4), np.int32)], 0  # first cue, last cue, its step, and the run before

    for cue, start in enumerate(starts):
        here = slice(starts[-1] - start, starts[-1] - start + n_steps)
        score, first, before = going_score[here], going_first[here], going_before[here]
        anew = over_score[:-1] - float(break_costs[cue])
        breaks = anew > score
        for column, new in ((score, anew), (first, cue), (before, over_run[:-1])):
            np.copyto(column, new, where=breaks)
        score += evidence.scores(cue, rate)

        # The next run may start halfway through this cue, which may have stayed on after its speech.
        half = min(round(evidence.length_s(cue, rate) / STEP_S / 2), n_steps)
        over_score -= settings.skip_cost
        to_beat = np.append(over_score[half:-1], over_score[-1:].repeat(half))
        best = np.flatnonzero(score > to_beat)
        best = best[score[best] == np.maximum.accumulate(score[best])]
        ended.append(np.column_stack([first[best], np.full(len(best), cue), best, before[best]]).astype(np.int32))
        if len(best):
            over_at = np.minimum(best + half, n_steps)
            later, counts = slice(over_at[0], None), np.diff(over_at, append=n_steps + 1)
            offered, rows = score[best].repeat(counts), np.arange(n_ended, n_ended + len(best), dtype=np.int32)
            np.copyto(over_run[later], rows.repeat(counts), where=offered > over_score[later])
            np.maximum(over_score[later], offered, out=over_score[later])
        n_ended += len(best)

    runs, table, row = list[Run](), np.concatenate(ended), over_run[-1]
    while row >= 0:
        first_cue, last_cue, step, row = table[row].tolist()
        runs.append(Run(first_cue, last_cue, float((step - starts[last_cue]) * STEP_S - LEAD_S)))
    n_skipped = len(starts) - sum(run.last + 1 - run.first for run in runs)
    return runs[::-1], float(over_score[-1]) + n_skipped * settings.skip_cost
