"""Time the phones of the words in a batch of windows: choose each word's variant, find the path, and refine it."""

from typing import NamedTuple

import numpy as np

from aligner.engine.model.windows import Windows
from aligner.engine.networks.phone_features import features_of
from aligner.engine.networks.phones import PhoneNetwork, spectrum_of
from aligner.engine.phones.paths import FIXED, OPTIONAL, PAUSE, SAID, Runs, Scorer, Tuning, Units
from aligner.engine.phones.table import FRAME_MS, SILENT, STEP_MS, PronouncedWords
from aligner.engine.ragged import sizes, to_device, within
from aligner.engine.table import covered, indices

_MARGIN = 6  # steps around a word, when its variants are compared
_SHORTEST_MS = 10


class PhoneTimes(NamedTuple):
    """`times` has the phones of each word's `variant`, end to end."""

    variant: np.ndarray
    times: np.ndarray  # [phones, 2]: milliseconds on the windows' axis


def find_phones(network: PhoneNetwork, windows: Windows, words: PronouncedWords, tuning: Tuning) -> PhoneTimes:
    """Choose each word's pronunciation and time its phones.

    `words.window` counts within `windows`, which are in the order of time and each have a word.
    """
    origins = FRAME_MS * windows.frames[:, 0]
    steps = (words.times - origins[words.window, None]) / STEP_MS
    scorer = _read(network, windows, words, steps, tuning)
    variant = _choose(scorer, words, steps, 2 * windows.n_frames)
    units, word = _lay_out(words, steps, variant, 2 * windows.n_frames)
    whole = np.column_stack([0 * origins, 2 * windows.n_frames])
    spans, _ = scorer.paths(units, Runs(np.arange(len(windows)), whole))
    starts = np.rint(STEP_MS * _refined(scorer, units, word, spans)) + origins[units.run]
    limits = np.column_stack([origins, origins + np.rint(1000 * windows.duration_s)])
    starts = _in_order(starts, units, word, words, limits[units.run])
    return PhoneTimes(variant, np.column_stack([starts[:-1], starts[1:]])[word[:-1] >= 0])


