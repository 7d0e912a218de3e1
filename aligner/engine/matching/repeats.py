"""Find words that are said twice, and false starts. Whisper seldom writes them, but the letter head reads each take.

Where the coarse path leaves letters unexplained, the words around them are read again by a path that may go back.
"""

from dataclasses import dataclass
from math import inf

import numpy as np

from aligner.engine.matching.emissions import Emissions, symbols_of
from aligner.engine.matching.path import OUTSIDE, CoarsePath
from aligner.engine.matching.restarts import Restarts, find_restarts
from aligner.engine.model.windows import Windows
from aligner.engine.policy import Policy
from aligner.engine.ragged import to_device
from aligner.engine.table import Table, covered, indices, stretches, sums
from aligner.engine.words import Words, are_abbreviated

# In frames of 20 ms
_SAME_PLACE = 30  # between stray letters of one stumble
_LONGEST = 300  # of those letters; more is other speech
_REACH = 40  # beyond one and a half times their length, within which the other take is sought
_MARGIN = 10
_LAST_WORD = 12  # before a pause, where a short take may lie
_SHORTEST_BREAK = 3  # between two readings of one letter


@dataclass(frozen=True)
class Stumbles(Table):
    """A row for each take that is said again, in order of time."""

    rows: np.ndarray  # [2]: its first word, and one past its last
    n_symbols: np.ndarray  # those of its last word that are said if that is broken off, or else 0
    frames: np.ndarray  # [4]: where it starts and ends, and where the next take does

    @classmethod
    def none(cls) -> "Stumbles":
        return cls(np.zeros((0, 2), int), np.zeros(0, int), np.zeros((0, 4), int))


def find_strays(path: CoarsePath, by_head: Emissions, policy: Policy) -> np.ndarray:
    """Weigh each frame's sign of a stumble: 1 for a letter that the path lacks, and 2 where a word may start anew.

    It may after a pause that lies inside a word or beside such a letter, and where a word of one letter is read twice.
    """
    sounded = np.flatnonzero(by_head.head_blank < 0)
    strays = np.zeros(len(path.word), np.uint8)
    strays[sounded] = (by_head.head_blank[sounded] < -policy.untranscribed) & (path.gain[sounded] <= 0)
    gaps = sounded[np.flatnonzero(np.diff(sounded) > _SHORTEST_BREAK)[:, None] + np.arange(2)]
    before, after = path.word[gaps].T
    is_pause = np.diff(gaps)[:, 0] > sums(by_head.voice, gaps)
    is_inside = (before == after) & (after != OUTSIDE)
    has_one_letter = np.bincount(path.entered_words, minlength=1)[after] == 1
    is_again = is_inside & has_one_letter & (path.gain[gaps[:, 1]] > 0) & ~path.entered[gaps[:, 1]]
    is_pause[is_pause] = is_inside[is_pause] | (sums(strays > 0, gaps[is_pause] + [-_LAST_WORD, _SHORTEST_BREAK]) > 0)
    strays[gaps[is_again | is_pause, 1]] = 2
    return strays


def letter_frames(path: CoarsePath) -> tuple[np.ndarray, np.ndarray]:
    """Give the rows of the words on the path, and the frames [words, 2] from their first letters to their last."""
    entries, firsts = path.entries, np.flatnonzero(np.diff(path.entered_words, prepend=OUTSIDE))
    return path.entered_words[firsts], np.column_stack([entries[firsts], entries[np.roll(firsts, -1) - 1] + 1])


def find_stumbles(
    words: Words, path: CoarsePath, head_path: CoarsePath, by_head: Emissions, windows: Windows, policy: Policy
) -> Stumbles:
    """Find the takes that the speaker goes back over. `head_path` is the path before any transcription changed it."""
    if policy.repeat_lead == inf or not path.entered.any():
        return Stumbles.none()
    return stumbles_at(words, *letter_frames(path), find_strays(head_path, by_head, policy), by_head, windows, policy)


def stumbles_at(
    words: Words,
    spoken: np.ndarray,
    frames: np.ndarray,
    strays: np.ndarray,
    by_head: Emissions,
    windows: Windows,
    policy: Policy,
) -> Stumbles:
    """Read the words near the `strays` again. `spoken` and `frames` are as `letter_frames` gives them."""
    near, spans = _places(frames, strays, windows)
    if not len(near):
        return Stumbles.none()
    rows = spoken[indices(near)]
    spelling = words.spelling[rows]
    symbols, letters = symbols_of(spelling)
    is_numeral = are_abbreviated(spelling)  # any letters fit one
    opens = covered(letters[~is_numeral, :1] + [0, 1], len(symbols))
    cells, edges = indices(spans), np.append(0, letters[np.diff(near)[:, 0].cumsum() - 1, 1])
    scores = by_head.scores[to_device(cells, by_head.scores.device)].float().cpu().numpy()
    scores[:, 1:] += policy.bonus  # the head reads a hurried take only faintly
    ends, parts = np.diff(spans)[:, 0].cumsum(), np.column_stack([edges[:-1], edges[1:]])
    found = find_restarts(scores, ends, symbols, opens, parts)
    if not len(found.lead):
        return Stumbles.none()

    taken, n_symbols = _words_taken(found, letters, policy)
    stumbles = Stumbles(_looked_up(taken, rows), n_symbols, _looked_up(found.frames, cells))
    is_sure = found.lead > _needed_lead(found, stumbles, by_head, policy)
    skips_no_word = np.diff(stumbles.rows)[:, 0] == np.diff(taken)[:, 0]
    has_numeral = sums(is_numeral, taken - [1, 0]) > 0  # in the take or just before it
    stumbles = _distinct(stumbles[is_sure & skips_no_word & ~has_numeral])
    return stumbles[_is_in_the_clear(stumbles, strays, by_head, windows, policy)]


