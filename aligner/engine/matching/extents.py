"""From the coarse path's frames to where each word surely is, and where it could be."""

from typing import NamedTuple

import numba
import numpy as np

from aligner.engine.matching.emissions import Emissions
from aligner.engine.matching.path import OUTSIDE, CoarsePath
from aligner.engine.model.windows import FRAME_S
from aligner.engine.policy import Policy
from aligner.engine.table import runs, sums
from aligner.engine.words import SENTENCE, Words, are_abbreviated, keys_of


class Extents(NamedTuple):
    """A row for each word on the path."""

    word: np.ndarray
    letters: np.ndarray  # [2]: the frames of its first and last letters that were read
    earliest: np.ndarray  # the first frame at which it could start
    gain: np.ndarray


class _Frames(NamedTuple):
    """A row for each frame of the coarse path."""

    is_inside: np.ndarray  # whether it is in the text
    is_entry: np.ndarray  # whether a letter starts there
    gain: np.ndarray
    is_onset: np.ndarray
    is_sounding: np.ndarray


class _Groups(NamedTuple):
    """A row for each run of a word's letters that were read with no pause between them."""

    word: np.ndarray  # among those on the path
    first: np.ndarray  # the frame of its first letter
    last: np.ndarray
    n_unread: np.ndarray  # the word's letters before the first
    gain: np.ndarray

    @classmethod
    def empty(cls, size: int) -> "_Groups":
        word, first, last, n_unread = np.empty((4, size), int)
        return cls(word, first, last, n_unread, np.empty(size))


def extents_of(words: Words, path: CoarsePath, emissions: Emissions, policy: Policy) -> Extents:
    """Find each word's first and last letter on the path.

    A letter that was not read is put anywhere, so it is left out unless it starts a burst or none was read.
    Pauses cut a word's letters into groups, and the one counts that is read best and lies nearest to its sentence.
    An abbreviation may have pauses inside.
    """
    openings = _starts_of(path.entered_words)
    spoken = path.entered_words[openings]
    spellings, abbreviated = words.spelling[spoken], np.zeros(len(words), bool)
    abbreviated[spoken] = are_abbreviated(spellings)

    frames = _Frames(path.word != OUTSIDE, path.entered, path.gain, emissions.onset, emissions.speech | emissions.voice)
    edges = np.append(path.entries[openings], len(path.word))
    splitting_pause_s = np.where(abbreviated[spoken], np.inf, policy.shortest_pause_s)
    room, gain = _Groups.empty(len(path.word)), np.zeros(len(spoken))
    n_groups = _find_groups(frames, edges, _shares_a_letter(spellings), splitting_pause_s, room, gain)
    groups = _Groups(*(column[:n_groups] for column in room))

    letters = np.column_stack([groups.first, groups.last])
    nearest = np.minimum(*_to_neighbours(words, spoken[groups.word], letters).T)
    merit = groups.gain - nearest.clip(max=len(path.word)) * FRAME_S
    winners = np.flatnonzero(merit == np.maximum.reduceat(merit, _starts_of(groups.word))[groups.word])
    best = winners[_starts_of(groups.word[winners])]
    earliest = np.where(abbreviated[spoken], 0, groups.first[best] - policy.reach * (1 + groups.n_unread[best]))
    # A numeral's own letters may go to the word before it, so that word's prove nothing.
    gain = np.where(np.append(abbreviated[1:] & (words.breaks[1:] != SENTENCE), False)[spoken], gain.clip(max=0), gain)
    return _with_strays_returned(Extents(spoken, letters.take(best, 0), earliest, gain), words, emissions)


def _starts_of(rising: np.ndarray) -> np.ndarray:
    """Find where each run of equal numbers starts."""
    return np.flatnonzero(np.diff(rising, prepend=-1))


def _shares_a_letter(spellings: np.ndarray) -> np.ndarray:
    """Mark the words whose first letter the word before ends in, as in "off from": either word may own its frames."""
    codes, spans = keys_of(spellings)
    shares = np.zeros(len(spellings), bool)
    shares[1:] = (np.diff(spans[1:])[:, 0] > 1) & (codes[spans[1:, 0]] == codes[spans[1:, 0] - 1])
    return shares


