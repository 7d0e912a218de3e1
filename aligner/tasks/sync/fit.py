"""Settle the rate at which the subtitles drift, and the exact offset of each run of cues."""

from dataclasses import dataclass

import numpy as np

from aligner.engine.table import indices
from aligner.tasks.sync.evidence import Evidence
from aligner.tasks.sync.search import Run, find_runs
from aligner.tasks.sync.settings import RATIOS, STEP_S, Settings

_RATE_STEP = 0.004  # over a block of cues, half of this is about 0.1 s
_RATES = np.exp(_RATE_STEP * np.arange(-60, 61))
_BLOCK, _FEWEST_BLOCKS, _MOST_BLOCKS = 12, 3, 16
_HOPELESS = 40.0  # nats behind the best rate
_MOST_SEARCHES = 8
_LONG_RUN = 50  # cues


@dataclass(frozen=True)
class Fit:
    rate: float
    runs: list[Run]
    score: float


def find_fit(evidence: Evidence, settings: Settings) -> Fit:
    """At a rate that is a little off, the runs come out as steps, and the slope inside them gives the next to try."""
    waiting, span_s = _likely_rates(evidence, settings), np.ptp(evidence.cues.times[:, 0])
    fits: dict[float, Fit] = {}  # by the rate that was searched

    def is_same(a: float, b: float) -> bool:
        return abs(a - b) * span_s < STEP_S

    while waiting and len(fits) < _MOST_SEARCHES:
        rate = waiting.pop(0)
        if any(is_same(rate, other) for other in fits):
            continue
        runs, score = find_runs(evidence, rate, settings)
        refined, runs = _refined(evidence, rate, runs, settings)
        fits[rate] = Fit(refined, runs, score - _cost(refined, settings))
        if not is_same(refined, rate):
            waiting.insert(0, refined)
        elif sum(last + 1 - first for first, last, _ in runs) > max(
            _LONG_RUN * len(runs), len(evidence.cues.times) / 2
        ):
            break  # such long runs leave no doubt of the rate
    return max(fits.values(), key=lambda fit: fit.score)


def _cost(rate: float, settings: Settings) -> float:
    return 0.0 if rate == 1 else settings.frame_rate_cost if rate in RATIOS else settings.other_rate_cost


def _likely_rates(evidence: Evidence, settings: Settings) -> list[float]:
    """Short blocks of cues each look for their best place at every rate, so that breaks do not matter yet."""
    starts_s, rates = evidence.cues.times[:, 0], np.array([1.0, *RATIOS, *_RATES[_RATES != 1]])
    blocks = np.array_split(np.arange(len(starts_s)), -(-len(starts_s) // _BLOCK))
    scores = -np.array([_cost(rate, settings) for rate in rates])
    alike = (np.log(rates) / 0.04).round()  # a cue's own length hardly differs among these
    for number, block in enumerate(blocks[:: -(-len(blocks) // _MOST_BLOCKS)]):
        is_open = (number < _FEWEST_BLOCKS) | (scores > scores.max() - _HOPELESS)
        for group in np.unique(alike[is_open]):
            own = [evidence.scores(cue, float(np.exp(0.04 * group))) for cue in block]
            for k in np.flatnonzero(is_open & (alike == group)):
                total = np.zeros(evidence.n_steps, np.float32)
                for each, start_s in zip(own, starts_s[block] - starts_s[block[0]], strict=True):
                    later = each[round(start_s * rates[k] / STEP_S) :]
                    total[: len(later)] += later
                scores[k] += np.logaddexp(0, total.max() - np.log(evidence.n_steps))
    # Blocks cannot tell 1 from 1.001, so near neighbours of the best are all tried.
    return [float(rates[k]) for k in np.argsort(-scores)[:4] if scores[k] > scores.max() - 10]


def _refined(evidence: Evidence, rate: float, runs: list[Run], settings: Settings) -> tuple[float, list[Run]]:
    """A robust regression of the onsets of speech on the cues' starts, with one slope and an offset for each run."""
    if not runs:
        return rate, runs
    spans = np.array([(run.first, run.last + 1) for run in runs])
    cues, owner = indices(spans), np.arange(len(runs)).repeat(np.diff(spans)[:, 0])
    old_s, reach_s = evidence.cues.times[cues, 0], 3 * settings.edge_s
    new_s = found_s = rate * old_s + np.array([run.offset_s for run in runs])[owner]
    for _ in range(5):
        onsets_s = evidence.onsets_near(cues, new_s, reach_s)
        # A cue with no onset near it holds faintly to where the search put it.
        weights = np.nan_to_num((1 - ((onsets_s - new_s) / reach_s) ** 2) ** 2) + 1e-4
        targets = np.where(np.isnan(onsets_s), found_s, onsets_s)
        x_means, y_means = (np.bincount(owner, weights * v) / np.bincount(owner, weights) for v in (old_s, targets))
        x, y = old_s - x_means[owner], targets - y_means[owner]
        spread = weights @ x**2 + 1e-9
        slope = float(weights @ (x * y) / spread)
        # Few cues say little of their own scatter, so three more are counted at the usual one.
        variance = (weights @ (y - slope * x) ** 2 + 3 * settings.edge_s**2) / (weights.sum() + 3) / spread
        rate = min((1.0, *RATIOS, slope), key=lambda one: (one - slope) ** 2 / (2 * variance) + _cost(one, settings))
        offsets_s = y_means - rate * x_means
        new_s = rate * old_s + offsets_s[owner]
    return rate, [run._replace(offset_s=float(offset_s)) for run, offset_s in zip(runs, offsets_s, strict=True)]
