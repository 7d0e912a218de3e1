"""How well each cue fits each place in the recording, by the rhythm of speech and by its words.

A score is a log likelihood ratio against a place picked at random. So a cue of another film gains nothing on average,
a translation is judged by rhythm alone without being told to, and scores can be added up and weighed against a break.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aligner.engine.matching.emissions import SYMBOLS
from aligner.engine.table import indices
from aligner.tasks.sync.settings import FEWEST_STEPS, LEAD_S, STEP_S, Settings
from aligner.tasks.sync.soundtrack import Soundtrack

_LONGEST_CUE_S = 30.0
_GAP_S = 0.5  # between cues, from which on the speech is likely to pause too
_SECOND_LETTER_S = 0.09  # is read this long after its word starts
_USUAL_LETTERS = 3000  # three letters turn up about once among so many
_NEARBY_LETTERS = 16  # as many are read in the time that a cue leaves open for each of its own


@dataclass(frozen=True)
class Cues:
    """Those that may be spoken, in order of start."""

    times: np.ndarray  # [cues, 2], in seconds
    letters: Sequence[np.ndarray]

    @property
    def gaps(self) -> np.ndarray:
        """[cues + 1]: the time with no cue before each, and after the last. Of the two ends nothing is known."""
        between = self.times[1:, 0] - np.maximum.accumulate(self.times[:-1, 1])
        return np.r_[0, between.clip(0), 0]


class Evidence:
    def __init__(self, sound: Soundtrack, cues: Cues, settings: Settings) -> None:
        self.cues, self._settings, self._gaps = cues, settings, cues.gaps
        self.n_steps = int((sound.duration_s + LEAD_S) / STEP_S) + 1
        self._margin = round(settings.widest_gap_s / STEP_S) + 3
        n_padded = self.n_steps + round(_LONGEST_CUE_S / STEP_S) + self._margin
        axis_s = np.arange(-self._margin, n_padded) * STEP_S - LEAD_S

        starts, ends = sound.speech.T
        pauses = np.r_[np.inf, starts[1:] - ends[:-1], np.inf]
        strength = ((pauses - settings.shortest_pause_s) / (settings.full_pause_s - settings.shortest_pause_s)).clip(
            0, 1
        )
        self._onsets = np.r_[-np.inf, starts[strength[:-1] > 0], np.inf]
        self._opens = _peaks(axis_s, starts, strength[:-1], settings.edge_s, settings.edge_s)
        self._closes = np.maximum(
            _peaks(axis_s, ends, strength[1:], settings.edge_s, settings.edge_s),
            _peaks(axis_s, ends, strength[1:] * settings.lingers, settings.edge_s, settings.linger_s),
        )
        spoken_s = np.r_[0, np.cumsum(ends - starts)].repeat(2)[1:-1]
        self._spoken_s = np.interp(axis_s, sound.speech.ravel(), spoken_s).astype(np.float32)  # up to each step

        triples = _triples(sound.letters)
        order = np.argsort(triples, kind="stable")
        self._triples, self._triples_s = triples[order], sound.letters_s[1:-1][order]

    def scores(self, cue: int, rate: float) -> np.ndarray:
        """[steps]: for the cue starting at each, once its length is multiplied by `rate`."""
        rhythm = self._rhythm(cue, rate)
        votes, counts = self._votes(cue, rate)
        odds = rhythm * np.exp(votes).repeat(counts)
        usual = rhythm.mean() + (odds.sum() - rhythm.sum()) / max(self.n_steps, FEWEST_STEPS)
        return np.log(self._settings.unspoken + odds * ((1 - self._settings.unspoken) / usual))

    def onsets_near(self, cues: np.ndarray, starts_s: np.ndarray, reach_s: float) -> np.ndarray:
        """When each cue's speech starts: after a pause or else at its first letters. NaN if neither is within reach."""
        after = np.searchsorted(self._onsets, starts_s)
        found = self._onsets[after - (self._onsets[after] - starts_s > starts_s - self._onsets[after - 1])]
        for k in np.flatnonzero(abs(found - starts_s) > reach_s):
            first = _triples(self.cues.letters[cues[k]][:3])
            span = np.searchsorted(self._triples, [first[0], first[0] + 1]) if len(first) else (0, 0)
            read_s = np.append(self._triples_s[slice(*span)] - _SECOND_LETTER_S, np.inf)
            found[k] = read_s[abs(read_s - starts_s[k]).argmin()]
        return np.where(abs(found - starts_s) <= reach_s, found, np.nan)

    def length_s(self, cue: int, rate: float) -> float:
        start, end = self.cues.times[cue]
        return min(max(float(end - start) * rate, STEP_S), _LONGEST_CUE_S)

    def _rhythm(self, cue: int, rate: float) -> np.ndarray:
        """Speech starts and stops with a cue, fills it, and keeps out of the gaps beside it."""
        settings, length = self._settings, round(self.length_s(cue, rate) / STEP_S)

        def at(values: np.ndarray, step: int) -> np.ndarray:
            return values[self._margin + step : self._margin + step + self.n_steps]

        def spoken_s(first: int, last: int) -> np.ndarray:
            return at(self._spoken_s, last) - at(self._spoken_s, first)

        gaps = self._gaps[cue : cue + 2].tolist()
        # The two cues beside a gap answer for half of it each, less the two steps by which their edges may be off.
        before, after = (max(2, round(min(gap / 2, settings.widest_gap_s) / STEP_S)) for gap in gaps)
        stray_s = spoken_s(-before, -2) + spoken_s(length + 2, length + after)
        filled = spoken_s(0, length) * (settings.inside / (length * STEP_S))
        opens, closes = (settings.no_edge_at_gap if gap > _GAP_S else settings.no_edge for gap in gaps)
        edges = (at(self._opens, 0) + opens) * (at(self._closes, length) + closes)
        return edges * np.exp(filled - settings.between * stray_s)

    def has_words(self, cue: int, rate: float, start_s: float) -> bool:
        """Whether more of the cue's letters were read there than chance explains."""
        votes, counts = self._votes(cue, rate)
        step = min(max(round((start_s + LEAD_S) / STEP_S), 0), self.n_steps - 1)
        return bool(votes[np.searchsorted(counts.cumsum(), step, side="right")] > 0)

    def _votes(self, cue: int, rate: float) -> tuple[np.ndarray, np.ndarray]:
        """Three letters that were read vote for the starts that would put the cue's same three near them.

        Gives each total, and the number of steps that it holds for.
        """
        settings, own, length_s = self._settings, _triples(self.cues.letters[cue]), self.length_s(cue, rate)
        spans = np.searchsorted(self._triples, np.column_stack([own, own + 1]))
        counts = spans[:, 1] - spans[:, 0]
        by_chance = _NEARBY_LETTERS * counts.clip(1) / max(len(self._triples), _USUAL_LETTERS)
        worth = (settings.hit_weight * np.log1p(0.3 / by_chance)).repeat(counts)
        into_s = (np.arange(1, len(own) + 1) / (len(own) + 1) * length_s).repeat(counts)
        # Words that were left out shift the rest, and the speech may be over well before the cue is.
        slack_s, read_s = 0.3 + 0.08 * length_s, self._triples_s[indices(spans)] + LEAD_S
        edges_s = np.concatenate([read_s - into_s - slack_s, read_s - 0.7 * into_s + slack_s])
        edges = (edges_s / STEP_S).round().clip(0, self.n_steps).astype(np.int32)
        order = np.argsort(edges)
        votes = np.append(0, np.append(worth, -worth)[order].cumsum()) - settings.chance_hits
        counts = np.diff(edges[order], prepend=0, append=self.n_steps)
        return votes.clip(0, settings.most_for_words).astype(np.float32), counts


def _triples(letters: np.ndarray) -> np.ndarray:
    return (letters[:-2] * len(SYMBOLS) + letters[1:-1]) * len(SYMBOLS) + letters[2:]


def _peaks(axis_s: np.ndarray, at_s: np.ndarray, heights: np.ndarray, rise_s: float, fall_s: float) -> np.ndarray:
    """The highest at each step of some peaks that rise and fall exponentially."""
    near = np.searchsorted(axis_s, at_s)[:, None] + np.arange(-round(4 * rise_s / STEP_S), round(4 * fall_s / STEP_S))
    near = near.clip(0, len(axis_s) - 1)
    after_s, curve = axis_s[near] - at_s[:, None], np.zeros(len(axis_s), np.float32)
    np.maximum.at(curve, near, heights[:, None] * np.exp(np.minimum(after_s / rise_s, -after_s / fall_s)))
    return curve
