"""Follow a recording from one language into another, so that each window is transcribed in its own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aligner.engine.chain import best_path
from aligner.engine.matching.emissions import Emissions
from aligner.engine.model.load import Model
from aligner.engine.model.windows import Windows, encode_windows, replace_windows
from aligner.engine.request import Request
from aligner.engine.table import covered, objects, runs_within, sums
from aligner.engine.transcription.mixed import language_votes_of
from aligner.engine.transcription.pauses import phrases_of

# Scores are in nats. All from sentences of six languages in turn, against meetings, calls and learners of English.
_TELLING = 20  # sounded frames, from which a phrase has a whole vote
_MOST_AGAINST = 9.0  # that a phrase can say against a language
_SWITCH = 1.5  # the cost of a change of language
_HOME = 0.5  # for each vote, in favour of the recording's language
_SURE = 0.6  # the mean probability that a run of phrases in another language needs
_LEAD = 7.5  # and by how much that must lead the recording's over the run. An accent reaches 6
_LEAD_AGAIN = 3.5  # if the recording has such a run of that language elsewhere


def may_switch(model: Model, requests: Sequence[Request], windows: Windows, emissions: Emissions) -> np.ndarray:
    """Mark the windows of recordings with no text and no language given. `model` is the one that will transcribe."""
    is_free = np.array([request.transcript is None and not request.language for request in requests])
    can_tell = model.vocabulary.multilingual and windows.model.vocabulary.multilingual and emissions.has_letters
    return is_free[windows.recording] & (can_tell and not model.vocabulary.tuned_language)


def follow_languages(
    model: Model, windows: Windows, is_free: np.ndarray, languages: list[str], emissions: Emissions, foreign: np.ndarray
) -> tuple[Windows, list[str]]:
    """Split the free windows where the language changes, and name each one's. A recording's is its most spoken.

    `foreign` has any frames that are known to be in another language than their windows.
    """
    if not is_free.any():
        return windows, languages
    sounded, free = emissions.head_blank < 0, windows[is_free]
    phrases = phrases_of(sounded, free.frames)
    votes, n_sounded = language_votes_of(free, phrases, foreign), sums(sounded, phrases)
    codes = objects(list(windows.model.vocabulary.languages))
    votes[:, ~np.isin(codes, list(model.vocabulary.languages))] = -np.inf

    languages, spoken = list(languages), np.full(len(phrases), "", object)
    bounds = np.searchsorted(phrases[:, 0], windows.bounds)
    for number in np.flatnonzero(np.diff(bounds)).tolist():
        own = slice(bounds[number], bounds[number + 1])
        main = codes.tolist().index(windows.model.vocabulary.own_code(languages[number], windows.model.name))
        chosen = choose_by_phrase(votes[own], n_sounded[own], main)
        if (chosen != main).any():
            spoken[own] = np.where(chosen == main, languages[number], codes[chosen])
            languages[number] = spoken[own][np.bincount(chosen, n_sounded[own])[chosen].argmax()]
    changed = spoken != ""
    return (_split(windows, phrases[changed], spoken[changed]) if changed.any() else windows), languages


def choose_by_phrase(votes: np.ndarray, n_sounded: np.ndarray, main: int) -> np.ndarray:
    """Choose each phrase's language, from its log probabilities. Where the sound leaves doubt, it is the `main` one."""
    weights = np.minimum(1, n_sounded / _TELLING)
    scores = np.maximum(votes, -_MOST_AGAINST) * weights[:, None]
    at_home = _HOME * weights[:, None] * (np.arange(votes.shape[1]) == main)
    chosen = best_path(scores + at_home, np.full(len(scores), _SWITCH))
    runs, rows = runs_within(chosen != main, chosen), np.arange(len(chosen))
    others, leads = chosen[runs[:, 0]], sums(scores[rows, chosen] - scores[:, main], runs)
    is_sure = sums(weights * (np.exp(votes[rows, chosen]) - _SURE), runs) > 0
    is_spoken = np.isin(others, others[is_sure & (leads >= _LEAD)])
    return np.where(covered(runs[is_sure & is_spoken & (leads >= _LEAD_AGAIN)], len(chosen)), chosen, main)


def _split(windows: Windows, phrases: np.ndarray, spoken: np.ndarray) -> Windows:
    """Cut each window between its phrases that differ in language, and give every window that of its phrases."""
    owners = windows.at(phrases[:, 0])
    changes = np.flatnonzero((spoken[1:] != spoken[:-1]) & (np.diff(owners) == 0))
    mixed = np.isin(np.arange(len(windows)), owners[changes])
    if mixed.any():
        cuts = (phrases[changes, 1] + phrases[changes + 1, 0]) // 2
        parts = np.sort(np.concatenate([windows.frames[mixed].ravel(), cuts, cuts])).reshape(-1, 2)
        parts = parts[parts[:, 0] < parts[:, 1]]
        windows = replace_windows(windows, mixed, encode_windows(windows.parts(parts)))
    language = windows.language.copy()
    language[windows.at(phrases.sum(1) // 2)] = spoken
    return replace(windows, language=language)
