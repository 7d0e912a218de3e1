"""Look over timed words for those that found no sound, and for sound that found no word."""

from dataclasses import replace

import numpy as np

from aligner.engine.matching.emissions import Emissions
from aligner.engine.model.windows import FRAME_S, Windows
from aligner.engine.policy import Policy
from aligner.engine.table import covered, indices, objects, runs_within, stretches, sums
from aligner.engine.timing.tables import TimedWords
from aligner.engine.words import INSIDE, Words, are_abbreviated

_SHORTEST_WORD_S = 2 * FRAME_S


def review(timed: TimedWords, windows: Windows, emissions: Emissions, policy: Policy) -> TimedWords:
    """Take the times from words that neither letters nor attention bear out, if squeezed in or lying on silence."""
    abbreviated = are_abbreviated(timed.spelling)  # any letters fit these
    hopeless = (timed.confidence < policy.hopeless) & ((timed.gain < 0) | abbreviated)
    spans = runs_within(hopeless, windows.recording[timed.window])
    absent = spans[(sums(timed.gain, spans) < -policy.plain_gain) | (sums(abbreviated, spans) > 0)]
    soundless = _is_too_fast(timed, absent, policy) | (
        hopeless & (sums(emissions.speech | emissions.voice, timed.frames) == 0)
    )
    timed = replace(timed, times=np.where(soundless[:, None], np.nan, timed.times))
    timed = _with_repeats_doubted(timed, windows, emissions.voice, policy)
    return with_whole_numerals(timed, windows, emissions.speech, policy) if abbreviated.any() else timed


def _with_repeats_doubted(timed: TimedWords, windows: Windows, voice: np.ndarray, policy: Policy) -> TimedWords:
    """If a burst of voice amid the repeats of a word has none of them, any of them may have slipped by one."""
    keys = objects([word.key for word in timed.spelling.tolist()])
    repeats = keys == np.roll(keys, 1)
    recording = windows.recording[timed.window]
    runs = runs_within(repeats & (np.diff(recording, prepend=-1) == 0), recording)
    if not len(runs):
        return timed
    spare = uncovered_speech(timed, voice, windows.frames[:, 0], policy.shortest_heard_s, policy)[:, 0]
    runs[:, 0] -= 1
    first, last = timed.letters[runs[:, 0], 0], timed.letters[runs[:, 1] - 1, 0]
    slipped = covered(runs[np.searchsorted(spare, first) < np.searchsorted(spare, last)], len(timed))
    return replace(timed, confidence=np.where(slipped, timed.confidence.clip(max=policy.either_one), timed.confidence))


def with_whole_sentences(timed: TimedWords, words: Words, policy: Policy) -> TimedWords:
    """Move words that were squeezed in across a long pause back to their sentence, with no confidence."""
    word, gaps = timed.word, timed.times[1:, 0] - timed.times[:-1, 1]
    goes_on = (word[:-1] >= 0) & (np.diff(word) == 1) & np.isin(word[1:], np.flatnonzero(words.breaks == INSIDE))
    tears = 1 + np.flatnonzero(goes_on & (gaps > policy.same_stretch_s))
    if not len(tears):
        return timed
    edges = np.union1d(1 + np.flatnonzero(~goes_on), [0, *tears, len(timed)])
    beside = np.unique(np.searchsorted(edges, tears)[:, None] - np.array([1, 0]))
    too_fast = _is_too_fast(timed, np.column_stack([edges[beside], edges[beside + 1]]), policy)
    times, confidence = timed.times.copy(), timed.confidence.copy()
    for tear in tears[too_fast[tears - 1] != too_fast[tears]]:
        before, _, after = edges[np.searchsorted(edges, tear) + np.arange(-1, 2)]
        rows, direction = (slice(tear, after), -1) if too_fast[tear] else (slice(before, tear), 1)
        times[rows] += direction * (times[tear, 0] - times[tear - 1, 1])
        confidence[rows] = 0
    return replace(timed, times=times, confidence=confidence)


def is_squeezed(timed: TimedWords, windows: Windows) -> np.ndarray:
    """Marks runs of three or more words that last next to no time."""
    brief = runs_within(np.diff(timed.times)[:, 0] < _SHORTEST_WORD_S, windows.recording[timed.window])
    return covered(brief[np.diff(brief)[:, 0] > 2], len(timed))


def with_whole_numerals(timed: TimedWords, windows: Windows, speech: np.ndarray, policy: Policy) -> TimedWords:
    """Gives a numeral or abbreviation the unclaimed speech beside it: "$13.60" has no token for "cents"."""
    rows, times = np.flatnonzero(~np.isnan(timed.times[:, 0])), timed.times.copy()
    if not len(rows):
        return timed
    spare = uncovered_speech(timed, speech, windows.frames[:, 0], policy.tolerance * FRAME_S, policy)
    spare = spare[np.diff(spare)[:, 0] * FRAME_S < policy.same_stretch_s]
    following = np.searchsorted(timed.frames[rows, 0], spare[:, 0]).tolist()
    for (start, end), window, after in zip((spare * FRAME_S).tolist(), windows.at(spare[:, 0]), following, strict=True):
        left, right = rows[after - 1], rows[after % len(rows)]
        ends = [end, windows.frames[window, 0] * FRAME_S + windows.duration_s[window]]
        start = max(start, times[left, 1]) if after else start
        end = min([*ends, times[right, 0]] if after < len(rows) else ends)
        for row, side, distance in ((left, 1, start - times[left, 1]), (right, 0, times[right, 0] - end)):
            is_beside = timed.window[row] == window and 0 <= distance < policy.shortest_pause_s
            if is_beside and timed.spelling[row].abbreviated:
                times[row, side] = (start, end)[side]
                break
    return replace(timed, times=times)


def uncovered_speech(
    timed: TimedWords, speech: np.ndarray, edges: np.ndarray, shortest_s: float, policy: Policy
) -> np.ndarray:
    """[stretches, 2]: frames with at least this much speech and no word. None crosses one of the `edges`."""
    walls = covered(np.vstack([timed.frames, edges[:, None] + [0, 1]]), len(speech))
    found = stretches(speech, walls, policy.shortest_pause_s / FRAME_S)
    return found[sums(speech, found) * FRAME_S >= shortest_s]


def _is_too_fast(timed: TimedWords, spans: np.ndarray, policy: Policy) -> np.ndarray:
    """Marks those of the spans of rows that take less time than anyone could say them in."""
    letters, rows = np.zeros(len(timed)), indices(spans)
    letters[rows] = [len(word.key) for word in timed.spelling[rows]]
    needed_s = np.maximum(letters / policy.fastest, _SHORTEST_WORD_S)
    return covered(spans[sums(np.diff(timed.times)[:, 0] - needed_s, spans) < 0], len(timed))
