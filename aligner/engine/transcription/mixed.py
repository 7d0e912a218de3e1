"""Find the windows that hold a language which the quick votes miss, and vote on each of their phrases alone.

Encoding those one by one takes ten times as long, so the other windows are spared it.
"""

import numpy as np

from aligner.engine.matching.emissions import Emissions
from aligner.engine.model.language import language_votes, phrase_votes, votes_alone
from aligner.engine.model.windows import Windows
from aligner.engine.table import objects, runs_within, sums
from aligner.engine.transcription.letters import letters_of, misfits
from aligner.engine.transcription.pauses import phrases_of
from aligner.engine.transcription.table import Transcription
from aligner.text.language import is_plain_english

# Of the cost of reading a phrase as no letters. In six languages its words leave 0.1, and a translation 0.4 or more.
_MOST_UNEXPLAINED = 0.35
_FEWEST_SOUNDED = 20  # frames
_MOST_FOR_SECOND = 0.1  # the probability of a window's second language, over which it may hold that too


def language_votes_of(windows: Windows, phrases: np.ndarray, foreign: np.ndarray) -> np.ndarray:
    """[phrases, languages]: each one's log probabilities. `foreign` has frames that quick votes have got wrong.

    Where a model names only one language for all that it encodes together, a phrase's quick vote is its window's. That
    is not trusted if it is divided, or beside a window in another language.
    """
    used, owners = np.unique(windows.at(phrases[:, 0]), return_inverse=True)
    is_mixed = np.isin(used, windows.at(foreign))
    if windows.model.hears_language_in_parts or not len(used):
        votes = phrase_votes(windows, phrases)
    else:
        by_window = language_votes(windows.model, windows[used])[:, :-1]
        changes = (np.diff(by_window.argmax(1)) != 0) & (np.diff(windows.recording[used]) == 0)
        is_mixed |= np.append(changes, False) | np.append(False, changes)
        is_mixed |= np.sort(by_window)[:, -2] > np.log(_MOST_FOR_SECOND)
        votes = by_window[owners]
    if (alone := is_mixed[owners]).any():
        votes[alone] = votes_alone(windows, phrases[alone])
    return votes


def foreign_speech(windows: Windows, languages: list[str], heard: Transcription, emissions: Emissions) -> np.ndarray:
    """Find the first frames of speech in another language than its window's, by what the transcription made of it.

    `languages` has one for each recording.
    """
    sounded, costs = emissions.head_blank < 0, emissions.letter_costs
    phrases, (letters, spans) = phrases_of(sounded, windows.frames), letters_of(heard.spelling)
    words = np.searchsorted(np.maximum.accumulate(heard.frames.mean(1)), phrases)
    left = misfits(costs, phrases, letters, np.append(spans[:, 0], len(letters))[words], 0)
    spoken, owners = objects(windows.languages(languages)), windows.at(phrases[:, 0])
    is_odd = left > _MOST_UNEXPLAINED * sums(costs[:, 0], phrases)
    for row in np.flatnonzero(spoken[owners] != "en").tolist():  # Whisper writes English even when told otherwise
        is_odd[row] |= is_plain_english("".join(heard.typed[slice(*words[row])]))
    runs = runs_within(is_odd, owners)
    suspects = np.column_stack([phrases[runs[:, 0], 0], phrases[runs[:, 1] - 1, 1]])
    if not len(suspects := suspects[sums(sounded, suspects) >= _FEWEST_SOUNDED]):
        return suspects[:, 0]
    found = objects(list(windows.model.vocabulary.languages))[votes_alone(windows, suspects).argmax(1)]
    return suspects[found != spoken[windows.at(suspects[:, 0])], 0]
