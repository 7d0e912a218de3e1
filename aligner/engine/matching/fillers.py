"""Hesitations that the text leaves out: held vowels between the timed words, in which no other word is read."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import regex

from aligner.engine.matching.emissions import SYMBOLS, Emissions
from aligner.engine.matching.vowels import DIP, Contours, contours_of, first_dips, has_dips, held_vowels
from aligner.engine.mel import STEP_S
from aligner.engine.model.windows import Windows
from aligner.engine.networks.encoder_heads import N_CLASSES
from aligner.engine.policy import Policy
from aligner.engine.table import covered, runs, sums
from aligner.engine.timing.tables import EXTRA, TimedWords
from aligner.engine.words import are_abbreviated, keys_of

_AS_WRITTEN = frozenset(["uh", "uhh", "um", "umm", "uhm", "erm", "euh", "heu", "ehm", "ahm", "hmm"])
_UM_IS_A_WORD = frozenset(["de", "is", "lb", "pt"])
_SPELT_AS_SAID = regex.compile(r"[\p{Latin}\p{Cyrillic}\p{Greek}][\p{Ll}\p{M}'-]+")  # unlike "USB" or Hebrew

# What the letter head may read in a hesitation, as tables over its classes. The first class is no letter.
_CLASSES = list(SYMBOLS[:N_CLASSES])
_OPENS, _CLOSES = np.isin(_CLASSES, list("aehou")), np.isin(_CLASSES, list("mnr"))
_VOWEL_LIKE = np.isin(_CLASSES, list("aehilorwuy"))

# Lengths are in steps of 10 ms. All were chosen on the development recordings, read speech and song.
_SHORTEST, _LONGEST = 14, 150
_PAUSE = 20
_SHORTEST_RUN_ON = 20  # with no pause before it
_SHORTEST_DOUBTED = 30  # in a word's own time, or with a consonant read in it: longer than a weak syllable
_FARTHEST = 150  # from the nearest word of the text
_LETTER = 8  # the least time that a sound goes on after its letter is read
_MOST_LETTERS = 3  # frames of a hesitation in which the head reads one
_FEWEST_VOICED = 2  # frames of it that the head or the speech detector marks
_DEEP_DIP = 14.0  # decibels
_LEAST_LETTERED = 0.15  # the share of the words' frames in which a letter is read: talk has 0.3, and song 0.07


def find_fillers(
    timed: TimedWords, windows: Windows, by_head: Emissions, languages: Sequence[str], policy: Policy
) -> tuple[TimedWords, np.ndarray]:
    """Give the words again, and the hesitations' times [fillers, 2] in seconds on the windows' axis, in order.

    None overlaps a word: one that took a hesitation in is shortened, and an extra word that is one loses its times.
    """
    times, written = timed.times.copy(), _written_fillers(timed, windows, languages)
    heard, found = _steps(times[written]), np.zeros((0, 2), int)
    times[written] = np.nan
    rows = np.flatnonzero(~np.isnan(times[:, 0]))
    if by_head.has_letters and len(rows):
        found, before = _search(timed[rows], windows, by_head, policy)
        has_before, has_next = before >= 0, before + 1 < len(rows)
        np.minimum.at(times[:, 1], rows[before[has_before]], found[has_before, 0] * STEP_S)
        np.maximum.at(times[:, 0], rows[before[has_next] + 1], found[has_next, 1] * STEP_S)
    is_missed = np.searchsorted(found[:, 0], heard[:, 1]) == np.searchsorted(found[:, 1], heard[:, 0], "right")
    found = np.vstack([found, heard[is_missed & (_lengths(heard) >= _SHORTEST)]])
    return replace(timed, times=times), found[np.argsort(found[:, 0])] * STEP_S


def _written_fillers(timed: TimedWords, windows: Windows, languages: Sequence[str]) -> list[int]:
    """Find the rows of the hesitations that Whisper wrote, unless they are part of longer untranscribed speech."""
    is_extra = np.r_[False, timed.word == EXTRA, False]
    alone = np.flatnonzero(is_extra[1:-1] & ~is_extra[:-2] & ~is_extra[2:] & ~np.isnan(timed.times[:, 0]))
    spoken = windows[timed.window[alone]].languages(languages)
    return [
        row
        for row, word, language in zip(alone.tolist(), timed.spelling[alone], spoken, strict=True)
        if word.key in _AS_WRITTEN and not (word.key == "um" and language in _UM_IS_A_WORD)
    ]


def _search(words: TimedWords, windows: Windows, by_head: Emissions, policy: Policy) -> tuple[np.ndarray, np.ndarray]:
    """Find the hesitations' steps [fillers, 2], and the row of the word before each, or -1."""
    letters = by_head.scores[:, :N_CLASSES].argmax(1).byte().cpu().numpy()
    contours, is_voiced, spans = contours_of(windows), by_head.voice | by_head.speech, _steps(words.times)
    # Whisper's own timing gives a word the pause before it, with any hesitation there.
    earliest = 2 * (words.room[:, 0] - policy.tolerance)
    is_early = (words.gain > 0) & (spans[:, 0] < earliest - _SHORTEST_DOUBTED) & (earliest < spans[:, 1])
    spans[is_early, 0] = earliest[is_early]
    ends = _own_ends(words, spans, contours.level, letters)
    own = np.column_stack([_own_starts(words, np.column_stack([spans[:, 0], ends]), contours.level, letters), ends])
    gaps = runs(contours.is_measured & ~covered(own, len(contours.level)))
    gaps = gaps[(_lengths(gaps) >= _SHORTEST) & (sums(is_voiced, _frames(gaps)) >= _FEWEST_VOICED)]
    limits = 2 * windows.frames[windows.at(gaps[:, 0] // 2)]
    found = held_vowels(contours, gaps, limits, spans, is_voiced, _SHORTEST)

    recording = windows.recording[windows.at(found[:, 0] // 2)]
    found = found[
        (_lengths(found) <= _LONGEST)
        & (sums(is_voiced, _frames(found)) >= _FEWEST_VOICED)
        & _is_talk(words, windows, letters)[recording]
        & _reads_as_hesitation(found, letters, own, policy)
    ]
    before = np.searchsorted(own[:, 0], found[:, 0], "right") - 1
    kept = _is_no_part_of_a_word(found, before, words, windows, contours, letters, policy)
    return found[kept], before[kept]


def _own_ends(words: TimedWords, spans: np.ndarray, level: np.ndarray, letters: np.ndarray) -> np.ndarray:
    """Find the step at which each word ends, without a long swell that follows a dip after its last letter."""
    ends, read = spans[:, 1].copy(), np.append(0, np.flatnonzero(letters > 0))
    last = read[np.searchsorted(read, words.letters[:, 1], "right") - 1]
    tails = np.column_stack([np.maximum(2 * last + _LETTER, spans[:, 0] + 1), ends])
    is_vowel = _VOWEL_LIKE[letters[last]]  # its level wavers, whereas a consonant is a dip already
    dips = first_dips(level, tails, np.where(is_vowel, _DEEP_DIP, 0.0), np.where(is_vowel, _DEEP_DIP, DIP))
    rows = np.flatnonzero((dips < ends) & (np.append(spans[1:, 0], len(level)) - dips >= _SHORTEST_DOUBTED))
    rows = rows[_are_outermost(words.spelling[rows], letters[read[np.searchsorted(read, dips[rows] // 2) - 1]], -1)]
    ends[rows] = dips[rows]
    return ends


def _own_starts(words: TimedWords, spans: np.ndarray, level: np.ndarray, letters: np.ndarray) -> np.ndarray:
    """Find the step at which each word starts, without a long swell that ends in a dip before its first letter."""
    starts, rows = spans[:, 0].copy(), np.flatnonzero(_lengths(spans) > _SHORTEST_DOUBTED)
    depths, read = np.full(len(rows), DIP), np.append(np.flatnonzero(letters > 0), len(letters) - 1)
    heads = np.column_stack([starts[rows], first_dips(level, spans[rows], depths, depths)])
    is_long = (heads[:, 1] < spans[rows, 1]) & (_lengths(heads) >= _SHORTEST_DOUBTED)
    is_bare = is_long & (sums(letters > 0, heads // 2) <= _MOST_LETTERS)
    rows, dips = rows[is_bare], heads[is_bare, 1]
    is_first = _are_outermost(words.spelling[rows], letters[read[np.searchsorted(read, (dips - _LETTER) // 2)]], 0)
    starts[rows[is_first]] = dips[is_first]
    return starts


def _are_outermost(spellings: np.ndarray, letters: np.ndarray, place: int) -> np.ndarray:
    """Mark the words that are spelt as they are said, and have these letters at `place`: 0 or -1."""
    fewest = 3 if place else 2  # "ok" ends in a vowel
    marks = [
        len(word.key) >= fewest and word.key[place] == SYMBOLS[letter] and bool(_SPELT_AS_SAID.fullmatch(word.body))
        for word, letter in zip(spellings, letters.tolist(), strict=True)
    ]
    return np.array(marks, bool)


def _is_talk(words: TimedWords, windows: Windows, letters: np.ndarray) -> np.ndarray:
    """Mark the recordings that are not sung. In song, held vowels are the rule."""
    recording, frames, n = windows.recording[words.window], words.frames, windows.recording[-1] + 1
    n_lettered = np.bincount(recording, sums(letters > 0, frames), n)
    return n_lettered >= _LEAST_LETTERED * np.bincount(recording, _lengths(frames), n)


def _reads_as_hesitation(found: np.ndarray, letters: np.ndarray, spans: np.ndarray, policy: Policy) -> np.ndarray:
    """Mark the vowels in which the head reads at most an "uh" or "um", with no consonant of another word beside."""
    frames = _frames(found)
    inside = frames[:, :1] + np.arange(_LONGEST // 2 + 1)
    read = np.where(inside < frames[:, 1:], letters.take(inside, mode="clip"), 0)
    is_closed = np.logical_or.accumulate(_CLOSES[read], 1)
    n_read, is_in_order = (read > 0).sum(1), ((read == 0) | _CLOSES[read] | (_OPENS[read] & ~is_closed)).all(1)
    is_misread = (n_read == 1) & ~_VOWEL_LIKE[read].any(1) & (_lengths(found) >= _SHORTEST_DOUBTED)
    is_claimed = covered(np.vstack([_frames(spans), frames]), len(letters))
    beside = (frames[..., None] + np.arange(-policy.reach, policy.reach)).clip(0, len(letters) - 1)
    is_alone = (is_claimed[beside] | (letters[beside] == 0) | (_OPENS | _CLOSES)[letters[beside]]).all((1, 2))
    return (is_in_order | is_misread) & (n_read <= _MOST_LETTERS) & is_alone


def _is_no_part_of_a_word(
    found: np.ndarray,
    before: np.ndarray,
    words: TimedWords,
    windows: Windows,
    contours: Contours,
    letters: np.ndarray,
    policy: Policy,
) -> np.ndarray:
    """Mark the vowels that are near the text, and can belong to neither the word `before` them nor the next."""
    sides = (before[:, None] + np.arange(2)).clip(0, len(words) - 1)  # these and all below are [vowels, 2]
    recording = windows.recording[windows.at(found[:, :1] // 2)]
    exists = (sides == before[:, None] + np.arange(2)) & (windows.recording[words.window[sides]] == recording)
    edges = _steps(words.times[sides, [1, 0]])
    apart = np.where(exists, (found - edges) * [1, -1], np.inf)
    spelling, is_close = words.spelling[sides], apart < _PAUSE
    is_near = ((apart <= _FARTHEST) & (words.word[sides] >= 0)).any(1)

    # A word that the sound does not bear out may be this very sound, and a numeral has sounds that no letter shows.
    is_lost = exists & (words.gain[sides] <= 0) & (words.confidence[sides] < policy.either_one)
    is_open = is_close & (are_abbreviated(spelling.ravel()).reshape(-1, 2) | (words.word[sides] == EXTRA))

    # The end of a word fades, and a hesitation starts anew. So does a next word that opens with a vowel.
    dips, is_long = has_dips(contours, found), _lengths(found) >= _SHORTEST_RUN_ON
    is_read_anew = _OPENS[letters.take(found[:, :1] // 2 + np.arange(policy.reach), mode="clip")].any(1)
    starts_anew = ~is_close[:, 0] | (is_long & (dips[:, 0] | (is_read_anew & (apart[:, 0] >= 0))))
    codes, keys = keys_of(spelling[:, 1])
    ends = dips[:, 1] | (apart[:, 1] > 0) | ~np.isin(codes[keys[:, 0]], list(b"aeiou"))
    is_free = (apart >= 0).all(1) | (_lengths(found) >= _SHORTEST_DOUBTED)
    return is_near & starts_anew & ends & is_free & ~(is_lost | is_open).any(1)


def _steps(times: np.ndarray) -> np.ndarray:
    return (times / STEP_S).round().astype(int)


def _frames(steps: np.ndarray) -> np.ndarray:
    """[spans, 2]: the frames that hold any of each span's steps."""
    return (steps + np.arange(2)) // 2


def _lengths(spans: np.ndarray) -> np.ndarray:
    return spans[:, 1] - spans[:, 0]
