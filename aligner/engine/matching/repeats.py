"""Find words that the reader says twice. Whisper seldom writes a repeat, but the letter head reads both takes."""

from dataclasses import replace

import numba
import numpy as np

from aligner.engine.matching.emissions import Emissions, symbols_of
from aligner.engine.matching.path import OUTSIDE, CoarsePath
from aligner.engine.model.windows import Windows
from aligner.engine.policy import Policy
from aligner.engine.ragged import to_device
from aligner.engine.table import indices, objects, sums
from aligner.engine.timing.tables import REPEAT, PlacedWords
from aligner.engine.words import INSIDE, Words

_REACH = 50  # frames before a word's first letter, and after its last, in which its other take is sought
_BESIDE_A_REPEAT = 4  # words that one repeat may give stray letters


def find_takes(
    words: Words, path: CoarsePath, emissions: Emissions, by_head: Emissions, windows: Windows, policy: Policy
) -> np.ndarray:
    """List the rows of the words, with a row twice if its letters fit the sound much better twice than once.

    A transcription may put a word's letters beside those that the head read, so the head alone must agree.
    """
    repeated = _repeated(words, path, emissions, windows, policy)
    if len(repeated) and by_head is not emissions:
        repeated = np.intersect1d(repeated, _repeated(words, path, by_head, windows, policy))
    return np.sort(np.append(np.arange(len(words)), repeated))


def _repeated(words: Words, path: CoarsePath, emissions: Emissions, windows: Windows, policy: Policy) -> np.ndarray:
    rows, leads, n_letters = _leads(words, path, emissions, windows, policy)
    is_twice = leads > np.maximum(policy.repeat_lead, policy.repeat_lead_per_letter * n_letters)
    # The same stray letters may suit two neighbours.
    beside = np.zeros(len(words) + 2)
    beside[rows + 1] = np.where(is_twice, leads, 0)
    return rows[is_twice & (leads > beside[rows]) & (leads >= beside[rows + 2])]


def with_takes(words: Words, takes: np.ndarray) -> Words:
    """Write out the `takes`, with nothing to part two of one word."""
    return replace(words[takes], breaks=np.where(np.diff(takes, prepend=-1) == 0, INSIDE, words.breaks[takes]))


def _leads(
    words: Words, path: CoarsePath, emissions: Emissions, windows: Windows, policy: Policy
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the words that have stray letters near them, the nats that a second take gains, and their letter counts."""
    entries, nothing = np.flatnonzero(path.entered), np.zeros(0, int)
    if not len(entries):
        return nothing, nothing, nothing
    firsts = np.flatnonzero(np.diff(path.word[entries], prepend=OUTSIDE))
    spoken = path.word[entries[firsts]]
    own = np.column_stack([entries[firsts], entries[np.roll(firsts, -1) - 1] + 1])
    # A word is tried between its neighbours, which may give up or take some frames.
    is_joined = (np.diff(spoken) == 1) & (own[1:, 0] - own[:-1, 1] < _REACH) & (np.diff(words.recording[spoken]) == 0)
    has_before, has_after = np.append(False, is_joined), np.append(is_joined, False)
    ends_before, starts_after = np.append(0, own[:-1, 1]), np.append(own[1:, 0], len(path.word))
    start = np.where(has_before, np.roll(own[:, 0], 1), np.maximum(own[:, 0] - _REACH, ends_before))
    end = np.where(has_after, np.roll(own[:, 1], -1), np.minimum(own[:, 1] + _REACH, starts_after))
    limits = windows.bounds[words.recording[spoken, None] + [0, 1]]
    spans = np.column_stack([start, end]).clip(limits[:, :1], limits[:, 1:])

    is_stray = (emissions.scores[:, 0] < -policy.untranscribed).cpu().numpy() & (path.gain <= 0)
    has_strays, window = sums(is_stray, spans) >= 2, windows.at(own[:, 0])
    # Under an echo or another voice, stray letters are the rule.
    is_clear = np.bincount(window, has_strays - policy.most_with_strays) <= _BESIDE_A_REPEAT
    # Letters of longer speech that the text leaves out may happen to fit.
    outside = emissions.speech & (path.word == OUTSIDE)
    goes_on = ~has_before & (sums(outside, start[:, None] + [-_REACH, 0]) > 0)
    goes_on |= ~has_after & (sums(outside, end[:, None] + [0, _REACH]) > 0)
    tried = np.flatnonzero(has_strays & is_clear[window] & ~goes_on)
    trios = words.spelling[(spoken[tried, None] + [-1, 0, 1]).clip(0, len(words) - 1)]
    is_spelt = np.array([not any(word.abbreviated for word in trio) for trio in trios], bool)  # a numeral has strays
    tried, trios = tried[is_spelt], trios[is_spelt]
    rows, spans = spoken[tried], spans[tried]
    if not len(rows):
        return nothing, nothing, nothing
    symbols, letters = symbols_of(trios.ravel())
    before, word, after = letters.reshape(-1, 3, 2).transpose(1, 0, 2)
    first = np.where(has_before[tried], before[:, 0], word[:, 0])
    last = np.where(has_after[tried], after[:, 1], word[:, 1])
    scores = emissions.scores[to_device(indices(spans), emissions.scores.device)].float().cpu().numpy()
    leads = gains_of_a_repeat(scores, np.diff(spans)[:, 0].cumsum(), symbols, np.column_stack([first, word, last]))
    return rows, leads, np.diff(word)[:, 0]


@numba.njit(cache=True, nogil=True)
def gains_of_a_repeat(scores: np.ndarray, ends: np.ndarray, symbols: np.ndarray, letters: np.ndarray) -> np.ndarray:
    """Score each stretch of `scores`, up to its end, with the middle of its `letters` [n, 4] said twice, less once."""
    gains = np.empty(len(ends))
    for i in range(len(ends)):
        frames = scores[ends[i - 1] if i else 0 : ends[i]]
        first, start, end, last = letters[i]
        twice = np.concatenate((symbols[first:end], symbols[start:last]))
        gains[i] = _best_fit(frames, twice) - _best_fit(frames, symbols[first:last])
    return gains


@numba.njit(cache=True, nogil=True)
def _best_fit(scores: np.ndarray, symbols: np.ndarray) -> float:
    """Score the best path through all the symbols in order, as the coarse path would with no leaps."""
    best = np.full(len(symbols) + 1, -1e6)  # by the number of symbols entered
    best[0] = 0.0
    for frame in scores:
        for n in range(len(symbols), 0, -1):
            own = frame[symbols[n - 1]]
            best[n] = max(best[n] + max(own, frame[0]), best[n - 1] + own)
        best[0] += frame[0]
    return best[-1]


def with_first_takes(placed: PlacedWords, takes: np.ndarray) -> PlacedWords:
    """Give words that were placed by their `takes` their own rows. Of two takes, the last is the text's word."""
    word, own = placed.word.copy(), np.flatnonzero(placed.word >= 0)
    word[own] = takes[word[own]]
    earlier = own[:-1][np.diff(word[own]) == 0]
    typed = placed.typed.copy()
    word[earlier], typed[earlier] = REPEAT, objects([one.space + one.body for one in placed.spelling[earlier]])
    return replace(placed, word=word, typed=typed)
