"""Give every cue of a file its new times."""

from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np

from aligner.engine.matching.emissions import symbols_of
from aligner.formats.subtitles.follow import Times, follow
from aligner.tasks.sync.evidence import Cues, Evidence
from aligner.tasks.sync.fit import Fit, find_fit
from aligner.tasks.sync.settings import Settings
from aligner.tasks.sync.soundtrack import Soundtrack
from aligner.tasks.sync.synced import Placement
from aligner.text.words import split_words

_SHORTEST_S = 0.3  # cues that are shorter, or start closer together, are layers or frames of one sign
_SAME_OFFSET_S = 0.1
_SPEECH_IN_A_CUE = 0.75  # as a share of its length


def place(sound: Soundtrack, old: Sequence[Times], texts: Sequence[str], settings: Settings) -> Placement:
    """`old` is in order of start. If the cues are not of this recording, they stay where they are."""
    rows, cues = _speakable(old, texts)
    unmoved = Placement(False, 1.0, list(old), [None] * len(old), [])
    if not rows or not len(sound.speech):
        return unmoved
    evidence = Evidence(sound, cues, settings)
    fit = find_fit(evidence, settings)
    if not _is_match(sound, cues, fit, settings):
        return unmoved

    offsets: list[float | None] = [None] * len(old)
    latest_s = np.inf
    for first, last, offset_s in fit.runs:
        latest_s = latest_s if abs(offset_s - latest_s) < _SAME_OFFSET_S else offset_s
        offsets[rows[first] : rows[last] + 1] = [latest_s] * (rows[last] + 1 - rows[first])
    unspoken, by_words = _unspoken(sound, evidence, fit, rows, offsets)
    rate, (earliest_s, last_s) = fit.rate, settings.in_step_s
    moves_s = [(rate - 1) * was[0] + offset for was, offset in zip(old, offsets, strict=True) if offset is not None]
    if earliest_s <= min(moves_s) and max(moves_s) <= last_s:
        return Placement(True, 1.0, list(old), [offset and 0.0 for offset in offsets], unspoken, by_words)
    new = _moved(old, rate, offsets)
    return Placement(True, rate, new, offsets, unspoken, by_words, _without_room(old, new, offsets, sound.duration_s))


def _is_match(sound: Soundtrack, cues: Cues, fit: Fit, settings: Settings) -> bool:
    """The fit must beat chance, and hold for much of the film: another episode has the same opening."""
    n_with_room = min(len(cues.times), np.diff(sound.speech).sum() / np.median(np.diff(cues.times)) / _SPEECH_IN_A_CUE)
    n_placed = sum(last + 1 - first for first, last, _ in fit.runs)
    by_chance = settings.least_score + settings.chance_score * np.sqrt(n_with_room)
    return bool(fit.score >= by_chance and n_placed >= settings.least_placed * n_with_room)


def _speakable(old: Sequence[Times], texts: Sequence[str]) -> tuple[list[int], Cues]:
    """Cues that come up together count once, and one that holds only a note, such as "[music]", not at all."""
    rows: list[int] = []
    letters: list[np.ndarray] = []
    for row, ((start, end), text) in enumerate(zip(old, texts, strict=True)):
        words, notes, _ = split_words(text)
        spellings = [word[2] for k, word in enumerate(words) if k not in notes]
        if not spellings or end - start < _SHORTEST_S:
            continue
        own = symbols_of(spellings)[0]
        if not rows or start - old[rows[-1]][0] >= _SHORTEST_S:
            rows.append(row)
            letters.append(own)
        elif len(own) > len(letters[-1]):
            letters[-1] = own
    return rows, Cues(np.array([old[row] for row in rows]).reshape(-1, 2), letters)


def _unspoken(
    sound: Soundtrack, evidence: Evidence, fit: Fit, rows: list[int], offsets: list[float | None]
) -> tuple[list[int], bool]:
    """The cues with no place, no speech, or none of their words where most have theirs; and whether most do."""
    worded, silent = {}, set()
    for cue, row in enumerate(rows):
        if (offset_s := offsets[row]) is None:
            silent.add(row)
            continue
        start, end = evidence.cues.times[cue] * fit.rate + offset_s
        worded[row] = evidence.has_words(cue, fit.rate, start)
        if not worded[row] and np.diff(sound.speech.clip(start, end)).sum() < 0.15 * (end - start):
            silent.add(row)
    n_worded = sum(worded.values())
    gaps = evidence.cues.times[1:, 0] - evidence.cues.times[:-1, 1]
    for cue, row in enumerate(rows):
        is_over_another = cue > 0 and gaps[cue - 1] < -_SHORTEST_S and worded.get(rows[cue - 1], False)
        # A short cue may well be misread, so it takes more to call it unspoken.
        fewest_letters, least_worded = (10, 0.5) if is_over_another else (20, 0.8)
        is_long = len(evidence.cues.letters[cue]) > fewest_letters
        if is_long and not worded.get(row) and n_worded > least_worded * len(worded):
            silent.add(row)
    return sorted(silent), 2 * n_worded > len(worded)


def _moved(old: Sequence[Times], rate: float, offsets: list[float | None]) -> list[Times]:
    scaled = [(start * rate, end * rate) for start, end in old]
    new = [
        None if offset is None else (max(0.0, start + offset), max(0.0, end + offset))
        for (start, end), offset in zip(scaled, offsets, strict=True)
    ]
    # At a break, a cue that stayed on after its speech gives way to the next.
    for a, b in pairwise(k for k, offset in enumerate(offsets) if offset is not None):
        if (first := new[a]) and (second := new[b]):
            new[b] = second = (max(second[0], first[0]), max(second[1], first[0] + second[1] - second[0]))
            if old[a][1] <= old[b][0] and first[0] < second[0]:
                new[a] = (first[0], min(first[1], second[0]))
    return follow(scaled, new, 1.0)


def _without_room(old: Sequence[Times], new: list[Times], offsets: list[float | None], duration_s: float) -> list[int]:
    """The runs of cues with no place of their own that lie outside the recording, or now cover other cues."""
    found = []
    for is_loose, group in groupby(range(len(old)), lambda row: offsets[row] is None):
        run = list(group)
        pairs = pairwise(range(max(run[0] - 1, 0), min(run[-1] + 2, len(old))))
        is_crowded = any(old[a][1] <= old[b][0] and new[a][1] > new[b][0] + _SHORTEST_S for a, b in pairs)
        found += [row for row in run if is_loose and (is_crowded or new[row][0] >= duration_s)]
    return found
