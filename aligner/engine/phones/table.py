"""The table of timed words with the ways in which each may be said."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, groupby

import numpy as np

from aligner.engine.mel import STEP_S
from aligner.engine.model.windows import FRAME_S, Windows
from aligner.engine.networks.phone_features import PAUSE
from aligner.engine.phones.lexicon import Lexicon, Marks, Variants
from aligner.engine.table import Table
from aligner.result import Alignment, Word

STEP_MS, FRAME_MS = round(1000 * STEP_S), round(1000 * FRAME_S)
SILENT = 0  # the sound of a pause


@dataclass(frozen=True)
class Pronunciations:
    """Every distinct variant in a run. The first is that of a word with no pronunciation."""

    phones: np.ndarray  # [variants, 2]: its first place in the next three, and one past its last
    sounds: np.ndarray  # rows of `inventory`
    symbols: np.ndarray
    marks: np.ndarray  # [3]: the fields of `Marks`
    costs: np.ndarray  # [variants]
    guessed: np.ndarray  # [variants]
    inventory: Sequence[str]


@dataclass(frozen=True)
class PronouncedWords(Table):
    recording: np.ndarray
    place: np.ndarray  # in its result's words
    window: np.ndarray
    times: np.ndarray  # [2]: milliseconds on the windows' axis
    sure: np.ndarray
    variants: np.ndarray  # [2]: its first row of `known`, and one past its last
    known: Pronunciations

    @classmethod
    def of(
        cls, results: Sequence[Alignment], lexicons: Sequence[Lexicon | None], windows: Windows
    ) -> "PronouncedWords":
        """A result with no lexicon has no rows."""
        rows, timed, found = [np.zeros((0, 2), int)], list[Word](), list[Variants]()
        for number, (result, lexicon) in enumerate(zip(results, lexicons, strict=True)):
            if lexicon:
                places = [place for place, word in enumerate(result.words) if word.start is not None]
                places.sort(key=lambda place: result.words[place].start or 0.0)  # a passage may have moved
                rows.append(np.column_stack([np.full(len(places), number), np.array(places, int)]))
                timed += (own := [result.words[place] for place in places])
                for language, words in _by_language(result, own):
                    found += lexicon.pronounce(words, language)
        recording, place = np.concatenate(rows).T
        times_s = np.array([[word.start for word in timed], [word.end for word in timed]], float).T
        times = np.rint(1000 * times_s).astype(int) + FRAME_MS * windows.bounds[recording, None]
        sure = np.array([word.status == "aligned" for word in timed], bool)
        distinct = {id(variants): variants for variants in found if variants}
        ends = 1 + np.cumsum([0, *map(len, distinct.values())])
        spans = np.vstack([[0, 1], np.column_stack([ends[:-1], ends[1:]])])
        numbers = {key: number for number, key in enumerate(distinct, 1)}
        variants = spans[np.array([numbers.get(id(variants), 0) for variants in found], int)]
        window = windows.at(times.sum(1) // (2 * FRAME_MS))
        return cls(recording, place, window, times, sure, variants, _pronunciations([*distinct.values()]))


def _by_language(result: Alignment, words: Sequence[Word]) -> list[tuple[str, list[str]]]:
    if not any(line.language for line in result.lines):
        return [(result.language, [word.text for word in words])]
    starts = [line.char_start for line in result.lines]
    languages = [result.language, *(line.language or result.language for line in result.lines)]
    runs = groupby(words, lambda word: languages[bisect_right(starts, word.char_start)])
    return [(language, [word.text for word in run]) for language, run in runs]


def _pronunciations(entries: Sequence[Variants]) -> Pronunciations:
    variants = list(chain.from_iterable(entries))
    sounds = ["?", *chain.from_iterable(variant.sounds for variant in variants)]
    symbols = np.array(["", *chain.from_iterable(variant.symbols for variant in variants)], object)
    rows = {sound: row for row, sound in enumerate(dict.fromkeys([PAUSE, *sounds]))}
    ends = np.cumsum([0, 1, *(len(variant.sounds) for variant in variants)])
    costs = np.array([0.0, *(variant.cost for variant in variants)])
    phones = np.column_stack([ends[:-1], ends[1:]])
    every = [Marks(), *chain.from_iterable(variant.marks for variant in variants)]
    marks = np.fromiter(chain.from_iterable(every), object).reshape(len(every), -1)
    guessed = np.array([False, *(variant.guessed for variant in variants)])
    numbers = np.array([rows[sound] for sound in sounds])
    return Pronunciations(phones, numbers, symbols, marks, costs, guessed, list(rows))
