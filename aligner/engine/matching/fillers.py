"""Hesitations that the text leaves out: held vowels between two words, with none of the text's letters on them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import regex
import torch

from aligner.engine.matching.emissions import Emissions
from aligner.engine.matching.path import OUTSIDE, CoarsePath
from aligner.engine.model.windows import Windows
from aligner.engine.policy import Policy
from aligner.engine.ragged import to_device
from aligner.engine.table import covered, indices, objects, stretches, sums
from aligner.engine.timing.tables import EXTRA, FILLER, PlacedWords
from aligner.text.words import Spelling

_AS_WRITTEN = frozenset(["uh", "uhh", "um", "umm", "uhm", "erm", "euh", "heu", "ehm", "ahm", "hmm"])
_SAID = {"fr": "euh", "de": "äh", "es": "eh", "it": "eh", "nl": "eh", "ru": "э"}  # as Whisper writes it; else "uh"
_OBSTRUENTS, _VOWELS = tuple("bcdfkpstvxz"), tuple("aehiouwy")
_WRITES_VOWELS = regex.compile(r"[\p{Latin}\p{Cyrillic}\p{Greek}]")
_FAR = 1 << 40  # frames
_LOW, _HIGH = (0.06, 0.45), 0.7  # shares of the mel bands: about 200 to 1,400 Hz, and over 3 kHz

# Lengths are in frames of 20 ms. All were chosen on the development recordings with fillers, read speech and song.
_SHORTEST_FILLER, _LONGEST_FILLER = 9, 75
_SHORTEST_RUN_ON = 11  # from a word's last letter to the end of a filler with no pause before it
_PAUSE_BEFORE_FILLER = 10
_DRAWN_OUT = 2  # from the end of a vowel to a letter that may be its own
_MOST_LETTERS = 3  # the most frames of a filler in which the head reads a letter
_MOST_HELD = 0.5  # the largest share of a recording's vowel frames that no letter claims: talk has 0.3, song 0.8
_FAINTEST_VOWEL = 0.4  # under the usual one, in Whisper's units: 16 dB


def with_fillers(
    placed: PlacedWords,
    path: CoarsePath,
    emissions: Emissions,
    windows: Windows,
    languages: Sequence[str],
    policy: Policy,
) -> PlacedWords:
    """Add a row for each hesitation, so that it takes up its own sound and the words on either side stay off it."""
    placed = _with_heard_fillers(placed)
    if not (emissions.voice.any() and len(placed)):
        return placed
    found = list(_hesitations(placed, path, emissions, windows, languages, policy))
    if not found:
        return placed
    rows, spans = np.array([row for row, _ in found]), np.array([span for _, span in found])
    following = np.searchsorted(rows, np.arange(len(placed)), "right")
    limits = np.append(0, spans[:, 1])[following], np.append(spans[:, 0], len(emissions.voice))[following]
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
    added = PlacedWords(
        window, spelling, zeros + FILLER, objects([""] * len(rows)), spans, spans, spans[:, 1], zeros, True
    )
    return (kept + added)[np.argsort(np.append(np.arange(len(placed)), rows - 0.5), kind="stable")]


def _with_heard_fillers(placed: PlacedWords) -> PlacedWords:
    """Mark the fillers that Whisper wrote, unless they are part of longer untranscribed speech."""
    is_extra = np.r_[False, placed.word == EXTRA, False]
    alone = np.flatnonzero(is_extra[1:-1] & ~is_extra[:-2] & ~is_extra[2:])
    word = placed.word.copy()
    word[[row for row in alone if placed.spelling[row].key in _AS_WRITTEN]] = FILLER
    return replace(placed, word=word)


class _HeldVowel(NamedTuple):
    """A stretch of vowel that no letter of the text claims, and the nearest letters that were read around it."""

    start: int  # its first frame
    end: int
    window: int
    rows: range  # those of its recording's placed words
    before: int  # the row of the word whose letter was read before it, or one less than the first row
    after: int  # the same for the letter after it, or one past the last row
    last_letter: int  # the frames of those two letters, which are far away if there are none
    next_letter: int


def _hesitations(
    placed: PlacedWords,
    path: CoarsePath,
    emissions: Emissions,
    windows: Windows,
    languages: Sequence[str],
    policy: Policy,
) -> Iterator[tuple[int, tuple[int, int]]]:
    """Yield each hesitation as the row of the word that it comes before, and its frames."""
    is_letter = (emissions.scores[:, 0] < 0).cpu().numpy()
    is_vowel = _vowels(windows, emissions.voice | emissions.speech)
    letters = np.flatnonzero(is_letter & (path.word != OUTSIDE) & (path.gain > policy.bonus * path.entered))
    spans = _unclaimed_vowels(is_vowel, is_letter, letters, windows, policy)
    for held in _between_words(spans, letters, placed, path, windows):
        n_quiet = held.start - held.last_letter - is_vowel[max(held.last_letter, 0) : held.start].sum()
        if n_quiet >= _PAUSE_BEFORE_FILLER:
            if _stands_alone(held, placed, emissions.speech):
                yield held.after, (held.start, held.end)
        elif (
            start := _run_on_start(held, placed, path, languages[windows.recording[held.window]], policy)
        ) is not None:
            yield held.before + 1, (start, held.end)


def _unclaimed_vowels(
    is_vowel: np.ndarray, is_letter: np.ndarray, letters: np.ndarray, windows: Windows, policy: Policy
) -> np.ndarray:
    """Find the spans [n, 2] of vowel that are as long as a filler, and hold none of the text's `letters`."""
    spans = stretches(is_vowel, covered(letters[:, None] + [-policy.lead, 1], len(is_vowel)), 2)
    spans = spans[(np.diff(spans)[:, 0] >= _SHORTEST_FILLER) & (sums(is_letter, spans) <= _MOST_LETTERS)]
    lengths = np.diff(spans)[:, 0]
    # In song, and over music, held vowels are the rule, so such a recording has no fillers.
    recording = windows.recording[windows.at(spans[:, 0])]
    n_vowel = np.bincount(windows.recording, sums(is_vowel, windows.frames))
    n_held = np.bincount(recording, lengths, len(n_vowel))
    is_speech = (n_held < _MOST_HELD * n_vowel) | (n_held <= _LONGEST_FILLER)
    return spans[is_speech[recording] & (lengths <= _LONGEST_FILLER)]