def _read(network: PhoneNetwork, windows: Windows, words: PronouncedWords, steps: np.ndarray, tuning: Tuning) -> Scorer:
    mel, device = windows.mels(windows.model), windows.model.device
    n_items, n_steps = mel.values.shape[:2]
    spans = np.column_stack([np.floor(steps[:, 0]), np.ceil(steps[:, 1])]).astype(int).clip(0, n_steps)
    spoken = covered(spans + n_steps * words.window[:, None], n_items * n_steps).reshape(n_items, -1)
    projected = network.project(windows.encoded().values[:, : n_steps // 2].to(network.project.weight.dtype))
    spectrum, real = spectrum_of(mel.values, to_device(spoken, device)), within(sizes(mel.lengths, device), n_steps)
    features = to_device(np.stack([features_of(sound) for sound in words.known.inventory]), device)
    return Scorer(network, network.steps(spectrum, projected.repeat_interleave(2, 1), real), features, tuning)


def _choose(scorer: Scorer, words: PronouncedWords, steps: np.ndarray, n_steps: np.ndarray) -> np.ndarray:
    """Each word's variant: the one with the cheapest path through its time and a little of its neighbours'."""
    known, chosen = words.known, words.variants[:, 0].copy()
    counts = np.diff(words.variants)[:, 0]
    if not len(unsettled := np.flatnonzero(counts > 1)):
        return chosen
    word, variant = np.repeat(unsettled, counts[unsettled]), indices(words.variants[unsettled])
    touching = _touching(words)
    before = np.where(touching[:-1], np.roll(known.sounds[known.phones[chosen, 1] - 1], 1), SILENT)
    after = np.where(touching[1:], np.roll(known.sounds[known.phones[chosen, 0]], -1), SILENT)

    lengths = np.diff(known.phones[variant])[:, 0] + 2
    run, lasts = np.repeat(np.arange(len(word)), lengths), lengths.cumsum() - 1
    firsts, kind, sounds, expected = lasts + 1 - lengths, np.full(len(run), SAID), np.empty_like(run), steps[word[run]]
    for rows, side, neighbour in ((firsts, 0, before[word]), (lasts, 1, after[word])):
        kind[rows], sounds[rows] = np.where(neighbour == SILENT, PAUSE, OPTIONAL), neighbour
        expected[rows] = steps[word, side, None] + 2 * _MARGIN * np.array([side - 1, side])
    sounds[kind == SAID] = known.sounds[indices(known.phones[variant])]
    around = np.column_stack([np.roll(sounds, 1), sounds, np.roll(sounds, -1)])
    around[firsts, 0] = around[lasts, 2] = SILENT
    spans = (np.rint(steps[word]).astype(int) + np.array([-_MARGIN, _MARGIN])).clip(
        0, n_steps[words.window[word], None]
    )
    _, costs = scorer.paths(Units(run, kind, around, expected), Runs(words.window[word], spans))
    order = np.lexsort([costs + known.costs[variant], word])
    chosen[unsettled] = variant[order[counts[unsettled].cumsum() - counts[unsettled]]]
    return chosen


def _touching(words: PronouncedWords) -> np.ndarray:
    """[words + 1]: whether each word starts where the one before it in the window ends."""
    inner = (words.times[1:, 0] == words.times[:-1, 1]) & (np.diff(words.window) == 0)
    return np.concatenate([[False], inner, [False]])


def _lay_out(
    words: PronouncedWords, steps: np.ndarray, variant: np.ndarray, n_steps: np.ndarray
) -> tuple[Units, np.ndarray]:
    """A run for each window, with a pause that may be skipped around every word; and each unit's word, or -1.

    A word keeps its time if it has no pronunciation, or is in doubt and too brief for its phones.
    """
    known, rows = words.known, np.arange(len(words))
    counts = np.diff(known.phones[variant])[:, 0]
    firsts = counts.cumsum() - counts + rows + words.window + 1
    said = indices(np.column_stack([firsts, firsts + counts]))
    word = np.full(firsts[-1] + counts[-1] + 1, -1)
    word[said] = np.repeat(rows, counts)
    is_fixed = (variant == 0) | (~words.sure & (np.diff(words.times)[:, 0] < _SHORTEST_MS * counts))
    kind = np.where(word < 0, PAUSE, np.where(is_fixed[word], FIXED, SAID))
    opens = np.append(True, (word[1:] < 0) & (word[:-1] < 0))
    run, closes = opens.cumsum() - 1, np.roll(opens, -1)
    gaps = np.column_stack([steps[np.roll(word, 1), 1], steps[np.roll(word, -1), 0]])
    gaps[opens, 0], gaps[closes, 1] = 0, n_steps

    sounds = np.full(len(word), SILENT)
    sounds[said] = known.sounds[indices(known.phones[variant])]
    around = np.column_stack([np.roll(sounds, 1), sounds, np.roll(sounds, -1)])
    joins = firsts[_touching(words)[:-1]]
    around[joins, 0], around[joins - 2, 2] = sounds[joins - 2], sounds[joins]
    return Units(run, kind, around, np.where(word[:, None] < 0, gaps, steps[word])), word


def _refined(scorer: Scorer, units: Units, word: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Each unit's start in steps, or NaN where there was no path. A pause that was not made lasts no time."""
    is_outer = (np.diff(units.run, prepend=-1) != 0) | (np.diff(units.run, append=-1) != 0)
    kept = np.flatnonzero((word >= 0) | is_outer | (np.diff(spans)[:, 0] >= scorer.tuning.shortest_pause))
    left, right, sounds = kept[:-1], kept[1:], np.pad(units.sounds[kept, 1], 1, constant_values=SILENT)
    theirs = (units.expected[left, 1] + units.expected[right, 0]) / 2
    found = scorer.boundaries(
        units.run[right],
        np.lib.stride_tricks.sliding_window_view(sounds, 4),
        np.column_stack([units.kind[left], units.kind[right]]),
        np.column_stack([spans[left, 0], spans[left, 1], spans[right, 1]]),
        np.where(word[left] != word[right], theirs, np.nan),
    )
    starts = np.append(0, found)[np.searchsorted(kept, np.arange(len(units)))]
    return np.where(spans[:, 0] < 0, np.nan, starts)


def _in_order(
    starts: np.ndarray, units: Units, word: np.ndarray, words: PronouncedWords, limits: np.ndarray
) -> np.ndarray:
    """The nearest whole milliseconds at which every phone has some length, and lies within `limits` [units, 2].

    A word that keeps its time, or had no path, is divided evenly.
    """
    said, places = word >= 0, np.arange(len(word))
    counts, durations = np.bincount(word[said]), np.diff(words.times)[:, 0]
    nth = places - np.maximum.accumulate(np.where(said, 0, places)) - 1
    opens = np.diff(units.run, prepend=-1) != 0
    even = words.times[word, 0] + durations[word] * nth // counts[word]
    even = np.where(said, even, np.where(opens, limits[:, 0], words.times[np.roll(word, 1), 1]))
    is_fixed = units.kind == FIXED
    is_pinned = is_fixed | np.roll(is_fixed, 1) | opens | np.isnan(starts)
    no_gap = ~said & (np.roll(even, -1) == even)
    is_pinned |= (no_gap & np.roll(is_fixed, -1)) | np.roll(no_gap & np.roll(is_fixed, 1), 1)

    shortest = np.where(said, np.minimum(_SHORTEST_MS, durations // counts)[word], 0)
    needed = shortest.cumsum() - shortest
    lowest = np.where(is_pinned, even, np.minimum(limits[:, 0], even)) - needed
    highest = np.where(is_pinned, even, np.maximum(limits[:, 1], even)) - needed
    slack = (np.where(is_pinned, even, starts) - needed).clip(_rising(lowest)[0], _rising(highest)[1])
    return (sum(_rising(slack)) // 2 + needed).astype(int)


def _rising(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nearest sequences above and below that never fall."""
    return np.maximum.accumulate(values), np.minimum.accumulate(values[::-1])[::-1]
