"""The matching stage: find which words of the text are said in which window, and in what language."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from aligner.engine.matching.doubt import doubtful_windows, rescore_doubtful
from aligner.engine.matching.emissions import Emissions, compute_emissions
from aligner.engine.matching.extents import Extents, extents_of, find_room
from aligner.engine.matching.moves import in_spoken_order
from aligner.engine.matching.path import OUTSIDE, CoarsePath, build_trellis, find_coarse_path
from aligner.engine.matching.repeats import find_stumbles
from aligner.engine.matching.takes import Takes, as_the_head_reads
from aligner.engine.model import script
from aligner.engine.model.language import detect_languages
from aligner.engine.model.load import Model
from aligner.engine.model.script import count_tokens
from aligner.engine.model.windows import Windows, encode_for_transcribing, encode_windows, replace_windows
from aligner.engine.policy import Policy
from aligner.engine.request import Request
from aligner.engine.table import sums
from aligner.engine.timing.tables import PlacedWords
from aligner.engine.timing.timer import Timer
from aligner.engine.transcription.mixed import foreign_speech
from aligner.engine.transcription.switches import follow_languages, may_switch
from aligner.engine.transcription.table import Transcription
from aligner.engine.transcription.transcriber import Transcriber
from aligner.engine.words import Words
from aligner.text.transcript import Transcript


@dataclass(frozen=True)
class Match:
    words: Words  # those of the transcripts, or Whisper's own where there is none, in the order spoken
    windows: Windows  # some may have been encoded again, or split
    emissions: Emissions
    by_head: Emissions  # as they were before any transcription changed them
    languages: list[str]  # one for each recording
    placed: PlacedWords
    heard: Transcription  # of the windows that had no text, or left doubt


def match_text(requests: Sequence[Request], windows: Windows, model: Model, timer: Timer, policy: Policy) -> Match:
    """Find a coarse path through each text. `model` transcribes the windows that have no text, or leave doubt."""

    @cache
    def read_text() -> Words:
        words = Words.of([request.transcript or Transcript.plain("") for request in requests])
        count_tokens(timer.model.vocabulary, list(set(words.spelling)))  # fills the tokens' cache
        return words

    emissions = by_head = compute_emissions(windows, timer.calibration, policy, meanwhile=read_text)
    words = as_typed = read_text()
    path = head_path = find_coarse_path(build_trellis(words, emissions, windows.bounds, policy), emissions, policy)

    has_text = np.array([request.transcript is not None for request in requests])[windows.recording]
    doubtful = doubtful_windows(words, windows, emissions, path, policy) | ~has_text
    windows = encode_for_transcribing(windows, doubtful)
    languages = detect_languages(model, requests, windows, emissions.speech)
    whole, transcriber = windows, Transcriber(model, timer, requests, languages, emissions, policy)
    windows, languages, heard = _transcribe(transcriber, whole, doubtful, words)
    part_of = whole.at(windows.frames[:, 0])  # a window is split where the language changes
    doubtful, has_text = doubtful[part_of], has_text[part_of]
    if not has_text.all():
        words = Words.of([one.transcript or heard.as_transcript(i, languages[i]) for i, one in enumerate(requests)])
    if doubtful.any():
        emissions, path = rescore_doubtful(words, windows, doubtful, by_head, heard, policy)
    if (doubtful & has_text).any() and (as_spoken := in_spoken_order(words, path, heard, by_head, policy)) is not words:
        words = as_spoken
        emissions, path = rescore_doubtful(words, windows, doubtful, by_head, heard, policy)

    if words is not as_typed:  # the head's own path tells where letters are left over, so it needs the same words
        head_path = find_coarse_path(build_trellis(words, by_head, windows.bounds, policy), by_head, policy)
    stumbles = find_stumbles(words, path, head_path, by_head, windows, policy)
    takes = Takes.of(words, stumbles) if len(stumbles) else None
    said = takes.said if takes else words
    if takes:
        emissions = as_the_head_reads(stumbles, emissions, by_head, policy)
        path = find_coarse_path(build_trellis(said, emissions, windows.bounds, policy), emissions, policy)
    placed = assign_words(said, path, heard, emissions, windows, policy)
    windows, placed = split_crowded(windows, takes.restored(placed) if takes else placed)
    return Match(words, windows, emissions, by_head, languages, placed, heard)


def _transcribe(
    transcriber: Transcriber, whole: Windows, wanted: np.ndarray, words: Words
) -> tuple[Windows, list[str], Transcription]:
    """Transcribe the `wanted` windows, each part in its own language. Give all windows, and each recording's."""
    model, emissions = transcriber.model, transcriber.emissions
    is_free = may_switch(model, transcriber.requests, whole, emissions)
    voted = list(transcriber.languages)
    windows, languages = follow_languages(model, whole, is_free, voted, emissions, np.zeros(0, int))
    part_of = whole.at(windows.frames[:, 0])
    heard = replace(transcriber, languages=languages).transcribe(windows[wanted[part_of]], words)

    # Quick votes may miss the edge of a switch, and with a deep encoder a whole one.
    is_unsure = is_free[part_of] & ((windows.language != "") | (not whole.model.hears_language_in_parts))
    if not (is_unsure.any() and len(foreign := foreign_speech(windows[is_unsure], languages, heard, emissions))):
        return windows, languages, heard
    done = set(_as_transcribed(windows, languages))
    windows, languages = follow_languages(model, whole, is_free, voted, emissions, foreign)
    is_new = np.array([one not in done for one in _as_transcribed(windows, languages)])
    more = replace(transcriber, languages=languages).transcribe(windows[is_new], words)
    heard = heard[~is_new[windows.at(heard.frames.sum(1) // 2)]] + more
    return windows, languages, heard[np.argsort(heard.times[:, 0], kind="stable")]


def _as_transcribed(windows: Windows, languages: list[str]) -> list[tuple[int, int, str]]:
    return list(zip(*windows.frames.T.tolist(), windows.languages(languages), strict=True))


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
    return PlacedWords(window, spelling, extents.word, typed, extents.letters, room, held, extents.gain, policy.guided)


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
