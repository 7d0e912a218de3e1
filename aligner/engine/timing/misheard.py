"""Doubt the words that Whisper may have misheard. Forced to read its own text, the decoder agrees with all of it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aligner.engine.matching.match import Match
from aligner.engine.request import Request
from aligner.engine.timing.tables import TimedWords
from aligner.engine.transcription.letters import letters_of, misfits
from aligner.engine.transcription.table import Transcription

# All from held-out training speakers, of whose right words about one in twenty is doubted, and from meetings.
_MARGIN = 3  # frames either side of a word's times in which its letters may lie
_MOST_MISFIT = 15.0  # nats
_MISFIT_WEIGHT = 0.3  # in the log odds of a word
_SUREST = 0.01  # nats; a token that is any likelier says no more
_UNCERTAIN = 0.4  # the log odds under which a word is uncertain
_STEEPNESS = 2.0


def doubt_misheard(timed: TimedWords, match: Match, requests: Sequence[Request], threshold: float) -> TimedWords:
    """Lower the confidence of transcribed words whose tokens were unlikely, or whose letters the letter head lacks."""
    numbers = [number for number, request in enumerate(requests) if request.transcript is None]
    if not numbers:
        return timed
    words, costs = match.words, match.by_head.letter_costs if match.by_head.has_letters else None
    ceilings, bounds = np.ones(len(words) + 1), words.bounds  # the last is for words that the text lacks
    for number in numbers:
        if len(heard := match.heard.of_recording(number)):
            log_odds = -np.log(_SUREST - heard.least_log_prob)
            if costs is not None:
                log_odds -= _MISFIT_WEIGHT * _unusual_misfit(heard, costs, match.windows.bounds[number : number + 2])
            odds = threshold / (1 - threshold) * np.exp(_STEEPNESS * (log_odds - _UNCERTAIN))
            own = slice(bounds[number], bounds[number + 1])
            ceilings[own] = (odds / (1 + odds))[heard.rows_at(words.transcripts[number].text, words.chars[own, 0])]
    return replace(timed, confidence=np.minimum(timed.confidence, ceilings[timed.word.clip(min=-1)]))


def _unusual_misfit(heard: Transcription, costs: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Compute each word's misfit beyond the recording's usual, which is high where the head reads a language poorly."""
    letters, spans = letters_of(heard.spelling)
    frames = (heard.frames + np.array([-_MARGIN, _MARGIN])).clip(*limits)
    found, sizes = misfits(costs, frames, letters, spans, 2 * _MARGIN).clip(max=_MOST_MISFIT), np.diff(spans)[:, 0]
    usual = np.median(np.append(found / sizes, [0, 0]))  # a lone word is not its own measure
    return (found - usual * sizes).clip(min=0)
