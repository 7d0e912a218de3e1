"""Find the windows that hold several languages, for a model that names only one for all that it encodes together.

Each phrase of such a window is then encoded alone. That takes ten times as long, so the other windows are spared it.
"""

import numpy as np

from aligner.engine.matching.emissions import Emissions
from aligner.engine.model.language import language_votes
from aligner.engine.model.padding import Padding
from aligner.engine.model.windows import Windows, encode_windows
from aligner.engine.table import objects, runs_within, sums
from aligner.engine.transcription.letters import letters_of, misfits
from aligner.engine.transcription.pauses import phrases_of
from aligner.engine.transcription.table import Transcription

# Of the cost of reading a phrase as no letters. In six languages its words leave 0.1, and a translation 0.4 or more.
_MOST_UNEXPLAINED = 0.35
_FEWEST_SOUNDED = 20  # frames


def votes_by_window(windows: Windows, phrases: np.ndarray, is_mixed: np.ndarray) -> np.ndarray:
    """[phrases, languages]: the log probabilities of each one's window, or its own if that window may be mixed.

    It may be if it is marked, or if its language is not its neighbour's.
    """
    used, owners = np.unique(windows.at(phrases[:, 0]), return_inverse=True)
    if not len(used):
        return np.zeros((0, len(windows.model.vocabulary.languages)), np.float32)
    by_window = language_votes(windows.model, windows[used])[:, :-1]
    changes = (np.diff(by_window.argmax(1)) != 0) & (np.diff(windows.recording[used]) == 0)
    alone = (is_mixed[used] | np.append(changes, False) | np.append(False, changes))[owners]
    votes = by_window[owners]
    if alone.any():
        votes[alone] = _votes_alone(windows, phrases[alone])
    return votes


def foreign_speech(windows: Windows, languages: list[str], heard: Transcription, emissions: Emissions) -> np.ndarray:
    """Find the first frames of speech that the transcription leaves out or translates, since it is in another language.

    `languages` has one for each recording.
    """
    sounded, costs = emissions.head_blank < 0, emissions.letter_costs
    phrases, (letters, spans) = phrases_of(sounded, windows.frames), letters_of(heard.spelling)
    words = np.searchsorted(np.maximum.accumulate(heard.frames.mean(1)), phrases)
    left = misfits(costs, phrases, letters, np.append(spans[:, 0], len(letters))[words], 0)
    runs = runs_within(left > _MOST_UNEXPLAINED * sums(costs[:, 0], phrases), windows.at(phrases[:, 0]))
    suspects = np.column_stack([phrases[runs[:, 0], 0], phrases[runs[:, 1] - 1, 1]])
    if not len(suspects := suspects[sums(sounded, suspects) >= _FEWEST_SOUNDED]):
        return suspects[:, 0]
    found = objects(list(windows.model.vocabulary.languages))[_votes_alone(windows, suspects).argmax(1)]
    return suspects[found != objects(windows.languages(languages))[windows.at(suspects[:, 0])], 0]


def _votes_alone(windows: Windows, spans: np.ndarray) -> np.ndarray:
    padding = Padding.ample_on(windows.model.device)
    return language_votes(windows.model, encode_windows(windows.parts(spans), padding))[:, :-1]
