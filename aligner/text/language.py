"""Choose a recording's language from its sound and its transcript together."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

_MOST_FROM_TEXT = 5.0  # nats. Sound that is surer than this wins, so that a translation is no match.
_PLAINLY = 3.0
_LITTLE_SPEECH = 0.3
_TEXT_WEIGHT = 0.3  # the identifier counts overlapping n-grams as if each were new evidence
_SAMPLE = 1500  # characters
_SAME_AS = {"jv": "jw", "wuu": "zh", "ary": "ar", "arz": "ar", "pcm": "en", "hbo": "he", "grc": "el", "uzs": "uz"}
_lock = threading.Lock()


def choose_language(codes: Sequence[str], log_probs: np.ndarray, weights: np.ndarray, text: str | None) -> str:
    """`log_probs` is [windows, languages], and `weights` says how much speech each window holds, from 0 to 1."""
    scores = weights @ log_probs / min(weights.sum() + 1e-9, max(1.0, weights.sum() / 2))
    if weights.sum() < _LITTLE_SPEECH:
        scores *= weights.sum() / _LITTLE_SPEECH
    best, second = np.sort(scores)[:-3:-1]
    # The commonest case needs no identifier: Whisper seldom takes another language for English by this much.
    plainly_english = text and text.isascii() and codes[int(scores.argmax())] == "en" and best - second > _PLAINLY
    if text and best - second < _MOST_FROM_TEXT and not plainly_english:
        scores = scores + _text_scores(codes, text)
    return codes[int(scores.argmax())]


def _text_scores(codes: Sequence[str], text: str) -> np.ndarray:
    middle = max(0, len(text) - _SAMPLE) // 2
    with _lock:
        ranked = _identifier().rank(text[middle : middle + _SAMPLE].lower().encode("utf-8", "ignore").decode())
    found: dict[str, float] = {}
    for code, score in ranked:
        found.setdefault(_SAME_AS.get(code, code), score - ranked[0][1])
    found["zh"] = max(found["zh"], found.get("yue", -np.inf))
    # A language that the identifier does not know is neither favoured nor ruled out.
    return np.array(
        [max(_TEXT_WEIGHT * found[c], -_MOST_FROM_TEXT) if c in found else -_MOST_FROM_TEXT / 2 for c in codes]
    )


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
