"""Paths through runs of phones and pauses: the network's scores, held near the words' times, under DTW."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from aligner.engine.networks.phones import STATES, PhoneNetwork, Vectors
from aligner.engine.ragged import to_device
from aligner.engine.table import Table
from aligner.kernels.dtw import dtw

SAID, PAUSE, OPTIONAL, FIXED = range(4)  # kinds of unit. FIXED is a whole word that keeps its time
# For each kind, its states that a path may use, and those that it must.
_USABLE = np.array([[1, 1, 1], [0, 1, 0], [1, 1, 1], [0, 1, 0]], bool)
_NEEDED = np.array([[1, 0, 1], [0, 0, 0], [0, 0, 0], [0, 0, 0]], bool)
_WALL = 100.0
_MOST_CELLS = 1 << 28


@dataclass(frozen=True)
class Tuning:
    """Chosen on held-out training speakers and the French development set. Lengths are in steps, and costs in nats."""

    tolerance: float = 2.0  # by which a phone may lie outside its word's time freely
    slack: float = 3.0  # beyond that, for each nat that a step costs
    reach: int = 9  # either side of the path's boundary, where the final one is looked for
    state_weight: float = 0.06  # there, of the states' scores beside the edge's
    edge_weight: float = 1.0
    word_weight: float = 0.5  # and of nearness to the word's own boundary
    shortest_pause: int = 6  # a shorter gap is a closure or a glottal stop, and goes to the word that it opens


@dataclass(frozen=True)
class Units(Table):
    """Phones and pauses, in runs that each get one path. Steps count from the start of the run's window."""

    run: np.ndarray
    kind: np.ndarray
    sounds: np.ndarray  # [3]: the one before, its own and the one after, as rows of the table of features
    expected: np.ndarray  # [2]: the steps that its word, or its pause, was given


class Runs(NamedTuple):
    window: np.ndarray  # its item in the batch
    steps: np.ndarray  # [2]: the first, and one past the last