def _words_taken(found: Restarts, letters: np.ndarray, policy: Policy) -> tuple[np.ndarray, np.ndarray]:
    """Give each take's span of the words that have these `letters`, and its `Stumbles.n_symbols`."""
    first, after = np.searchsorted(letters[:, 0], found.letters).T
    last_start, last_end = letters[after - 1].T
    n_said = found.letters[:, 1] - last_start
    n_lacking = last_end - found.letters[:, 1]
    runs_on = (n_said == 1) & (n_lacking > 0) & (after - first > 1)  # one letter is only the word before, fading
    is_broken = ~runs_on & ((found.rest > policy.silent_ending) | (n_lacking > n_said))
    return np.column_stack([first, np.where(runs_on, after - 1, after)]), np.where(is_broken, n_said, 0)


def _looked_up(spans: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Turn spans of places in `numbers` into spans of the numbers there. A row may hold several spans."""
    is_end = np.arange(spans.shape[1]) % 2
    return numbers[spans - is_end] + is_end


def _needed_lead(found: Restarts, stumbles: Stumbles, by_head: Emissions, policy: Policy) -> np.ndarray:
    """A sound that is held, or shared by two words, may be read twice. A pause between the takes rules that out."""
    between = stumbles.frames[:, 1:3]
    has_pause = np.diff(between)[:, 0] > sums(by_head.voice, between)
    is_whole, n_letters = stumbles.n_symbols == 0, np.diff(found.letters)[:, 0]
    is_scrap = ~is_whole & (n_letters <= np.where(has_pause, 1, 2))
    needed = policy.repeat_lead + policy.repeat_misfit * found.misfit
    needed -= (has_pause & is_whole) * (policy.pause_relief * needed).clip(max=policy.most_pause_relief)
    needed += is_scrap * np.where(has_pause, policy.scrap_lead, 2 * policy.scrap_lead)
    # One letter may be the end of the word before, however that is spelt, unless it stands between pauses.
    before = stumbles.frames[:, :1] + [-2 * policy.reach, 0]
    stands_alone = has_pause & (sums(by_head.voice, before) < 2 * policy.reach)
    is_ruled_out = (np.diff(between)[:, 0] > policy.longest_hesitation) | (is_scrap & (n_letters == 1) & ~stands_alone)
    return np.where(is_ruled_out, inf, needed)


def _places(frames: np.ndarray, strays: np.ndarray, windows: Windows) -> tuple[np.ndarray, np.ndarray]:
    """Choose where to read again: spans [n, 2] of the words, whose `frames` are given, and of the frames."""
    bounds = windows.bounds
    spans = stretches(strays > 0, covered(bounds[1:, None] - [1, 0], len(strays)), _SAME_PLACE)
    spans = spans[(np.diff(spans)[:, 0] <= _LONGEST) & (sums(strays > 0, spans) + sums(strays > 1, spans) >= 2)]
    limits = bounds[np.searchsorted(bounds, spans[:, :1], "right") + np.array([-1, 0])]
    low, high = (spans + (3 * np.diff(spans) // 2 + _REACH) * [-1, 1]).clip(limits[:, :1], limits[:, 1:]).T
    near = np.column_stack([np.searchsorted(frames[:, 1], low, "right"), np.searchsorted(frames[:, 0], high)])
    near, spans, limits = (each[near[:, 0] < near[:, 1]] for each in (near, spans, limits))
    start = np.minimum(frames[near[:, 0], 0] - _SHORTEST_BREAK, spans[:, 0] - _MARGIN)
    end = np.maximum(frames[near[:, 1] - 1, 1] + _SHORTEST_BREAK, spans[:, 1] + _MARGIN)
    return near, np.column_stack([start, end]).clip(limits[:, :1], limits[:, 1:])


def _distinct(stumbles: Stumbles) -> Stumbles:
    """Put the stumbles in order, and drop those that were found again from a neighbouring place."""
    stumbles = stumbles[np.argsort(stumbles.frames[:, 0], kind="stable")]
    return stumbles[stumbles.frames[:, 0] >= np.maximum.accumulate(np.append(0, stumbles.frames[:, 1]))[:-1]]


def _is_in_the_clear(
    stumbles: Stumbles, strays: np.ndarray, by_head: Emissions, windows: Windows, policy: Policy
) -> np.ndarray:
    """Under an echo or another voice stray letters are the rule, and some happen to spell a word again."""
    limits = windows.bounds[windows.recording[windows.at(stumbles.frames[:, 0]), None] + [0, 1]]
    around = (stumbles.frames[:, [0, 3]] + [-policy.stray_reach, policy.stray_reach]).clip(limits[:, :1], limits[:, 1:])
    unexplained = (strays == 1) & ~covered(stumbles.frames[:, [0, 3]], len(strays))
    return sums(unexplained, around) <= policy.most_strays * sums(by_head.head_blank < 0, around)