def _between_words(
    spans: np.ndarray, letters: np.ndarray, placed: PlacedWords, path: CoarsePath, windows: Windows
) -> Iterator[_HeldVowel]:
    """Yield the spans that lie in one window, and not inside a word, with the words on either side."""
    of_text = np.flatnonzero(placed.word >= 0)
    first_rows = np.searchsorted(windows.recording[placed.window], np.arange(len(windows.bounds))).tolist()
    around = np.r_[-1, letters, -1][np.searchsorted(letters, spans[:, 0])[:, None] + [0, 1]]  # -1 for no letter
    sides = np.append(of_text, -1)[np.where(around < 0, -1, np.searchsorted(placed.word[of_text], path.word[around]))]
    is_between = (sides[:, 0] != sides[:, 1]) | (sides[:, 0] < 0)
    columns = (column[is_between].tolist() for column in (spans, windows.at(spans[:, 0]), around, sides))
    for (start, end), window, (last_letter, next_letter), (before, after) in zip(*columns, strict=True):
        recording = windows.recording[window]
        rows = range(first_rows[recording], first_rows[recording + 1])
        if len(rows) < 2:  # a lone word is drawn out, and every vowel is its own
            continue
        if before not in rows:
            before, last_letter = rows.start - 1, -_FAR
        if after not in rows:
            after, next_letter = rows.stop, _FAR
        near = placed.window[max(before, rows.start) : min(after + 1, rows.stop)]
        if end <= windows.frames[window, 1] and near.min() <= window <= near.max():
            yield _HeldVowel(start, end, window, rows, before, after, last_letter, next_letter)


def _stands_alone(held: _HeldVowel, placed: PlacedWords, speech: np.ndarray) -> bool:
    """Tell whether a vowel that follows a pause is near the text, and can belong to none of its words."""
    if min(held.start - held.last_letter, held.next_letter - held.end) > _LONGEST_FILLER:
        return False
    runs_into_next = held.after in held.rows and held.next_letter - held.end <= _DRAWN_OUT
    if runs_into_next and placed.spelling[held.after].key.startswith(tuple("aeiou")):  # as in a slow "aaand"
        return False
    # A word whose letters were not read may be this very sound, unless it is a numeral that lies before it.
    unread = range(held.before + 1, held.after)
    if not all(placed.spelling[row].abbreviated and placed.letters[row, 1] < held.start for row in unread):
        return False
    sides = (held.after - 1, held.start - _PAUSE_BEFORE_FILLER), (held.after, held.end)
    return not any(_may_reach(placed, row, speech, first) for row, first in sides if row in held.rows)


def _run_on_start(held: _HeldVowel, placed: PlacedWords, path: CoarsePath, language: str, policy: Policy) -> int | None:
    """Find where a filler starts that runs on from a word, or None if the vowel may be that word's or the next's."""
    if (
        held.before not in held.rows[:-1]
        or placed.word[held.before + 1] < 0
        or placed.window[held.before] != held.window
    ):
        return None
    left, right = placed.spelling[held.before], placed.spelling[held.before + 1]
    if left.abbreviated or right.abbreviated or not left.key.endswith(_OBSTRUENTS) or right.key.startswith(_VOWELS):
        return None
    start, since = held.start, slice(held.last_letter, held.end)
    has_unread_letters = (path.word[since] == path.word[held.last_letter])[path.entered[since]][1:].any()
    if has_unread_letters:
        if language != "fr":  # which leaves its last consonants unsaid
            return None
        start += policy.reach
    is_next = start - held.last_letter <= 2 * policy.reach
    return start if is_next and held.end - held.last_letter >= _SHORTEST_RUN_ON else None


def _may_reach(placed: PlacedWords, row: int, speech: np.ndarray, first: int) -> bool:
    """Whether this word has sounds that its letters do not show, and no pause from frame `first` on parts it off."""
    word, between = placed.spelling[row], speech[max(first, 0) : first + _PAUSE_BEFORE_FILLER]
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
        voiced = to_device(real, device)
        usual = low.masked_fill(~voiced, torch.nan).nanquantile(0.7, 1, keepdim=True)
        found = voiced & (low > usual - _FAINTEST_VOWEL) & (low > high + _FAINTEST_VOWEL / 2)
        vowel[frames[voice[frames]]] = found.cpu().numpy()[real]

    list(windows.in_batches(windows.model, mark))
    return vowel
