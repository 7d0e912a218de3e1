"""Hesitations that the text leaves out: held vowels between two words, with none of the text's letters on them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import regex
import torch

from aligner.engine.matching.emissions import Sound
from aligner.engine.matching.path import OUTSIDE, CoarsePath
from aligner.engine.model.windows import Windows
from aligner.engine.policy import Policy
from aligner.engine.ragged import sent
from aligner.engine.speakers import policy
from aligner.engine.table import covered, indices, objects, stretches, sums
from aligner.engine.timing.tables import EXTRA, FILLER, Placed
from aligner.text.words import Spelling

_AS_WRITTEN = frozenset(["uh", "uhh", "um", "umm", "uhm", "erm", "euh", "heu", "ehm", "ahm", "hmm"])
_SAID = {"fr": "euh", "de": "äh", "es": "eh", "it": "eh", "nl": "eh", "ru": "э"}  # as Whisper writes it; else "uh"
_OBSTRUENTS, _VOWELS = tuple("bcdfkpstvxz"), tuple("aehiouwy")
_WRITES_VOWELS = regex.compile(r"[\p{Latin}\p{Cyrillic}\p{Greek}]")
_FAR = 1 << 40  # frames
_LOW, _HIGH = (0.06, 0.45), 0.7  # shares of the mel bands: about 200 to 1,400 Hz, and over 3 kHz


def with_fillers(
    placed: Placed, path: CoarsePath, sound: Sound, windows: Windows, languages: Sequence[str], matching: Policy
) -> Placed:
    """Adds a row for each, so that it takes up its own sound, and keeps the words on either side off it."""
    placed = _with_heard_fillers(placed)
    if not (sound.voice.any() and len(placed)):
        return placed
    found = list(_hesitations(placed, path, sound, windows, languages, matching))
    if not found:
        return placed
    rows, spans = np.array([row for row, _ in found]), np.array([span for _, span in found])
    following = np.searchsorted(rows, np.arange(len(placed)), "right")
    limits = np.append(0, spans[:, 1])[following], np.append(spans[:, 0], len(sound.voice))[following]
    low, high = (limit[:, None] for limit in limits)
    kept = replace(
        placed,
        letters=placed.letters.clip(low, high),
        room=placed.room.clip(low, high),
        held=placed.held.clip(*limits),
    )
    window = windows.at(spans[:, 0])
    said = [_SAID.get(languages[number], "uh") for number in windows.recording[window]]
    spelling, zeros = objects([Spelling(" ", word, ",", "uh", False) for word in said]), np.zeros(len(rows), int)
    added = Placed(window, spelling, zeros + FILLER, objects([""] * len(rows)), spans, spans, spans[:, 1], zeros, True)
    return (kept + added)[np.argsort(np.append(np.arange(len(placed)), rows - 0.5), kind="stable")]


def _with_heard_fillers(placed: Placed) -> Placed:
    """Those that Whisper wrote, unless they are part of longer untranscribed speech."""
    is_extra = np.r_[False, placed.word == EXTRA, False]
    alone = np.flatnonzero(is_extra[1:-1] & ~is_extra[:-2] & ~is_extra[2:])
    word = placed.word.copy()
    word[[row for row in alone if placed.spelling[row].key in _AS_WRITTEN]] = FILLER
    return replace(placed, word=word)


def _hesitations(
    placed: Placed, path: CoarsePath, sound: Sound, windows: Windows, languages: Sequence[str], matching: Policy
) -> Iterator[tuple[int, tuple[int, int]]]:
    """The row that each comes before, and its frames."""
    sounded, vowel = (sound.scores[:, 0] < 0).cpu().numpy(), _vowels(windows, sound.voice | sound.speech)
    read = np.flatnonzero(sounded & (path.word != OUTSIDE) & (path.gain > matching.bonus * path.entered))
    spans = stretches(vowel, covered(read[:, None] + [-matching.lead, 1], len(vowel)), 2)
    spans = spans[(np.diff(spans)[:, 0] >= policy.SHORTEST_FILLER) & (sums(sounded, spans) <= policy.MOST_LETTERS)]
    # In song, and over music, held vowels are the rule.
    recording = windows.recording[windows.at(spans[:, 0])]
    held = np.bincount(recording, np.diff(spans)[:, 0], len(languages))
    usual = np.bincount(windows.recording, sums(vowel, windows.frames))
    is_spoken = (held < policy.MOST_HELD * usual) | (held <= policy.LONGEST_FILLER)
    is_brief = np.diff(spans)[:, 0] <= policy.LONGEST_FILLER
    spans = spans[is_spoken[recording] & is_brief]

    own, bounds = np.flatnonzero(placed.word >= 0), windows.bounds
    first_rows = np.searchsorted(windows.recording[placed.window], np.arange(len(bounds))).tolist()
    nexts = np.searchsorted(read, spans[:, 0])
    around = np.r_[-1, read, -1][nexts[:, None] + [0, 1]]  # frames of the letters read before and after each, or -1
    rows = np.append(own, -1)[np.where(around < 0, -1, np.searchsorted(placed.word[own], path.word[around]))]
    outside_words = (rows[:, 0] != rows[:, 1]) | (rows[:, 0] < 0)
    columns = (column[outside_words].tolist() for column in (spans, windows.at(spans[:, 0]), around, rows))
    for (start, end), window, (last, following), (before, after) in zip(*columns, strict=True):
        number = windows.recording[window]
        mine = range(*first_rows[number : number + 2])
        before, last = (before, last) if before in mine else (mine.start - 1, -_FAR)
        after, following = (after, following) if after in mine else (mine.stop, _FAR)
        near = placed.window[max(before, mine.start) : min(after + 1, mine.stop)]
        if len(mine) < 2:  # a lone word is drawn out, and every vowel is its own
            continue
        if end > windows.frames[window, 1] or not near.min() <= window <= near.max():
            continue
        quiet = start - last - vowel[last:start].sum() if before in mine else _FAR
        if quiet >= policy.PAUSE_BEFORE_FILLER:
            # A word that was not read may be this sound. A numeral's has more letters.
            between = range(before + 1, after)
            is_clear = all(placed.spelling[i].abbreviated and placed.letters[i, 1] < start for i in between)
            sides = (after - 1, start - policy.PAUSE_BEFORE_FILLER), (after, end)
            is_clear &= not any(_may_reach(placed, row, sound.speech, first) for row, first in sides if row in mine)
            if is_clear and min(start - last, following - end) <= policy.LONGEST_FILLER:
                yield after, (start, end)
        elif before in mine[:-1] and placed.word[before + 1] >= 0 and placed.window[before] == window:
            # It runs on from a word. That is sure only between consonants: a word's own vowel may be as long.
            left, right = placed.spelling[before], placed.spelling[before + 1]
            is_whole = not (path.word[last:end] == path.word[last])[path.entered[last:end]][1:].any()
            start += 0 if is_whole else matching.reach  # French leaves its last consonants unsaid
            fits = left.key.endswith(_OBSTRUENTS) and not (right.key.startswith(_VOWELS) or left.abbreviated)
            is_next = start - last <= 2 * matching.reach and not right.abbreviated
            if fits and is_next and (is_whole or languages[number] == "fr") and end - last >= policy.SHORTEST_RUN_ON:
                yield before + 1, (start, end)


def _may_reach(placed: Placed, row: int, speech: np.ndarray, first: int) -> bool:
    """Whether this word has sounds that its letters do not show, and no pause from frame `first` on parts it off."""
    word, between = placed.spelling[row], speech[max(first, 0) : first + policy.PAUSE_BEFORE_FILLER]
    return (word.abbreviated or not _WRITES_VOWELS.search(word.body)) and 2 * between.sum() > len(between)


def _vowels(windows: Windows, voice: np.ndarray) -> np.ndarray:
    """Marks frames of voice that are about as loud as the window's vowels, and louder low than high."""
    vowel, device = np.zeros_like(voice), windows.store.device

    def mark(rows: np.ndarray) -> None:
        some = windows[rows]
        mel = some.mels(windows.model).values[:, ::2]
        first, after, top = (round(share * mel.shape[2]) for share in (*_LOW, _HIGH))
        low, high = mel[..., first:after].amax(2).float(), mel[..., top:].float().mean(2)
        real, frames = np.arange(mel.shape[1]) < some.n_frames[:, None], indices(some.frames)
        real[real] = voice[frames]
        voiced = sent(real, device)
        usual = low.masked_fill(~voiced, torch.nan).nanquantile(0.7, 1, keepdim=True)
        found = voiced & (low > usual - policy.FAINTEST_VOWEL) & (low > high + policy.FAINTEST_VOWEL / 2)
        vowel[frames[voice[frames]]] = found.cpu().numpy()[real]

    list(windows.in_batches(windows.model, mark))
    return vowel