@dataclass(frozen=True)
class Scorer:
    """The network's reading of a batch of windows. `features` is [sounds, 2, features]."""

    network: PhoneNetwork
    steps: Vectors
    features: Tensor
    tuning: Tuning

    def paths(self, units: Units, runs: Runs) -> tuple[np.ndarray, np.ndarray]:
        """Each unit's first step and one past its last, and each run's cost. With no path, they are -1 and infinite."""
        spans, costs = np.full((len(units), 2), -1), np.full(len(runs.window), np.inf)
        counts, lengths = np.bincount(units.run, minlength=len(costs)), np.diff(runs.steps)[:, 0]
        firsts, cells = counts.cumsum() - counts, STATES * counts * np.maximum(lengths, 1)
        sizes = np.log2(cells.clip(1 << 13)) // 3  # runs of like size share a batch
        for size in np.unique(sizes):
            alike = np.flatnonzero(sizes == size)
            n_cells = len(alike) * STATES * counts[alike].max() * lengths[alike].max()
            for some in np.array_split(alike, min(len(alike), 1 + n_cells // _MOST_CELLS)):
                real = np.arange(counts[some].max()) < counts[some, None]
                rows = np.where(real, firsts[some, None] + np.arange(real.shape[1]), 0)
                found, costs[some] = self._solve(units[rows], counts[some], Runs(runs.window[some], runs.steps[some]))
                spans[rows[real]] = found.reshape(-1, 2).take(np.flatnonzero(real), 0)
        return spans, costs

    def _solve(self, units: Units, counts: np.ndarray, runs: Runs) -> tuple[np.ndarray, np.ndarray]:
        """The columns of `units` are padded to [runs, units, ...]."""
        device, lengths = self.features.device, np.diff(runs.steps)[:, 0]
        steps = to_device(runs.steps[:, :1], device) + torch.arange(max(1, lengths.max()), device=device)
        heard = self.steps.states[
            to_device(runs.window[:, None], device), steps.clamp(max=self.steps.states.shape[1] - 1)
        ]
        states = self._vectors(units.sounds).states
        scores = (states.flatten(1, 2) @ heard.mT).unflatten(1, (-1, STATES))

        start, end = to_device(units.expected.astype(np.float32), device)[..., None].unbind(2)
        outside = torch.maximum(start - steps[:, None], steps[:, None] - end)
        astray = ((outside - self.tuning.tolerance) / self.tuning.slack).clamp_(0, _WALL)
        if (units.kind == FIXED).any():
            astray = torch.where(to_device(units.kind == FIXED, device)[..., None], _WALL * outside.sign(), astray)
        cost = (astray[:, :, None] - scores).flatten(1, 2)
        cost += to_device(np.where(_USABLE[units.kind], 0, np.inf).astype(np.float32), device).flatten(1)[..., None]
        n_rows, n_steps = to_device(np.stack([STATES * counts, lengths]), device)
        spans = dtw(cost, n_rows, n_steps, ~to_device(_NEEDED[units.kind], device).flatten(1))

        places = torch.arange(cost.shape[2], device=device).repeat(len(cost), 1)
        ends = spans[..., 1].long().masked_fill(spans[..., 1] < 0, cost.shape[2])
        rows = torch.searchsorted(ends, places, right=True).clamp(max=cost.shape[1] - 1)
        totals = cost.gather(1, rows[:, None])[:, 0].masked_fill(places >= n_steps[:, None], 0).sum(1).cpu().numpy()
        found = torch.stack([spans[:, ::STATES, 0], spans[:, STATES - 1 :: STATES, 1]], -1).cpu().numpy()
        return np.where(found < 0, -1, found + runs.steps[:, None, :1]), np.where(found[:, 0, 0] < 0, np.inf, totals)

    def boundaries(
        self, window: np.ndarray, sounds: np.ndarray, kinds: np.ndarray, steps: np.ndarray, words: np.ndarray
    ) -> np.ndarray:
        """Where each boundary lies, between steps: the median of a distribution around the path's.

        `sounds` [4] and `kinds` [2] are of the units around it. `steps` [3] are where the path enters the unit
        before it, crosses it and leaves the unit after it. `words` is where a word's own boundary lay, or NaN.
        """
        device, tuning = self.features.device, self.tuning
        first, crossing, last = to_device(steps, device)[..., None].unbind(1)
        places = crossing + torch.arange(-tuning.reach, tuning.reach + 1, device=device)
        at = to_device(window[:, None], device), places.clamp(0, self.steps.states.shape[1] - 1)
        both = self._vectors(np.stack([sounds[:, :3], sounds[:, 1:]], 1))
        scores = (both.states.flatten(1, 2) @ self.steps.states[at].mT).float().unflatten(1, (2, STATES))
        usable = _USABLE[kinds] & np.array([[0, 1, 1], [1, 1, 0]], bool)
        before, after = scores.masked_fill(~to_device(usable, device)[..., None], -torch.inf).amax(2).unbind(1)
        odds = tuning.state_weight * ((before - after).cumsum(1) - (before - after))
        odds += tuning.edge_weight * (self.steps.edges[at] @ both.edges[:, 1, :, None])[..., 0]
        distance = (places - 0.5 - to_device(words.astype(np.float32), device)[:, None]).nan_to_num()
        odds -= tuning.word_weight * (1 + (distance / 2).square()).log()
        probs = odds.masked_fill(((places <= first) | (places >= last)) & (places != crossing), -torch.inf).softmax(1)
        median = ((0.5 - (probs.cumsum(1) - probs)) / probs.clamp(min=1e-9)).clamp(0, 1).sum(1)
        return (places[:, 0] - 1 + median).cpu().numpy()

    def _vectors(self, sounds: np.ndarray) -> Vectors:
        before, own, after = to_device(sounds, self.features.device).unbind(-1)
        features = self.features
        return self.network.phones(
            torch.stack([features[before, 1], *features[own].unbind(-2), features[after, 0]], -2)
        )
