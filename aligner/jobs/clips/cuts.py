"""Choose among the pauses, so that clips have the right length and end with sentences where they can."""

import math
from collections.abc import Iterator

import numpy as np

from aligner.jobs.clips.pauses import Pauses

# What a cut costs. One at a sentence's end pays, so that a sentence that is long enough is a clip of its own.
_AFTER_SENTENCE, _AFTER_CLAUSE, _ANYWHERE = -1.0, 3.0, 6.0
_LONG_PAUSE_MS, _FOR_LONG_PAUSE = 600, 2.5
_LOSS_PER_MS = 0.05  # of speech that fits no clip


def cut_costs(pauses: Pauses, opens_sentence: np.ndarray, opens_clause: np.ndarray) -> np.ndarray:
    inside = np.where(np.append(opens_clause, True), _AFTER_CLAUSE, _ANYWHERE)
    inside -= _FOR_LONG_PAUSE * (pauses.length_ms / _LONG_PAUSE_MS).clip(0, 1)
    return np.where(np.append(opens_sentence, True), _AFTER_SENTENCE, inside)


def cheapest_cuts(
    places: np.ndarray, pauses: Pauses, costs: np.ndarray, shortest_ms: float, longest_ms: float
) -> Iterator[tuple[int, int]]:
    """Spans that run from the first of these rows of `pauses` to the last. As little as may be has a wrong length."""
    starts, ends, own_costs = (column[places].tolist() for column in (pauses.start_ms, pauses.end_ms, costs))
    best, came_from = [0.0] + [math.inf] * (len(places) - 1), [0] * len(places)
    for last in range(1, len(places)):
        for first in range(last - 1, -1, -1):
            length_ms = ends[last] - starts[first]
            if length_ms > longest_ms and first < last - 1:
                break
            loss = 0.0 if shortest_ms <= length_ms <= longest_ms else _ANYWHERE + _LOSS_PER_MS * length_ms
            if (total := best[first] + loss + own_costs[last]) < best[last]:
                best[last], came_from[last] = total, first
    spans, last = [], len(places) - 1
    while last:
        spans.append((int(places[came_from[last]]), int(places[last])))
        last = came_from[last]
    return reversed(spans)