@numba.njit(cache=True, nogil=True)
def _find_groups(
    frames: _Frames,
    edges: np.ndarray,
    shares_a_letter: np.ndarray,
    splitting_pause_s: np.ndarray,
    groups: _Groups,
    word_gain: np.ndarray,
) -> int:
    """Fill in the `groups` and the gain of each word, whose frames lie between two `edges`. Count the groups."""
    n = 0
    for word in range(len(word_gain)):
        for frame in range(edges[word], edges[word + 1]):
            word_gain[word] += frames.gain[frame] if frames.is_inside[frame] else 0.0
        n_before = n
        for takes_any_letter in (False, True):  # the second try is for a word of which no letter was read
            n_entered = n_silent = 0
            for frame in range(edges[word], edges[word + 1]):
                is_entry = frames.is_entry[frame]
                n_entered += is_entry
                n_silent += not frames.is_sounding[frame]
                is_heard = frames.gain[frame] > 0 and not (shares_a_letter[word] and n_entered == 1)
                is_read = is_heard or (is_entry and (frames.is_onset[frame] or takes_any_letter))
                if not (is_read and frames.is_inside[frame]):
                    continue
                if n == n_before or n_silent * FRAME_S >= splitting_pause_s[word]:
                    groups.word[n], groups.first[n], groups.gain[n] = word, frame, 0.0
                    groups.n_unread[n] = n_entered - is_entry
                    n += 1
                groups.last[n - 1] = frame
                groups.gain[n - 1] += frames.gain[frame]
                n_silent = 0
            if n > n_before:
                break
    return n


def _with_strays_returned(extents: Extents, words: Words, emissions: Emissions) -> Extents:
    """The head reads vowels into music. A word found there, far from its spoken sentence, goes back beside that."""
    word, letters, earliest, gain = extents
    apart = _to_neighbours(words, word, letters)
    on_speech, leads = sums(emissions.speech, letters + np.array([0, 1])) > 0, apart[:, 1] < apart[:, 0]
    neighbour_on_speech = np.where(leads, np.roll(on_speech, -1), np.roll(on_speech, 1))
    nearest = np.minimum(*apart.T)
    stray = ~on_speech & neighbour_on_speech & np.isfinite(nearest) & (nearest * FRAME_S > gain.clip(1))
    beside = np.where(leads, np.roll(letters[:, 0], -1) - 1, np.roll(letters[:, 1], 1) + 1)
    return Extents(word, np.where(stray[:, None], beside[:, None], letters), earliest * ~stray, gain * ~stray)


def _to_neighbours(words: Words, owner: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """[groups, 2]: frames from each group to the words before and after; infinite if not in its sentence."""
    joined = np.append(words.breaks, SENTENCE) != SENTENCE
    edges = np.append(_starts_of(owner), len(owner))
    before = np.maximum(edges[:-1] - 1, 0).repeat(np.diff(edges))
    after = np.minimum(edges[1:], len(owner) - 1).repeat(np.diff(edges))
    gaps = np.column_stack([groups[:, 0] - groups[before, 1], groups[after, 0] - groups[:, 1]])
    adjacent = np.column_stack(
        [joined[owner] & (owner[before] == owner - 1), joined[owner + 1] & (owner[after] == owner + 1)]
    )
    return np.where(adjacent, gaps, np.inf)


def find_room(
    extents: Extents, limits: np.ndarray, emissions: Emissions, path: CoarsePath, policy: Policy
) -> tuple[np.ndarray, np.ndarray]:
    """Find each word's `room` within the `limits` of its window, and the frame until which it is `held`."""
    (first, last), size = extents.letters.T, len(emissions.speech)
    earliest = np.maximum(np.append(0, last)[:-1], extents.earliest).clip(*limits.T)
    latest = np.append(first, size)[1:].clip(*limits.T)
    untranscribed_s = sums(emissions.speech & (path.word == OUTSIDE), np.column_stack([last, latest])) * FRAME_S
    latest = np.where(untranscribed_s >= policy.shortest_unheard_s, last, latest)

    # The sound that runs on from a word's last letter is its own, but attention knows better just where that ends.
    limit = np.minimum(latest, np.append(extents.earliest, size)[1:])
    limit = np.minimum(limit, _end_of_run(path.gain > -policy.untranscribed, last + policy.tolerance))  # other letters
    spoken, sung = (np.minimum(_end_of_run(marks, last), limit) for marks in (emissions.speech, emissions.voice))
    fading = policy.tolerance * (
        1 + emissions.speech[first]
    )  # after spoken words, the head's voice runs on into breaths
    held = np.max([last, spoken - policy.tolerance, sung - fading], 0)
    return np.column_stack([earliest, latest]), held


def _end_of_run(marks: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """The first frame that is not marked, from each of these on."""
    spans = np.vstack([runs(marks), [len(marks), len(marks)]])
    frames = frames.clip(max=len(marks))
    start, end = spans.take(np.searchsorted(spans[:-1, 1], frames), 0).T
    return np.where(start <= frames, end, frames)
