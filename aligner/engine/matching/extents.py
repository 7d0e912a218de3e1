"""From the coarse path's frames to where each word surely is, and where it could be."""

from typing import NamedTuple

import numpy as np

from aligner.engine.matching.emissions import Emissions
from aligner.engine.matching.path import OUTSIDE, CoarsePath
from aligner.engine.model.windows import FRAME_S
from aligner.engine.policy import Policy
from aligner.engine.table import covered, sums
from aligner.engine.words import SENTENCE, Words, are_abbreviated, keys_of


class Extents(NamedTuple):
    """A row for each word on the path."""

    word: np.ndarray
    letters: np.ndarray  # [2]: the frames of its first and last letters that were read
    earliest: np.ndarray  # the first frame at which it could start
    gain: np.ndarray


def extents_of(words: Words, path: CoarsePath, emissions: Emissions, policy: Policy) -> Extents:
    """Find each word's first and last letter on the path.

    A letter that was not read is put anywhere, so it is left out unless it starts a burst or none was read.
    Pauses cut a word's letters into groups, and the one counts that is read best and lies nearest to its sentence.
    An abbreviation may have pauses inside.
    """
    inside, abbreviated = path.word != OUTSIDE, np.zeros(len(words), bool)
    entries, spoken = path.entries, np.flatnonzero(np.bincount(path.entered_words))
    abbreviated[spoken] = are_abbreviated(words.spelling[spoken])
    read = inside & (((path.gain > 0) & ~_shared_letters(words, path, spoken)) | (path.entered & emissions.onset))
    none_read = np.ones(len(words), bool)
    none_read[path.word.take(np.flatnonzero(read))] = False
    read[entries[none_read[path.entered_words]]] = True
    frames = np.flatnonzero(read)
    word = path.word[frames]

    pause_s = sums(~(emissions.speech | emissions.voice), np.column_stack([np.roll(frames, 1), frames]) + 1) * FRAME_S
    opens = (np.diff(word, prepend=OUTSIDE) != 0) | ((pause_s >= policy.shortest_pause_s) & ~abbreviated[word])
    groups = np.column_stack([frames[opens], frames[np.roll(opens, -1)]])
    owner, gains = word[opens], np.bincount(opens.cumsum() - 1, path.gain[frames])
    merit = gains - np.minimum(*_to_neighbours(words, owner, groups).T).clip(max=len(inside)) * FRAME_S
    firsts = np.flatnonzero(np.diff(owner, prepend=OUTSIDE))
    is_best = merit == np.maximum.reduceat(merit, firsts).repeat(np.diff(firsts, append=len(owner)))
    best = groups[(winners := np.flatnonzero(is_best))[np.searchsorted(winners, firsts)]]
    gain = np.bincount(path.word + 1, path.gain, len(words) + 1)[spoken + 1]

    n_unread = np.searchsorted(entries, best[:, 0]) - np.searchsorted(path.entered_words, spoken)
    earliest = np.where(abbreviated[spoken], 0, best[:, 0] - policy.reach * (1 + n_unread))
    # A numeral's own letters may go to the word before it, so that word's prove nothing.
    gain = np.where(np.append(abbreviated[1:] & (words.breaks[1:] != SENTENCE), False)[spoken], gain.clip(max=0), gain)
    return _with_strays_returned(Extents(spoken, best, earliest, gain), words, emissions)


def _shared_letters(words: Words, path: CoarsePath, spoken: np.ndarray) -> np.ndarray:
    """Marks the frames of a first letter that the word before ends in, as in "off from": either word may own them."""
    codes, spans = keys_of(words.spelling[spoken])
    repeats = np.zeros(len(words), bool)
    repeats[spoken[1:]] = (np.diff(spans[1:])[:, 0] > 1) & (codes[spans[1:, 0]] == codes[spans[1:, 0] - 1])
    owners = path.entered_words
    is_shared = repeats[owners] & (np.diff(owners, prepend=OUTSIDE) != 0)
    shared = np.flatnonzero(is_shared)
    return covered(np.append(path.entries, len(path.word))[np.column_stack([shared, shared + 1])], len(path.word))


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
    before = np.maximum(np.searchsorted(owner, owner) - 1, 0)
    after = np.minimum(np.searchsorted(owner, owner, "right"), len(owner) - 1)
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
    unmarked = np.append(np.flatnonzero(~marks), len(marks))
    return unmarked[np.searchsorted(unmarked, frames.clip(max=len(marks)))]
