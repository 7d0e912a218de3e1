"""Find text that was only forced in. Where the sound is hard, any text can be placed and seems to fit.

A text that is there fits its window better than it fits the same sound backwards, or else the decoder knows its words.
"""

from dataclasses import replace

import numpy as np

from aligner.engine.matching.match import Match
from aligner.engine.matching.path import build_trellis, find_coarse_path
from aligner.engine.model.windows import Windows
from aligner.engine.policy import Policy
from aligner.engine.ragged import to_device
from aligner.engine.table import indices, sums
from aligner.engine.timing.tables import TimedWords

_MOST_CONFIDENCE = 0.01  # in a word that was forced in, which is under every timer's threshold


def doubt_forced_text(timed: TimedWords, match: Match, policy: Policy) -> TimedWords:
    """Vouch for no word of a window in which neither the decoder nor the letters fit the text better than chance."""
    windows, is_own = match.windows, (timed.word >= 0) & ~np.isnan(timed.times[:, 0])
    is_forced = np.bincount(timed.window, is_own * (policy.forced_confidence - timed.by_decoder), len(windows)) > 0
    if not (is_forced.any() and match.by_head.has_letters):
        return timed
    n_letters = np.bincount(timed.window, is_own * [len(word.key) for word in timed.spelling], len(windows))
    if not (is_forced := _with_enough_letters(is_forced, n_letters, windows, policy)).any():
        return timed
    leads, n_letters = is_forced * _lead_over_chance(match, is_forced, policy), is_forced * n_letters
    # The two paths may spend the text on different windows, so a recording's leads must also hold together.
    all_leads, all_letters = (np.bincount(windows.recording, each)[windows.recording] for each in (leads, n_letters))
    is_forced &= (leads < policy.chance_lead * n_letters**0.5) | (all_leads < policy.chance_lead * all_letters**0.5)
    rows = _with_enough_letters(is_forced, n_letters, windows, policy)[timed.window] & is_own
    confidence, gain, heard = timed.confidence.copy(), timed.gain.copy(), timed.heard.copy()
    confidence[rows] *= _MOST_CONFIDENCE
    gain[rows] = np.minimum(gain[rows], 0)
    heard[rows] = None
    return replace(timed, confidence=confidence, gain=gain, heard=heard)


def _with_enough_letters(marked: np.ndarray, n_letters: np.ndarray, windows: Windows, policy: Policy) -> np.ndarray:
    """Keep the marks of those recordings whose marked windows hold enough letters, together, to be judged."""
    return marked & (np.bincount(windows.recording, marked * n_letters) >= policy.fewest_forced)[windows.recording]


def _lead_over_chance(match: Match, marked: np.ndarray, policy: Policy) -> np.ndarray:
    """Compute by how many nats the text fits each marked window better than it fits that window's frames backwards.

    Both paths run through the whole text, so that a long one has as many chances to fit either.
    """
    emissions, spans = match.by_head, match.windows.frames[marked]
    order = np.arange(len(emissions.speech))
    order[indices(spans)] = indices(spans[::-1])[::-1]
    scores = emissions.scores[to_device(order, emissions.scores.device)]
    backwards = replace(emissions, scores=scores, onset=emissions.onset[order])
    trellis = build_trellis(match.words, emissions, match.windows.bounds, policy)
    forwards, by_chance = (find_coarse_path(trellis, one, policy).gain for one in (emissions, backwards))
    return sums(forwards - by_chance, match.windows.frames)
