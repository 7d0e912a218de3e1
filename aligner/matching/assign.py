"""Give each word on the coarse path to a window, with filler for the speech that the text leaves out."""

from dataclasses import replace

import numpy as np

from aligner.matching.path import OUTSIDE, CoarsePath
from aligner.matching.policy import Policy
from aligner.matching.sound import Sound
from aligner.model import script
from aligner.model.windows import FRAME_S, Windows, encode_windows, with_replaced
from aligner.runtime.table import sums
from aligner.text.table import Words
from aligner.timing.tables import Placed
from aligner.timing.transcription import Transcription


def assign_words(
    words: Words, path: CoarsePath, heard: Transcription, sound: Sound, windows: Windows, policy: Policy
) -> Placed:
    inside = path.word != OUTSIDE
    spoken, letters, onsets = _letters_read(path, sound, policy)
    gain = np.bincount(path.word[inside], path.gain[inside], len(words))[spoken]
    mostly_outside = 2 * sums(sound.speech & ~inside, heard.frames) > np.diff(heard.frames)[:, 0]
    filler = heard[mostly_outside & (sums(path.entered, heard.frames) < 2)]

    letters, onsets = np.vstack([letters, filler.frames - [0, 1]]), np.append(onsets, filler.frames[:, 0])
    order = np.argsort(letters.sum(1), kind="stable")
    window = windows.at(letters[order].sum(1) // 2)
    room, held = _room(letters[order], onsets[order], windows.frames[window], sound, inside, policy)
    return Placed(
        window=window,
        spelling=np.append(words.spelling[spoken], filler.spelling)[order],
        word=np.append(spoken, filler.word)[order],
        typed=np.append(np.full(len(spoken), "", object), filler.typed)[order],
        letters=letters[order],
        room=room,
        held=held,
        gain=np.append(gain, filler.gain)[order],
        guided=True,
    )


def _letters_read(path: CoarsePath, sound: Sound, policy: Policy) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The words on the path, the frames of each one's first and last letters, and the earliest that it could start.

    A letter that was not read is put anywhere but at an onset, and so is left out. So are stray ones beyond a pause.
    """
    entries = np.flatnonzero(path.entered)
    is_read, owners = (path.gain[entries] > 0) | sound.onset[entries], path.word[entries]
    kept = np.flatnonzero(is_read | (np.bincount(owners, is_read)[owners] == 0))
    frames, word = entries[kept], owners[kept]
    pause_s = np.diff((~(sound.speech | sound.voice)).cumsum()[frames], prepend=0) * FRAME_S
    opens = (np.diff(word, prepend=OUTSIDE) != 0) | (pause_s >= policy.shortest_pause_s)
    firsts = np.flatnonzero(opens)
    lasts, gains = np.append(firsts, len(frames))[1:] - 1, np.bincount(opens.cumsum() - 1, path.gain[frames])
    best = np.lexsort((-gains, word[firsts]))[np.diff(word[firsts], prepend=OUTSIDE) != 0]
    spoken, letters = word[firsts[best]], frames[np.column_stack([firsts, lasts])[best]]
    n_before = kept[firsts[best]] - np.searchsorted(owners, spoken)
    return spoken, letters, letters[:, 0] - policy.reach * (1 + n_before)


def _room(
    letters: np.ndarray, onsets: np.ndarray, limits: np.ndarray, sound: Sound, inside: np.ndarray, policy: Policy
) -> tuple[np.ndarray, np.ndarray]:
    """Each word's `room` within the `limits` of its window, and the frame until which it is `held`."""
    first, last = letters.T
    earliest = np.maximum(np.append(0, last)[:-1], onsets).clip(*limits.T)
    latest = np.append(first, len(inside))[1:].clip(*limits.T)
    untranscribed = sums(sound.speech & ~inside, np.column_stack([last, latest])) * FRAME_S >= policy.shortest_unheard_s
    latest = np.where(untranscribed, last, latest)
    # The sound that runs on from a word's last letter is its own, but attention knows better just where that ends.
    limit = np.minimum(latest, np.append(onsets, len(inside))[1:])
    spoken, sung = (np.minimum(_end_of_run(marks, last), limit) for marks in (sound.speech, sound.voice))
    fading = policy.tolerance * (1 + sound.speech[first])  # after spoken words, the head's voice runs on into breaths
    held = np.max([last, spoken - policy.tolerance, sung - fading], 0)
    return np.column_stack([earliest, latest]), held


def _end_of_run(marks: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """The first frame that is not marked, from each of these on."""
    unmarked = np.append(np.flatnonzero(~marks), len(marks))
    return unmarked[np.searchsorted(unmarked, frames)]


def split_crowded(windows: Windows, placed: Placed) -> tuple[Windows, Placed]:
    """Halves each window that holds more tokens than Whisper can read, until there is none."""
    tokens, middles = script.count_tokens(windows.model.vocabulary, placed.spelling), placed.letters.sum(1) // 2
    while (
        crowded := (np.bincount(placed.window, tokens, len(windows)) > script.MAX_TOKENS) & (windows.n_frames > 1)
    ).any():
        numbers, (starts, ends) = np.flatnonzero(crowded), windows.frames[crowded].T
        rows = (np.searchsorted(placed.window, numbers) + np.searchsorted(placed.window, numbers, "right")) // 2
        cuts = ((placed.letters[rows - 1, 1] + placed.letters[rows, 0] + 1) // 2).clip(starts + 1, ends - 1)
        halves = windows.parts(np.column_stack([starts, cuts, cuts, ends]).reshape(-1, 2))
        windows = with_replaced(windows, crowded, encode_windows(halves))
        placed = replace(placed, window=windows.at(middles))
    return windows, placed
