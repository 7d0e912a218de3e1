"""Judge whether a text is what was said. Whisper makes words up in silence, music and murmur."""

from itertools import pairwise

import numpy as np

from aligner.engine.policy import Policy
from aligner.engine.table import covered, sums
from aligner.engine.transcription.decoded import Decoded
from aligner.engine.transcription.letters import support
from aligner.engine.transcription.table import Transcription
from aligner.engine.words import BREAK_AFTER, SENTENCE
from aligner.text.words import plain_words

_SHORT_TEXT = 30  # characters: "Thank you." and its kin
_GUESSING = -1.0  # the mean log probability under which Whisper's own rules reject a text
_HOPELESS = -2.0  # and under which no letters can vouch for one. Meetings
_LEAST_SUPPORT = 2.0  # nats by which the letter head must prefer a suspect text to none. Meetings
_LEAST_OF_AN_ECHO = 0.5  # the share of the letters heard that a text must explain, if it repeats the prompt


def is_invented(decoded: Decoded, has_speech: bool | None, policy: Policy) -> bool:
    """Judge by Whisper's own signs. Any will do if the speech detector found none; with no detector, that is None."""
    is_weak = len(decoded.text) < _SHORT_TEXT or decoded.log_probs.mean() < policy.unclear
    seems_silent = decoded.no_speech > policy.no_speech
    if has_speech is None:
        return bool(is_weak and seems_silent)
    return bool(not has_speech and (is_weak or seems_silent))


def is_suspect(decoded: Decoded, is_first_try: bool, policy: Policy) -> bool:
    """Tell whether a text needs the letter head's word. A later try has only a scrap of sound, and invents more."""
    log_prob = decoded.log_probs.mean()
    is_short = len(decoded.text) < _SHORT_TEXT
    is_unsure = log_prob < policy.unclear or decoded.no_speech > policy.no_speech
    if is_first_try:
        return bool(log_prob < _GUESSING or (is_short and is_unsure))
    return bool(is_short or is_unsure)


def echoes(decoded: Decoded, prompt: str) -> bool:
    """Tell whether most of a text's pairs of words are the prompt's, which Whisper repeats where it hears little."""
    told, heard = (list(pairwise(word.key for *_, word in plain_words(text))) for text in (prompt, decoded.text))
    return 2 * sum(map(set(told).__contains__, heard)) > len(heard)


def is_borne_out(decoded: Decoded, costs: np.ndarray, is_echo: bool) -> bool:
    """Tell whether the letter head, whose `costs` are of this window, hears the text."""
    needed = max(_LEAST_SUPPORT, _LEAST_OF_AN_ECHO * costs[:, 0].sum() if is_echo else 0)
    words = [word for *_, word in plain_words(decoded.text)]
    return bool(decoded.log_probs.mean() >= _HOPELESS and support(costs, words) >= needed)


def invented_sentences(heard: Transcription, costs: np.ndarray, policy: Policy) -> np.ndarray:
    """Mark the words of each sentence that Whisper guessed, and that fits the letter head's `costs` worse than none."""
    ends = np.array([BREAK_AFTER[word.mark] == SENTENCE for word in heard.spelling.tolist()], bool)
    afters = 1 + np.flatnonzero(ends | (np.diff(heard.window, append=-1) != 0))
    sentences = np.column_stack([np.append(0, afters)[:-1], afters])
    guessed, frames = sentences[sums(heard.log_prob - _GUESSING, sentences) < 0], heard.frames
    is_unheard = np.zeros(len(guessed), bool)
    for i, (first, after) in enumerate(guessed):
        around = costs[max(0, frames[first, 0] - policy.tolerance) : frames[after - 1, 1] + policy.tolerance]
        is_unheard[i] = support(around, heard.spelling[first:after].tolist()) < 0
    return covered(guessed[is_unheard], len(heard))
