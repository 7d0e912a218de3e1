"""Choose a recording's language from its sound and its transcript together."""

import logging  # noqa: F401  Its hook for forks must precede ours, or a fork holds a lock that loading needs.
import os
import re
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from aligner.result import Line

_MOST_FROM_TEXT = 5.0  # nats. Sound that is surer than this wins, so that a translation is no match.
_PLAINLY = 3.0
_LITTLE_SPEECH = 0.3
_TEXT_WEIGHT = 0.3  # the identifier counts overlapping n-grams as if each were new evidence
_SAMPLE = 1500  # characters
_FEWEST_LETTERS = 6  # different ones, so that "la la la" has no language
_SAME_AS = {"jv": "jw", "wuu": "zh", "ary": "ar", "arz": "ar", "pcm": "en", "hbo": "he", "grc": "el", "uzs": "uz"}
_ENGLISH = re.compile(
    r"\b(the|and|of|you|it|that|with|this|have|they|she|what|were|from|but|not|his|are|which|would|there|their|been"
    r"|when|should|could|about|into|than|then|them|said|your|our|who|him|how|because|only|very|does)\b",
    re.IGNORECASE,
)
_lock = threading.Lock()
if hasattr(os, "register_at_fork"):  # a child must not inherit it from a thread that is still loading
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def choose_languages(
    codes: Sequence[str], log_probs: np.ndarray, weights: np.ndarray, counts: Sequence[int], texts: Sequence[str | None]
) -> list[str]:
    """A language for each recording, of which `counts` gives the number of windows.

    `log_probs` is [windows, languages], and `weights` says how much speech each window holds, from 0 to 1.
    """
    firsts = np.cumsum(counts) - counts
    speech = np.add.reduceat(weights, firsts)
    trust = np.minimum(1, speech / _LITTLE_SPEECH) / np.minimum(speech + 1e-9, np.maximum(1, speech / 2))
    scores = np.add.reduceat(weights[:, None] * log_probs, firsts) * trust[:, None]
    chosen, leads = scores.argmax(1).tolist(), np.diff(np.sort(scores)[:, -2:])[:, 0]
    for i in np.flatnonzero(leads < _MOST_FROM_TEXT).tolist():
        text = texts[i]
        # The commonest case needs no identifier: Whisper seldom takes another language for English by this much.
        if text and not (text.isascii() and codes[chosen[i]] == "en" and leads[i] > _PLAINLY):
            chosen[i] = (scores[i] + text_scores(codes, text)).argmax()
    return [codes[i] for i in chosen]


def is_plain_english(line: str) -> bool:
    """Tell English by its commonest words, which spares most lines the identifier."""
    return line.isascii() and bool(_ENGLISH.search(line))


def has_telling_letters(line: str) -> bool:
    return sum(map(str.isalpha, set(line.lower()))) >= _FEWEST_LETTERS


def may_need_identifier(lines: Sequence[Line]) -> bool:
    """Tell whether the identifier is likely to be asked about any of a transcript's lines."""
    return len(lines) > 1 and any(has_telling_letters(line.text) and not is_plain_english(line.text) for line in lines)


def load_identifier_ahead() -> None:
    """Start loading the identifier in a thread. That takes half a second, nearly all without the interpreter's lock."""

    def load() -> None:
        with _lock:
            _identifier()

    if not _identifier.cache_info().currsize:
        threading.Thread(target=load, daemon=True).start()


def text_scores(codes: Sequence[str], text: str) -> np.ndarray:
    middle = max(0, len(text) - _SAMPLE) // 2
    with _lock:
        ranked = _identifier().rank(text[middle : middle + _SAMPLE].lower().encode("utf-8", "ignore").decode())
    found = dict(ranked)
    for theirs, ours in (*_SAME_AS.items(), ("yue", "zh")):
        found[ours] = max(found.get(ours, -np.inf), found.get(theirs, -np.inf))
    behind = _TEXT_WEIGHT * (np.array(list(map(found.get, codes)), float) - ranked[0][1])
    # A language that the identifier does not know is neither favoured nor ruled out.
    return np.where(np.isnan(behind), -_MOST_FROM_TEXT / 2, np.maximum(behind, -_MOST_FROM_TEXT))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
