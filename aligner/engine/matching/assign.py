"""Give each word on the coarse path to a window, with extra words for the speech that the text leaves out."""

from dataclasses import replace

import numpy as np

from aligner.engine.matching.emissions import Emissions
from aligner.engine.matching.extents import Extents, extents_of, find_room
from aligner.engine.matching.path import OUTSIDE, CoarsePath
from aligner.engine.model import script
from aligner.engine.model.windows import Windows, encode_windows, replace_windows
from aligner.engine.policy import Policy
from aligner.engine.table import sums
from aligner.engine.timing.tables import PlacedWords
from aligner.engine.transcription.transcriber import Transcription
from aligner.engine.words import Words


def assign_words(
    words: Words, path: CoarsePath, heard: Transcription, emissions: Emissions, windows: Windows, policy: Policy
) -> PlacedWords:
    """Place the words of the coarse path in their windows, with those that Whisper `heard` outside the text."""
    mostly_outside = 2 * sums(emissions.speech & (path.word == OUTSIDE), heard.frames) > np.diff(heard.frames)[:, 0]
    extra = heard[mostly_outside & (sums(path.entered, heard.frames) < 2)]
    own = extents_of(words, path, emissions, policy)
    added = Extents(extra.word, extra.frames - [0, 1], extra.frames[:, 0], extra.gain)
    order = np.argsort(np.vstack([own.letters, added.letters]).sum(1), kind="stable")
    extents = Extents(*(np.concatenate(columns)[order] for columns in zip(own, added, strict=True)))
    window = windows.at(extents.letters.sum(1) // 2)
    room, held = find_room(extents, windows.frames[window], emissions, path, policy)
    spelling = np.append(words.spelling[own.word], extra.spelling)[order]
    typed = np.append(np.full(len(own.word), "", object), extra.typed)[order]
    return PlacedWords(window, spelling, extents.word, typed, extents.letters, room, held, extents.gain, guided=True)


def split_crowded(windows: Windows, placed: PlacedWords) -> tuple[Windows, PlacedWords]:
    """Halves each window that holds more tokens than Whisper can read, until there is none."""
    tokens, middles = script.count_tokens(windows.model.vocabulary, placed.spelling), placed.letters.sum(1) // 2
    while (
        crowded := (np.bincount(placed.window, tokens, len(windows)) > script.MAX_TOKENS) & (windows.n_frames > 1)
    ).any():
        numbers, (starts, ends) = np.flatnonzero(crowded), windows.frames[crowded].T
        rows = (np.searchsorted(placed.window, numbers) + np.searchsorted(placed.window, numbers, "right")) // 2
        cuts = ((placed.letters[rows - 1, 1] + placed.letters[rows, 0] + 1) // 2).clip(starts + 1, ends - 1)
        halves = windows.parts(np.column_stack([starts, cuts, cuts, ends]).reshape(-1, 2))
        windows = replace_windows(windows, crowded, encode_windows(halves))
        placed = replace(placed, window=windows.at(middles))
    return windows, placed
